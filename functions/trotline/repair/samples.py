"""A bounded sample of a spider's pages from the store: each as it is now, as it was, and what it last gave."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from trotline.authoring.entity import IDENTITY
from trotline.authoring.page import Page
from trotline.authoring.urls import canonical_url
from trotline.engine.model.jobs import Job
from trotline.engine.model.pages import PageRow
from trotline.engine.model.response import page_of
from trotline.engine.model.runs import Run
from trotline.engine.storage import archive, journal, outputs
from trotline.engine.storage.data import Data
from trotline.engine.storage.store import StoreError

Role = Literal["changed", "steady", "hidden"]
"""A page may have broken; or it still gives what it gave; or the run did not come to it, so its version is old."""
_ROWS = 1000
_VALUE = 800


class Limits(NamedTuple):
    pages: int
    """How many changed pages of each step are read. A quarter as many are read of each other role."""
    size: int
    """The bytes of all their new versions together. Each known value or link counts as `_VALUE` more."""


@dataclass
class Gives:
    """The entities and the links of one page."""

    entities: dict[str, dict[str, dict[str, Any]]] = field(default_factory=dict)
    """The values of each, by type and key."""
    links: dict[str, set[str]] = field(default_factory=dict)
    """The URLs, by the step that they go to."""
    keyless: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, claims: outputs.Claims, jobs: Iterable[Job]) -> "Gives":
        gives = cls()
        for kind, by_key in claims.items():
            for key, claim in by_key.items():
                gives.entities.setdefault(kind, {})[key] = {n: it for n, it in claim.values.items() if n != IDENTITY}
                gives.keyless |= {kind} if IDENTITY in claim.values else set()
        for job in (job for job in jobs if not job.is_file):
            gives.links.setdefault(job.step, set()).add(canonical_url(job.same_as or job.url))
        return gives

    @property
    def size(self) -> int:
        values = (values for by_key in self.entities.values() for values in by_key.values())
        return sum(map(len, values)) + sum(map(len, self.links.values()))


@dataclass(eq=False)
class Sample:
    id: str
    job: Job
    role: Role
    new: Page
    old: Page | None
    """The version that gave the known values, if the archive still has it."""
    known: Gives
    is_held: bool
    """Whether `known` is sure to be from before the change."""
    secrets: Sequence[str]


def draw(data: Data, run: Run, starts: Sequence[Job], limits: Limits, check: Callable[[], None]) -> list[Sample]:
    """Return pages of each step and role. `check` raises when time is up."""
    groups = defaultdict[tuple[Role, str], dict[str, PageRow]](dict)
    for id, row in _rows(data, run, starts, limits.pages):
        if row.fetched and row.published and row.outcome in ("parsed", "unparsed") and not row.job.is_file:
            is_changed = row.staged or row.outcome == "unparsed" or row.last_good
            role: Role = "hidden" if not run.reached(row) else "changed" if is_changed else "steady"
            if len(groups[role, row.job.step]) < (limits.pages if role == "changed" else max(limits.pages // 4, 2)):
                groups[role, row.job.step][id] = row
    steps = {step for role, step in groups if role == "changed"}
    samples = []
    for (role, _), rows in groups.items() if steps else ():
        room = limits.size // len(steps) // (1 if role == "changed" else 8)
        for count, (id, row) in enumerate(rows.items()):
            if room < 0 and count >= (3 if role == "changed" else 1):
                break
            check()
            if sample := _sample(data, id, row, role):
                samples.append(sample)
                room -= len(sample.new.body) + sample.known.size * _VALUE
    return samples


def _rows(data: Data, run: Run, starts: Sequence[Job], most: int) -> Iterator[tuple[str, PageRow]]:
    """Yield the rows that the run has noted, and the first of all. Ids are hashes, so those are a fair sample."""
    pages = data.pages(run.spider)
    ended = (data.last_ended(run) if run.is_open else None) or run
    noted = chain((job.identity() for job in starts[:most]), ended.result.stats.held)
    yield from pages.these({*noted, *islice(journal.ids(data, run, "visited"), _ROWS // 4)})
    unparsed = defaultdict[str, list[str]](list)  # by cause, or a common one would crowd out a few listings
    for problems in data.problem_index(run.spider).first(_ROWS // 2, "/").values():
        for group, ids in (each for each in problems if each[0].what == "unparsed"):
            unparsed[group.cause] += ids[: max(most - len(unparsed[group.cause]), 0)]
    yield from pages.these(list(islice(chain.from_iterable(unparsed.values()), _ROWS)))
    yield from pages.first(_ROWS).items()


def _sample(data: Data, id: str, row: PageRow, role: Role) -> Sample | None:
    assert row.fetched is not None
    assert row.published is not None
    try:
        response = replace(archive.read(data, row.fetched.place), url=row.fetched.url, at=row.fetched.at)
    except StoreError:
        return None
    new, secrets = page_of(response, row.fetched.stamp), list(row.fetched.secrets)
    old = None if role == "changed" else new
    with suppress(StoreError):
        old = page_of(archive.read(data, row.last_good), row.fetched.stamp) if row.last_good else old
    published = {id: row.published}
    contents, links = outputs.read(data, published).get(id), outputs.read_links(data, published).get(id)
    jobs = [links.job(url, stamp, template) for _, url, stamp, template in links.to] if links else []
    known = Gives.of(contents.claims if contents else {}, jobs)
    is_held = row.staged is not None and not row.has_unknown_claims  # format 1 stored no outputs
    return Sample(id, row.job, role, new, old, known, is_held, secrets)
