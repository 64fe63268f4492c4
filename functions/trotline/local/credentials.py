"""Logins on a laptop come from the environment, never from arguments, which other users can see."""

import os
import re
from collections.abc import Collection

from trotline.authoring.errors import TrotlineError
from trotline.authoring.session import Credentials

_SHARED = "TROTLINE"


def prefix_for(spider: str) -> str:
    return f"{_SHARED}_{re.sub(r'[^A-Za-z0-9]', '_', spider).upper()}"


def from_environment(spider: str) -> Credentials | None:
    return _under(prefix_for(spider)) or _under(_SHARED)


def check(spiders: Collection[str]) -> None:
    """Refuse half a pair, and one site's password going to every site."""
    for spider in spiders:
        from_environment(spider)
    if len(spiders) > 1 and _under(_SHARED):
        example = prefix_for(min(spiders))
        raise TrotlineError(
            f"{_SHARED}_USERNAME and {_SHARED}_PASSWORD name no spider, and there are several. "
            f"Unset them, and set such as {example}_USERNAME and {example}_PASSWORD"
        )


def _under(prefix: str) -> Credentials | None:
    username, password = os.environ.get(f"{prefix}_USERNAME"), os.environ.get(f"{prefix}_PASSWORD")
    if username and password:
        return Credentials(username, password)
    if username or password:
        raise TrotlineError(f"set both {prefix}_USERNAME and {prefix}_PASSWORD, or neither")
    return None
