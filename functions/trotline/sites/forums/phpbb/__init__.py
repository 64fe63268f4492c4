"""phpBB 3.0 to 3.3, in prosilver, subsilver2 and the styles made from them."""

from trotline.sites.forums.phpbb.spider import PhpBB

__all__ = ["PhpBB"]
