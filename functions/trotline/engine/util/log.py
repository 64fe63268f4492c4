"""The log of a crawl's requests and links, which `crawl -v` shows."""

import logging

log = logging.getLogger("trotline.crawl")


def is_verbose() -> bool:
    return log.isEnabledFor(logging.DEBUG)
