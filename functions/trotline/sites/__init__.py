"""Ready spiders. They use nothing that a user's spider cannot."""

from trotline.sites.website import WebPage, Website

__all__ = ["WebPage", "Website"]
