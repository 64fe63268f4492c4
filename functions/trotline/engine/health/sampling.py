"""A bounded sample of the pages that a run has changed: it is drawn while they are counted, and read to judge them."""

import math
from bisect import insort
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from trotline.authoring.entity import IDENTITY
from trotline.authoring.errors import TrotlineError
from trotline.authoring.page import Page
from trotline.engine.health.comparison import Emptied, Evidence
from trotline.engine.health.kinds import Edit
from trotline.engine.health.notices import LONGEST
from trotline.engine.model.entities import Claim
from trotline.engine.model.pages import Output, PageRow
from trotline.engine.model.runs import Run
from trotline.engine.model.stats import StepChanges
from trotline.engine.storage import archive, outputs
from trotline.engine.storage.data import Data
from trotline.engine.storage.outputs import Contents
from trotline.engine.storage.store import StoreError
from trotline.engine.util.chunks import chunks_of
from trotline.engine.util.digest import digest
from trotline.engine.util.threads import run_parallel

_FIRST = 100
_MOST_CHANGED = 40
_ENTITIES = 600  # of a type
_IN_MEMORY = 512 * 1024  # bytes of compressed outputs
_TEXT_IN_MEMORY = 4_000_000  # characters of one field
_LARGEST_NOTICE = 100 * 1024  # bytes, compressed


def note(run: Run, id: str, page: PageRow) -> None:
    """Count a parsed page that has given something before, and sample it if that has changed."""
    assert page.published is not None
    if (changes := run.result.stats.changes.get(page.job.step)) is None:
        changes = run.result.stats.changes[page.job.step] = StepChanges()
    changes.known += 1
    if page.how != "trusted" or page.staged:
        changes.asked += 1
        for kind, filled in page.published.filled.items():
            changes.entities[kind] = changes.entities.get(kind, 0) + max(filled.values(), default=0)
    if page.staged and run.has_staged(page):
        changes.changed += 1
        if len(changes.first) < _FIRST:
            changes.first.append(id)  # ids are hashes, so the first are a fair sample
        else:
            # When a new footer changes every page, a few notices among them stand out by their size.
            insort(changes.most, (round(abs(math.log(_size(page.staged) / _size(page.published))), 3), id))
            del changes.most[:-_MOST_CHANGED]


