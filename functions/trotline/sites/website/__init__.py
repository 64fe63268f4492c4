"""The spider for any site."""

from trotline.sites.website.record import WebPage
from trotline.sites.website.spider import Website, WholeSite

__all__ = ["WebPage", "Website", "WholeSite"]
