"""Logins on a laptop come from the environment or `trotline secret`, never from arguments, which others can see."""

import os
import re
from collections.abc import Collection

from trotline.authoring.errors import TrotlineError
from trotline.authoring.session import Credentials
from trotline.engine.privacy import vault
from trotline.local import secrets

_SHARED = "TROTLINE"


def prefix_for(spider: str) -> str:
    return f"{_SHARED}_{re.sub(r'[^A-Za-z0-9]', '_', spider).upper()}"


def from_environment(spider: str) -> Credentials | None:
    return _under(prefix_for(spider)) or _under(_SHARED)


def current(spider: str) -> Credentials | None:
    return from_environment(spider) or vault.login_from_text(secrets.read(vault.login_entry(spider)))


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
