"""The URLs that Markdown is written with: absolute, harmless, and the same on each visit."""

import re
from collections.abc import Callable
from urllib.parse import quote

from trotline.authoring import limits
from trotline.authoring.urls import canonical_url, shown_url

_OTHER_SCHEMES = re.compile(r"(?:mailto|tel|ftp):", re.IGNORECASE)
# What proves that a visitor was just given the link. It soon stops working, and differs each time.
_PASSING = re.compile(
    r"(?<=[?&;])(?:[\w-]{0,20}(?:nonce|csrf|xsrf)[\w-]{0,20}|sectok|sesskey|_token|form_token|authenticity_token"
    r"|logoutkey|logouthash|my_post_key|formhash|form_key|_xftoken|sesc|x-(?:amz|goog)-[\w-]+)=[^&;]*[&;]?",
    re.IGNORECASE,
)
_SIGNATURE = re.compile(r"(?<=[?&])(?:expires|signature|policy|key-pair-id|awsaccesskeyid)=[^&]*&?", re.IGNORECASE)
_HIDDEN_ADDRESS = "/cdn-cgi/l/email-protection"  # Cloudflare enciphers the address anew for each request
_KEPT = "%/:?#[]@!$&'*+,;=~()"


class Locator:
    """Turns the references of one page into URLs. Raises `TooLarge` if they come to too much text."""

    def __init__(self, resolve: Callable[[str], str | None], rewrite: Callable[[str], str] | None) -> None:
        self._resolve, self._rewrite = resolve, rewrite
        self._known: dict[str, str | None] = {}
        self._size = 0

    def __call__(self, reference: str) -> str | None:
        path, mark, fragment = reference.strip().partition("#")
        if path not in self._known:
            self._known[path] = self._url(path)
        if (url := self._known[path]) is None or not (path or fragment):
            return None
        self._size += len(url)
        limits.check_size(self._size, "Markdown")
        return url + mark + quote(fragment, _KEPT, errors="ignore") if fragment else url

    def _url(self, reference: str) -> str | None:
        if _OTHER_SCHEMES.match(reference):
            return quote(reference, _KEPT, errors="ignore")
        url = self._resolve(reference)
        if url is None or url.endswith(_HIDDEN_ADDRESS):
            return None
        if "?" in url:
            url = _PASSING.sub("", url)
            if "signature=" in url.lower() and "expires=" in url.lower():
                url = _SIGNATURE.sub("", url)
        url = shown_url(url) if "?" in url else canonical_url(url)
        return (self._rewrite(url) if self._rewrite else url).replace("`", "%60")
