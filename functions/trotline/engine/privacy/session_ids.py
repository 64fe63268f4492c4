"""Session ids in URLs, and the evidence by which a parameter such as `sid` is taken to hold one.

A story's number can look just like a session id, so its shape is never enough to change a value or to merge pages.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from copy import copy

from ahocorasick_rs import AhoCorasick, MatchKind

from trotline.authoring.page import Page
from trotline.authoring.urls import canonical_url, host_of
from trotline.engine.model.jobs import Job
from trotline.engine.privacy.redact import without_parameters

_CERTAIN = re.compile(
    r"[?&;](?:phpsessid|jsessionid|oscsid|zenid)=([\w.-]{16,})|[()][FS]\(([\w-]{20,})(?:\)|$)", re.IGNORECASE
)
_AMBIGUOUS = re.compile(
    r"[?&;](s|\w{0,20}sid|\w{0,20}sess(?:ion)?(?:[_-]?(?:id|key|hash|token))?)=([\w.%,-]{12,})",
    re.IGNORECASE | re.ASCII,
)
_RANDOM = re.compile(r"(?=.*\d)(?:[0-9a-z]{16,}|[0-9a-f-]{36})", re.IGNORECASE)
_FRONT = re.compile(r"https?://[^/]+(?:/|(?:/[^?]*)?/(?:index|default)\.\w+)", re.IGNORECASE)


def _hints(*groups: list[str]) -> list[AhoCorasick]:
    return [AhoCorasick(group, MatchKind.LeftmostFirst) for group in groups]


# How those names end. This takes a hundredth of the expressions' time, as long as the library uses vector instructions.
# It then goes by as many letters as a group's shortest hint has, so short and long ones are apart. It does not if all
# have one of three bytes in common, so some lack their "=": otherwise it stops at every attribute, for 5% of a crawl.
_CERTAIN_HINTS = _hints(
    ["zenid", "ionid=", "ionId=", "ionID=", "IONID=", "sid=", "Sid=", "SID=", "sId=", "(S(", ")S(", "(F(", ")F("]
)
_AMBIGUOUS_HINTS = _hints(
    ["?s=", "&s=", ";s=", "sid=", "Sid=", "SID=", "sId=", "sID="],
    [
        *("sess=", "ssion=", "SSION=", "ionid=", "ionId=", "ionID=", "IONID=", "ion_id=", "ion-id", "ION_ID"),
        *("ess_id=", "onkey=", "onKey=", "on_key=", "onhash=", "ontoken=", "onToken", "on_token="),
    ],
)
_AROUND_HINT = 50
_NEARLY_ALL = 0.75  # of the links to its own host. On real forums' pages it is 0.78 to 1
_SEVERAL_PAGES = 4
_MANY_PATHS = 8  # more than a story has of its own, for its comments, printing and sharing


def certain_ids(text: str) -> set[str]:
    """Return the values of the parameters whose names can mean nothing but a session."""
    return {found[1] or found[2] for found in _matches(_CERTAIN, _CERTAIN_HINTS, text)}


def possible_ids(text: str) -> set[str]:
    """Return the values of parameters whose names may mean a session, a story, a search or a conference's session."""
    return {found[2] for found in _matches(_AMBIGUOUS, _AMBIGUOUS_HINTS, text)}


def _matches(pattern: re.Pattern[str], hints: list[AhoCorasick], text: str) -> Iterable[re.Match[str]]:
    """Yield the pattern's matches, searching only the text around each hint."""
    for hint in {hint for group in hints for hint in group.find_matches_as_strings(text)}:
        start = -1
        while (start := text.find(hint, start + 1)) >= 0:
            for found in pattern.finditer(text, max(start - _AROUND_HINT, 0), start + _AROUND_HINT):
                yield pattern.match(text, found.start()) or found  # which may go on beyond what was searched


