"""ProBoards."""

from trotline.sites.forums.proboards.spider import ProBoards

__all__ = ["ProBoards"]