def read(data: Data, spider: str, changes: StepChanges) -> Evidence:
    """Read the sampled pages' outputs, as published and as staged."""
    weights = _weights(changes)
    quota = max(_ENTITIES // len(weights), 1)
    evidence, emptied, links = Evidence(), dict[str, tuple[PageRow, list[str], str]](), Counter[str]()
    for id, page, old, new in _outputs(data, spider, weights):
        for kind in old.claims.keys() & new.claims.keys():
            evidence.edits.setdefault(kind, []).extend(_edits(page, old, new, kind, weights[id], quota))
        links[digest(new.links)] += 1
        if _gives_nothing(old, new) and page.fetched and page.fetched.place.length <= _LARGEST_NOTICE:
            slim = PageRow(page.job, page.run, page.revision, page.outcome, fetched=page.fetched)
            emptied[id] = slim, _values(old), "" if old.claims else digest(new.links)

    def look_at(id: str) -> None:
        page, values, own_links = emptied[id]
        # A page that only leads to others has lost its own links if it now has the same ones as several more.
        if (not own_links or links[own_links] >= 3) and (text := _text(data, page)) is not None:
            evidence.emptied.append(Emptied(_url(page), values, text, weights[id]))

    if len(emptied) >= 3:
        run_parallel(look_at, list(emptied), min(data.store.width, 4))
        evidence.emptied.sort()
    return evidence


def _size(output: Output) -> int:
    return output.place.length if output.place else 1


def _url(page: PageRow) -> str:
    return page.job.label[:500]


def _weights(changes: StepChanges) -> dict[str, float]:
    """Return how many changed pages each sampled one stands for, by id.

    The pages that changed the most stand only for themselves.
    """
    weight = (changes.changed - len(changes.most)) / len(changes.first)
    return dict.fromkeys(changes.first, weight) | {id: 1 for _, id in changes.most}


def _outputs(data: Data, spider: str, ids: Mapping[str, float]) -> Iterator[tuple[str, PageRow, Contents, Contents]]:
    for rows in chunks_of(data.pages(spider).these(ids), 10):
        pairs = {id: (page, page.published, page.staged) for id, page in rows if page.published and page.staged}
        largest = max((_size(old) + _size(new) for _, old, new in pairs.values()), default=1)
        for part in chunks_of(pairs, max(_IN_MEMORY // largest, 1)):
            # Each is cut down before the next is read, since one output can fill much of the memory.
            entities = sum(len(keys) for id in part for keys in pairs[id][0].entities.values())
            longest = min(_TEXT_IN_MEMORY // max(entities, 1) + 100, LONGEST)
            old = _read(data, {id: pairs[id][1] for id in part}, longest)
            new = _read(data, {id: pairs[id][2] for id in part}, longest)
            for id in (id for id in part if id in new):
                page = pairs[id][0]
                yield id, page, old.get(id) or _from_entities(data, spider, id, page, longest), new[id]


def _read(data: Data, wanted: Mapping[str, Output], longest: int) -> dict[str, Contents]:
    found = outputs.read(data, wanted)
    for claim in (claim for each in found.values() for by_key in each.claims.values() for claim in by_key.values()):
        claim.values = _clipped(claim, longest)
    return found


def _clipped(claim: Claim, longest: int) -> dict[str, Any]:
    """Return a claim's numbers and shortened texts, which are the only values that are compared."""
    return {
        name: value[:longest] if isinstance(value, str) else value
        for name, value in claim.values.items()
        if isinstance(value, str | int | float) and not isinstance(value, bool)
    }


def _from_entities(data: Data, spider: str, id: str, page: PageRow, longest: int) -> Contents:
    """Rebuild a page's output from its entities' claims, since format 1 did not store outputs."""
    contents = Contents()
    for kind, keys in page.entities.items():
        for key, row in data.entities(spider, kind).these(list(keys)[:50]):
            if claim := next((claim for claim in row.claims if claim.job == id), None):
                claim.values = _clipped(claim, longest)
                contents.claims.setdefault(kind, {})[key] = claim
    return contents


def _edits(page: PageRow, old: Contents, new: Contents, kind: str, weight: float, quota: int) -> list[Edit]:
    assert page.published is not None
    before, after = old.claims[kind], new.claims[kind]
    if any(IDENTITY in claim.values for claim in before.values()):
        after = {
            key: new for (key, old), new in zip(before.items(), after.values(), strict=False) if _is_like(old, new)
        }
    changed = [key for key in before if key in after and before[key].values != after[key].values]
    some = sorted(changed, key=digest)[:quota]
    is_alone = len(changed) == len(before)
    is_same_answer = page.fetched is not None and page.fetched.run <= page.published.run
    return [
        Edit(
            _url(page),
            before[key].values,
            after[key].values,
            weight * len(changed) / len(some),
            is_alone,
            is_same_answer,
        )
        for key in some
    ]


def _is_like(old: Claim, new: Claim) -> bool:
    """Whether two entities without a key, in the same place of a page, share half of their values and so are one."""
    names = old.values.keys() - {IDENTITY}
    return 2 * sum(new.values.get(name) == old.values[name] for name in names) >= len(names)


def _gives_nothing(old: Contents, new: Contents) -> bool:
    """Whether the page has none of its entities left, or none of their texts and numbers besides the key."""
    if not old.claims:
        return not new.claims and bool(set(old.links) - set(new.links))
    for kind, by_key in old.claims.items():
        for key in by_key.keys() & new.claims.get(kind, {}).keys():
            before, after = by_key[key].values, new.claims[kind][key].values
            if before.keys() <= after.keys() or any(str(value) not in key for value in after.values()):
                return False
    return True


def _values(old: Contents) -> list[str]:
    """Return the texts of the page's first few entities, or else their numbers."""
    claims = [claim for by_key in old.claims.values() for claim in by_key.values()][:5]
    values = [value for claim in claims for value in claim.values.values()]
    return [value for value in values if isinstance(value, str) and not value.isdecimal()] or [*map(str, values)]


def _text(data: Data, page: PageRow) -> str | None:
    assert page.fetched is not None
    try:
        response = archive.read(data, page.fetched.place)
        shown = Page(response.url, response.body, headers=response.headers)
        return f"{shown.text('title') or ''} {shown.text() or ''}"[:LONGEST]
    except (StoreError, TrotlineError):
        return None
