"""The rules in a robots.txt, by RFC 9309."""

import re
from functools import lru_cache

from protego import Protego

FRESH_FOR = 24 * 3600
MOST_BYTES = 512 * 1024
# A User-agent line, in each spelling that Protego takes. The group is the product token, or the star.
_AGENT = re.compile(r"\s*user(?:-|\s*+)agent(?:\s*+:|\s|$)\s*+(\*(?![\w*-])|[\w*-]*)", re.IGNORECASE)


class Rules:
    def __init__(self, text: str, agent: str) -> None:
        self._parsed = _parse(text, agent)

    def allow(self, url: str) -> bool:
        return self._parsed.can_fetch(url, "us")

    @property
    def delay(self) -> float:
        return min(self._parsed.crawl_delay("us") or 0, FRESH_FOR)  # or it could never be asked for again


@lru_cache(maxsize=16)
def _parse(text: str, agent: str) -> Protego:
    """Parse a robots.txt, with each group's agent renamed to "us" or "them" for Protego.

    The RFC matches whole product tokens, and Protego prefixes. It would also copy each rule for each agent of a group.
    """
    lines = [(line, _agent_in(line)) for line in text.splitlines()]
    named = {token for _, token in lines}
    # A user who renames the agent is still bound by what a site says to Trotline, unless it names theirs.
    own = [token for token in re.findall(r"[\w-]+", agent.lower()) if token in named]
    ours = max(own, key=len, default="trotline" if "trotline" in named else "*")
    renamed = (line if token is None else f"User-agent: {'us' if token == ours else 'them'}" for line, token in lines)
    return Protego.parse("\n".join(renamed))


def _agent_in(line: str) -> str | None:
    found = _AGENT.match(line)
    return found and (found[1] if found[1] == "*" else found[1].replace("*", "").lower())


def text_of(body: bytes) -> str:
    if len(body) > MOST_BYTES:
        body = body[:MOST_BYTES].rpartition(b"\n")[0]
    return body.decode("utf-8-sig", "replace")
