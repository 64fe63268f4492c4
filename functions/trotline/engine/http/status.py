"""What a response's status and headers say."""

import math
import re
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from http.client import responses
from typing import Literal, NamedTuple

from trotline.engine.model.response import Response

REDIRECTS = (301, 302, 303, 307, 308)
_SECONDS = r"\d+(?:\.\d+)?"

Purpose = Literal["page", "login", "robots", "probe"]
"""What a request is for. A probe asks for a robots.txt that is ignored, only to learn whether the host is up."""


class Setback(NamedTuple):
    """A response that means "not now"."""

    cause: str
    is_throttled: bool
    """Whether the site asks for fewer requests, which is no failure of the page's."""
    pauses_host: bool
    retry_after: float | None


def status_text(status: int) -> str:
    return f"HTTP {status} {responses.get(status, '')}".strip()


def is_transient(status: int, purpose: Purpose = "page") -> bool:
    """Whether a status is a failure of the site's that may pass."""
    match purpose:
        case "page":
            return status in (408, 425) or (status >= 500 and status not in (501, 505))
        case "login":  # no error of the site's may be taken for a refused password
            return status in (408, 425) or status >= 500
        case "robots":  # by RFC 9309
            return status >= 500
        case "probe":  # someone who ignores robots.txt may do so because it always fails
            return status in (502, 503, 504)


def is_throttled(status: int) -> bool:
    """Whether a status asks the client to slow down."""
    return status == 429


def setback_in(response: Response, purpose: Purpose) -> Setback | None:
    """Return what a response means if it is a 429 or a passing failure, and None if it is an answer to go on with."""
    throttled = is_throttled(response.status)
    if not (throttled or is_transient(response.status, purpose)):
        return None
    wait = retry_after(response)
    # One page may fail alone, but nothing can be fetched without the login or robots.txt.
    return Setback(status_text(response.status), throttled, throttled or bool(wait) or purpose != "page", wait)


def retry_after(response: Response) -> float | None:
    """Return the whole seconds that the site asks to be left alone for, if it says so legibly."""
    text = response.headers.get("retry-after", "").strip()
    if re.fullmatch(rf"{_SECONDS}(?:, ?{_SECONDS})*", text, re.ASCII):  # a proxy may add its own
        return math.ceil(min(max(map(float, text.split(","))), 1e15))
    until = http_time(text)
    if until is None:
        return None
    # By the site's own clock, which may be off.
    return max(math.ceil(until - (http_time(response.headers.get("date", "")) or response.at)), 0)


def http_time(text: str) -> float | None:
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(text)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return None
