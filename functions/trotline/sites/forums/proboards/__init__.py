"""The spider for forums that ProBoards hosts."""

from trotline.sites.forums.proboards.spider import ProBoards

__all__ = ["ProBoards"]
