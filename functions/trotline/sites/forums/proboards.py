"""ProBoards."""

from trotline import Page
from trotline.sites.forums.forum import Forum


class ProBoards(Forum):
    @staticmethod
    def recognises(page: Page) -> bool:
        return page.first('script[src*="proboards.combined_"]') is not None
