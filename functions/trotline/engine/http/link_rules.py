"""The settings that decide which links are followed, and under which URL."""

import re
from fnmatch import fnmatchcase
from urllib.parse import unquote, unquote_plus

from trotline.authoring.settings import Settings


class LinkRules:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.are_set = bool(settings.allow or settings.deny or settings.ignore_params)

    def refusal(self, url: str, *, lists_others: bool = False) -> str | None:
        """Return the name of the setting that rules a URL out, if one does.

        `allow` does not hold for a page that `lists_others`, such as a sitemap, which leads to the allowed ones.
        """
        if _matches(self._settings.deny, url):
            return "deny"
        is_allowed = not self._settings.allow or lists_others or _matches(self._settings.allow, url)
        return None if is_allowed else "allow"

    def without_ignored(self, url: str) -> str:
        """Return a URL without the parameters in `ignore_params`."""
        path, _, query = url.partition("?")
        if not (query and self._settings.ignore_params):
            return url
        kept = [pair for pair in query.split("&") if not self._is_ignored(unquote_plus(pair.partition("=")[0]))]
        return f"{path}?{'&'.join(kept)}" if kept else path

    def _is_ignored(self, name: str) -> bool:
        return _is_among(name, self._settings.ignore_params) and not _is_among(name, self._settings.keep_params)


def _is_among(name: str, patterns: tuple[str, ...]) -> bool:
    return name in patterns or any(fnmatchcase(name, pattern) for pattern in patterns if "*" in pattern)


def _matches(patterns: tuple[re.Pattern[str], ...], url: str) -> bool:
    """Whether a pattern is found in a URL or in its path and query, with their escapes or without."""
    path = url[url.index("/", 8) :]
    return any(pattern.search(text) for pattern in patterns for text in {url, path, unquote(url), unquote(path)})
