"""Finding and hiding e-mail addresses."""

import re
from typing import Any
from urllib.parse import unquote

HIDDEN = "[e-mail hidden]"
# The look-behind keeps the search linear. The look-ahead spares names such as logo@2x.png.
_ADDRESS = re.compile(r"(?<![\w.+%-])[\w.+%-]+(?:@|%40)(?!\dx\.(?:png|jpe?g|gif|webp)\b)(?:[\w-]+\.)+[^\W\d_]{2,}")


def hide_addresses(value: Any) -> Any:
    """Return text, or a dict of texts, without its e-mail addresses. Any other value is returned as it is."""
    if isinstance(value, dict):
        return {hide_addresses(label): hide_addresses(text) for label, text in value.items()}
    if isinstance(value, str) and ("@" in value or "%40" in value):
        return _ADDRESS.sub(HIDDEN, value)
    return value


def holds_address(url: str) -> bool:
    # Cloudflare rewrites a mailto link to a path of its own, with the address in hex.
    return url.startswith("mailto:") or "/cdn-cgi/l/email-protection" in url or bool(_ADDRESS.search(unquote(url)))
