"""phpBB 3.0 to 3.3."""

from trotline import Page
from trotline.sites.forums.forum import Forum


class PhpBB(Forum):
    @staticmethod
    def recognises(page: Page) -> bool:
        return False
