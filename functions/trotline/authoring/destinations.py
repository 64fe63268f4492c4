"""The URLs in `deliver` and `alerts`: what kind of destination each is, and how much of it may be shown."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from trotline.authoring.secrets import MARK, PLACEHOLDER


class Kind(NamedTuple):
    sink: str
    """The class in `trotline.delivery` that sends to it, as `module:Class`."""
    pattern: str
    """What its URLs start with."""
    shows: str
    """A pattern for what may be shown of the rest of a URL, after any user name and password."""
    takes_alerts: bool = False
    library: str | None = None
    extra: str | None = None
    """The extra of Trotline's that has the library."""


# Their addresses look like any webhook's, but they take messages for people.
_CHATS = r"hooks\.slack(?:-gov)?\.com/|(?:\w+\.)?discord(?:app)?\.com/api/webhooks/|chat\.googleapis\.com/"
_CHATS += r"|[\w.-]+\.(?:webhook\.office|api\.powerplatform)\.com[:/]"

KINDS = {
    "webhook": Kind("webhook:Webhook", rf"https?://(?!{_CHATS})", r"[^/?#]*", takes_alerts=True),
    "postgres": Kind(
        "postgres:Postgres", r"postgres(?:ql)?(?:\+\w+)?://", r"[^?#]*", library="psycopg", extra="postgres"
    ),
    "s3": Kind("s3:S3", r"s3://", r"[^?#]*"),
    "dynamodb": Kind("dynamodb:DynamoDb", r"dynamodb://", r"[^?#]*"),
    # Any part of such a URL may be a token.
    "channel": Kind(
        "channel:Channel", r"[a-z][a-z0-9+]*://", f"(?:{_CHATS})?", takes_alerts=True, library="apprise", extra="notify"
    ),
}
"""The kinds of destination. A URL is of the first that it matches."""

_AWS = {
    "s3": (r"s3://[a-z0-9][a-z0-9.-]{1,61}[a-z0-9](?:/[^?#*$]*)?", "s3://bucket/folder"),
    "dynamodb": (r"dynamodb://[\w.-]{3,255}/?(?:\?region=[a-z0-9-]+)?", "dynamodb://table?region=eu-west-1"),
}
_PASSWORD = re.compile(r"(?<=://)[^/?#:@]*:([^/?#]*)@")
_NAMED_PASSWORD = re.compile(r"[?&#][\w-]*(?:pass|password|secret|token|key)=([^&#]*)", re.IGNORECASE)
_HAS_TOKEN = re.compile(rf"https?://(?:{_CHATS})|(?:slack|discord|tgram|msteams|workflows?|gchat|pover)://")


@dataclass(frozen=True)
class Destination:
    url: str = field(repr=False)
    """The URL as it was written, with the placeholders of its secrets."""
    kind: str | None
    """The name of its kind, or None if that depends on a secret."""
    id: str
    label: str
    for_alerts: bool

    @property
    def shows_a_password(self) -> bool:
        """Whether the URL spells out a password or a token, where it should name a secret."""
        passwords = [found[1] for pattern in (_PASSWORD, _NAMED_PASSWORD) for found in pattern.finditer(self.url)]
        return any(each and MARK not in each for each in passwords) or (
            bool(_HAS_TOKEN.match(self.url)) and MARK not in self.url
        )


def destinations_in(urls: Iterable[str], *, for_alerts: bool) -> tuple[Destination, ...]:
    """Return a setting's destinations. No error quotes a URL, since that may hold a password."""
    found: dict[str, Destination] = {}
    for number, url in enumerate(dict.fromkeys(urls), 1):
        try:
            kind = None if PLACEHOLDER.match(url) else kind_of(url, for_alerts=for_alerts)
        except ValueError as error:
            raise ValueError(f"has a destination, number {number}, that {error}") from None
        id, label = _id_of(url, for_alerts), _label_of(url, kind)
        if id in found:
            raise ValueError(f"has {label} twice, with different passwords")
        if any(other.label == label for other in found.values()):
            label += f" (number {number})"
        found[id] = Destination(url, kind, id, label, for_alerts)
    return tuple(found.values())


def kind_of(url: str, *, for_alerts: bool) -> str:
    """Return the name of a URL's kind. Raises `ValueError`, with the rest of a sentence about the destination."""
    name = next((name for name, kind in KINDS.items() if re.match(kind.pattern, url, re.IGNORECASE)), None)
    if name is None or not url.isprintable():
        raise ValueError('is no URL such as "https://example.com/hook", "postgresql://..." or "slack://..."')
    if re.match(r"(?:file|sqlite|mysql|mariadb|mongodb|redis|gs|ftp)\b", url):
        raise ValueError(f"is of a kind that Trotline does not deliver to, {url.partition(':')[0]}")
    if for_alerts and not KINDS[name].takes_alerts:
        raise ValueError("takes no alerts; those go to a webhook, or to a channel such as Slack or e-mail")
    if name in _AWS and (MARK in url or not re.fullmatch(_AWS[name][0], url)):
        raise ValueError(f'is not like "{_AWS[name][1]}". It takes no secret, since AWS credentials are used')
    return name


def _id_of(url: str, for_alerts: bool) -> str:
    """Return a destination's id, which outlasts a new password and from which no password can be guessed."""
    # A token may be all that tells one channel or webhook from another, so it counts. It is too long to guess.
    url = re.sub(r"[?&]\w*pass(?:word)?=[^&#]*|#secret=.*", "", url)
    url = _PASSWORD.sub(lambda found: found[0].partition(":")[0] + "@", url)
    return hashlib.sha256(f"{for_alerts} {url.rstrip('/')}".encode()).hexdigest()[:12]


def _label_of(url: str, kind: str | None) -> str:
    if kind is None:
        return f"${PLACEHOLDER.findall(url)[0]}"
    scheme, _, rest = url.partition("://")
    userinfo, _, rest = rest.rpartition("@") if kind != "s3" else ("", "", rest)
    # With a slash or the like before the last @, it is not sure where a password ends.
    shown = "" if re.search("[/?#]", userinfo) else re.findall(f"^{KINDS[kind].shows}", rest)[0]
    return PLACEHOLDER.sub(r"$\1", f"{scheme}://{shown or '...'}").rstrip("/")
