"""The spider for any site."""

from trotline.sites.website.record import WebPage
from trotline.sites.website.spider import Website

__all__ = ["WebPage", "Website"]
