"""Finding a listing that shows fewer ids than its own total, among the pages of many listings.

A `Roll` need not say which listing it is of. So pages that add up to just their total are set aside as a whole listing,
and each of the others is measured with every page that may belong to it. An unclear case counts as not short.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from trotline.engine.model.jobs import Job
from trotline.engine.model.pages import PageRow
from trotline.engine.model.runs import Run
from trotline.engine.storage.data import Data
from trotline.engine.util.chunks import chunks_of

_MOST_PAGES = 10_000
_MOST_IDS = 300_000
_ID = 16  # characters
_PAGING = re.compile(r"(?i).*(?:page|offset|cursor|token).*|p|pg|start|from|skip|after|before")
_PAGE_IN_PATH = re.compile(r"(?i)/(?:page|p)[-/]?\d+(?:\.\w+)?/?$")


class Shortfall(NamedTuple):
    listing: str
    """The listing's name, or else the URL of its first page."""
    reported_total: int
    listed: int


@dataclass(eq=False)
class _Part:
    """One page's part of a listing."""

    id: str
    job: Job
    depth: int
    parent: str | None
    name: str
    total: int
    packed: str

    @cached_property
    def request(self) -> frozenset[str]:
        """The folders and parameters that the page's request asks for, apart from paging."""
        return _asked(self.job)

    @cached_property
    def form(self) -> Hashable:
        url = urlsplit(self.job.url)
        return self.job.method, url.path.rstrip("/").count("/"), tuple(name for name, _ in parse_qsl(url.query))

    @property
    def ids(self) -> set[int]:
        return {int(self.packed[at : at + _ID], 16) for at in range(0, len(self.packed), _ID)}


def shortfall(data: Data, run: Run) -> Shortfall | None:
    """Return a listing that shows fewer ids than its total, if one can be identified."""
    parts = _read(data, run)
    # A run that was under way during an upgrade has ids whose pages are not on record.
    if len(_ids(parts)) < run.result.stats.listed:
        return None
    for named in _grouped([part for part in parts if part.name], lambda part: part.name):
        if (listed := len(_ids(named))) < _total(named):
            return Shortfall(named[0].name, _total(named), listed)
    return _unnamed([part for part in parts if not part.name])


def _read(data: Data, run: Run) -> list[_Part]:
    """Return the listing parts that the run has seen, or none if they would not fit into memory."""
    parts, ids = list[_Part](), 0
    current = ((id, row) for id, row in data.listings(run.spider).items() if row.traversal == run.traversal)
    for chunk in map(dict, chunks_of(current, 100)):
        for id, page in data.pages(run.spider).these(chunk):
            for name, (total, packed) in chunk[id].rolls.items():
                ids += len(packed) // _ID
                total = min(total, _reported_total(run, page))  # a mended step may have stopped giving one
                parts.append(_Part(id, page.job, page.depth, page.parent, name, total, packed))
        if ids > _MOST_IDS or len(parts) > _MOST_PAGES:
            return []
    return sorted(parts, key=lambda part: (part.depth, len(part.job.url), part.id))


def _reported_total(run: Run, page: PageRow) -> int:
    is_counted = run.reached(page) and page.outcome == "parsed" and not page.job.optional
    return page.output.total if is_counted and page.output else 0


def _unnamed(parts: Sequence[_Part]) -> Shortfall | None:
    rest, whole = list(parts), list[list[_Part]]()
    # A category's sidebar leads to URLs of the same form as its own, and its later pages mostly have another.
    keys = (lambda part: part.request, _firsts(parts, by_form=True).get, _firsts(parts, by_form=False).get)
    for key in keys:
        whole += [group for group in _grouped(rest, key) if _is_just_whole(group)]
        in_whole = {part for group in whole for part in group}
        rest = [part for part in rest if part not in in_whole]
    pools: dict[int, set[int]] = {}
    for group in _grouped(rest, lambda part: part.request):
        total = _total(group)
        if total not in pools:
            pools = {total: _ids(part for part in rest if not part.total or _is_near(part.total, total))}
        ids = pools[total] | _ids(group) if len(pools[total]) < total else pools[total]
        if len(ids) < total and not (_is_copy(ids, total, whole) or _is_split(group[0], ids, total, parts)):
            return Shortfall(group[0].job.label[:500], total, len(ids))
    return None


def _firsts(parts: Sequence[_Part], *, by_form: bool) -> dict[_Part, _Part]:
    """Map each part to the first page of its listing, assuming that a linked page with the same total continues it."""
    firsts: dict[str, _Part] = {}
    for part in parts:  # a parent comes before its children
        first = firsts.get(part.parent or "", part)
        is_other = (part.total and not _is_near(part.total, first.total)) or (by_form and part.form == first.form)
        firsts[part.id] = part if is_other else first
    return {part: firsts[part.id] for part in parts}


def _is_just_whole(group: Sequence[_Part]) -> bool:
    total = _total(group)
    return total > 0 and total <= len(_ids(group)) <= total + 2


def _is_copy(ids: set[int], total: int, whole: Sequence[Sequence[_Part]]) -> bool:
    """Whether the ids are of a listing that is whole already, under another URL or in another order."""
    for group in whole:
        if _is_near(_total(group), total):
            others = _ids(group)
            if total <= len(ids | others) and len(ids - others) <= 2:
                return True
    return False


def _is_split(first: _Part, ids: set[int], total: int, parts: Iterable[_Part]) -> bool:
    """Whether smaller listings make up this one, as when a search that shows only so many is split by a facet."""
    smaller = [part for part in parts if part.total <= total and part.request != first.request]
    narrower = _ids(part for part in smaller if part.request > first.request)
    if ids & narrower and len(ids | narrower) >= total:
        return True
    others = _ids(part for part in smaller if part.total < total)
    together = len(ids | others)
    return together >= total and (len(ids - others) <= len(ids) / 10 or (together == total and bool(ids & others)))


def _is_near(total: int, other: int) -> bool:
    """Whether two totals are nearly equal. A total drifts while its listing is read."""
    return abs(total - other) <= max(2, other / 50)


def _total(parts: Iterable[_Part]) -> int:
    return max(part.total for part in parts)


def _ids(parts: Iterable[_Part]) -> set[int]:
    return {id for part in parts for id in part.ids}


def _grouped(parts: Iterable[_Part], key: Callable[[_Part], Hashable]) -> Iterable[list[_Part]]:
    groups = defaultdict[Hashable, list[_Part]](list)
    for part in parts:
        groups[key(part)].append(part)
    return groups.values()


def _asked(job: Job) -> frozenset[str]:
    """Return each folder of a request's path, and each of its parameters that does not choose a page."""
    url = urlsplit(job.url)
    folders = [url.netloc, *filter(None, _PAGE_IN_PATH.sub("", url.path).split("/"))]
    try:
        body = list(_flat("", json.loads(job.body or "{}")))
    except (ValueError, RecursionError):
        body = parse_qsl(job.body or "")
    parameters = (f"{name}={value}" for name, value in parse_qsl(url.query) + body if not _PAGING.fullmatch(name))
    return frozenset([*("/".join(folders[: n + 1]) for n in range(len(folders))), *(each[:200] for each in parameters)])


def _flat(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        yield from (pair for key, each in value.items() for pair in _flat(key, each))
    elif isinstance(value, list):
        yield from (pair for each in value for pair in _flat(name, each))
    elif value not in (None, ""):
        yield name, str(value)