def ids_on_links(page: Page, job: Job, starts: Collection[Job]) -> set[str]:
    """Return the values that the page's links show to be session ids, and those that the referring page showed."""
    carried = _carried(job)
    ids = {value for _, value in carried} if job.same_as else set()
    if not (page.is_html and any(map(_RANDOM.fullmatch, possible_ids(page.source)))):
        return ids
    host = host_of(page.url).removeprefix("www.")
    links = [url for url in page.links() if host_of(url).removeprefix("www.") == host]
    by_name = defaultdict[str, dict[str, str]](dict)
    for url in links:
        for name, value in _AMBIGUOUS.findall(url):
            if _RANDOM.fullmatch(value):
                by_name[name][url] = value
    for name, carriers in by_name.items():
        if len(carriers) < _NEARLY_ALL * len(links):
            continue
        values = set(carriers.values())
        own, *targets = (canonical_url(without(values, url)) for url in (page.url, *carriers))
        start_urls = {canonical_url(without(values, start.url)) for start in starts}
        fronts = {url for url in (own, *targets) if url in start_urls or _FRONT.fullmatch(url)}
        # A story's id is on the story's own links. A session id is also on the way back to the front page.
        ways_back = fronts.intersection(targets).difference(map(canonical_url, links))
        asked_by_it = any(pair[0] == name and pair not in carried for pair in _AMBIGUOUS.findall(page.url))
        if len(values) > 1:
            # Some sites make a new id for each link. A list of stories has several ids for one path.
            is_session = bool(ways_back) and len(set(targets)) == len(targets) and not asked_by_it
        elif len({url.partition("?")[0] for url in targets}) >= _MANY_PATHS:
            is_session = True
        elif asked_by_it and values.issubset(possible_ids(page.url)):
            is_session = bool(ways_back - {own}) and len(targets) >= _SEVERAL_PAGES
        else:
            is_session = name in dict(carried) or bool(ways_back - {own}) or (own in fronts and len(targets) > 1)
        if is_session:
            # A URL that was pasted, or linked to long ago, has an earlier session's id.
            ids |= values | {value for each, value in _AMBIGUOUS.findall(page.url) if each == name}
    return ids


def _carried(job: Job) -> set[tuple[str, str]]:
    """Return the parameters of a job's URL that were taken for a session's. Without `same_as`, that is a suspicion."""
    return set(_AMBIGUOUS.findall(job.url)) - set(_AMBIGUOUS.findall(job.blanked)) if job.blanked else set()


def after_redirect(job: Job, url: str) -> tuple[str | None, str | None]:
    """Return the `same_as` and `blanked` of a job that is redirected to `url`.

    A session id stays one across a redirect. A site without cookies may also begin a session with a redirect, from
    its front page or to the same page.
    """
    names = dict(_carried(job)) if job.same_as else {}
    found = [(name, value) for name, value in _AMBIGUOUS.findall(url) if _RANDOM.fullmatch(value)]
    if kept := [value for name, value in found if name in names]:
        return without(kept, url), without(kept, url)
    if new := [value for _, value in found if value not in job.url]:
        bare = without(new, url)
        if bare == job.url or _FRONT.fullmatch(job.url):
            return None, bare
    return None, None


def without(ids: Collection[str], url: str) -> str:
    """Return the URL without the parameters that have a session's name and hold one of the ids."""
    found = [value for _, value in _AMBIGUOUS.findall(url) if value in ids]
    return without_parameters(found, url) if found else url


class Sessionless:
    """A page as its step sees it: with no session id in its URL or its links, as a visitor with cookies gets it."""

    def __init__(self, page: Page, in_cookies: Collection[str], on_links: Collection[str]) -> None:
        self._ids, self._in_cookies = {*in_cookies, *on_links}, in_cookies
        self._as_written: dict[str, str] = {}
        self._resolve = page.resolve
        self.page = copy(page)
        self.page.url, self.page.resolve = without(self._ids, page.url), self._resolve_without_ids

    def _resolve_without_ids(self, reference: str) -> str | None:
        url = self._resolve(reference)
        if url is None or (bare := without(self._ids, url)) == url:
            return url
        if host_of(url) != host_of(self.page.url) or without(self._in_cookies, url) == url:
            self._as_written[canonical_url(bare)] = url
        return bare

    def mend(self, job: Job) -> None:
        """Give a job the session id that no cookie will carry for it, and keep the id out of the job's identity."""
        if self._as_written and not job.guest:
            job.url = self._as_written.get(canonical_url(job.url), job.url)
        if (bare := without(self._ids, job.url)) != job.url:
            job.same_as, job.blanked = without(self._ids, job.same_as or job.url), bare


def session_ids_in_urls(text: str) -> set[str]:
    """Return all that may be a session id in a text's URLs. Use it for hiding only, never to alter what is stored."""
    return certain_ids(text) | {value for value in possible_ids(text) if len(value) >= 16 and not _is_a_phrase(value)}


def _is_a_phrase(value: str) -> bool:
    """Whether a value reads like words, such as a search or a slug."""
    return not re.search(r"[0-9]{8}|[0-9][A-Za-z]|[A-Za-z][0-9]|[A-Za-z]{20}", re.sub("%..", " ", value))
