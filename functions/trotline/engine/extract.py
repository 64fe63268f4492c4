"""Stage 4: run a page's step, and turn what it yields into claims and jobs."""

from typing import Any

from trotline.authoring.entity import Entity, Field, fields_of, type_of
from trotline.authoring.errors import SpiderError
from trotline.authoring.follow import Follow
from trotline.authoring.page import Page
from trotline.authoring.values import Source, plain
from trotline.engine.batch import Done
from trotline.engine.check import describe
from trotline.engine.context import Setup
from trotline.engine.jobs import LONGEST_URL, jobs_of
from trotline.engine.rows import Claim, Flag, Job
from trotline.engine.table import digest

_LONGEST_KEY = 200


def extract(setup: Setup, job: Job, page: Page, run: int) -> Done:
    """Raises whatever the step raises; nothing that it yielded before then counts."""
    result = Done("parsed", claims={})
    source, rank = Source(page, setup.settings.timezone), (job.step, run, job.identity(), page.url)
    # A copy, since the jobs of one `follow` share their arguments and a step might change them.
    for item in _flatten(getattr(setup.spider, job.step)(page, **plain(job.args))):
        if isinstance(item, Entity):
            _add_entity(result, item, source, Claim(*rank))
        elif isinstance(item, Follow):
            _add_jobs(result, setup, item, page)
        else:
            raise SpiderError(f"{job.step} yielded {type(item).__name__}; a step yields entities and follow(...)")
    if result.cause is None and page.oddities:
        result.cause = page.oddities[0]
    return result


def key_of(values: list[Any]) -> str:
    """An entity's key in the store. Whole numbers are padded so that exports come in their order."""
    key = "\t".join(
        f"{value:019d}" if type(value) is int else str(value).replace("\\", "\\\\").replace("\t", "\\t")
        for value in values
    )
    return key if len(key) <= _LONGEST_KEY else key[:_LONGEST_KEY] + digest(key, 12)


def _flatten(results: Any) -> Any:
    """A step may also return one result, or nothing."""
    return () if results is None else (results,) if isinstance(results, Entity | Follow) else results


def _add_entity(result: Done, entity: Entity, source: Source, claim: Claim) -> None:
    kind, fields = type_of(type(entity)), fields_of(type(entity))
    for name, raw in vars(entity).items():
        _read(fields[name], raw, source, claim)
    keys = [name for name, field in fields.items() if field.key]
    if bad := next((name for name in keys if name not in claim.values), None):
        # There is nowhere to keep a flag, so the page carries the fault. Its other entities and links are good.
        flag = claim.flags[bad]
        result.outcome, result.cause = "unparsed", f"{kind}.{bad} is a key, and {flag.raw!r:.80} is {flag.cause}"
        return
    assert result.claims is not None
    result.classes[kind] = type(entity)
    key = key_of([claim.values[name] for name in keys])
    result.jobs_before.setdefault((kind, key), len(result.jobs))
    earlier = result.claims.setdefault(kind, {}).setdefault(key, claim)
    if earlier is not claim:
        earlier.values |= claim.values
        earlier.flags = {name: flag for name, flag in (earlier.flags | claim.flags).items() if name not in claim.values}
        empty = dict.fromkeys(earlier.empty + claim.empty)
        earlier.empty = [name for name in empty if name not in earlier.values and name not in earlier.flags]


def _read(field: Field, raw: object, source: Source, claim: Claim) -> None:
    try:
        value = field.read(raw, source)
    except Exception as error:
        cause = describe(error).removeprefix("ValueError: ").removeprefix("ValidationError: ")
        claim.flags[field.name] = Flag(_storable(raw), cause)
    else:
        if value is None:
            claim.empty.append(field.name)
        else:
            claim.values[field.name] = value


def _storable(raw: object) -> Any:
    try:
        return plain(raw)
    except (TypeError, ValueError, RecursionError):
        return ascii(raw)


def _add_jobs(result: Done, setup: Setup, follow: Follow, page: Page) -> None:
    if not hasattr(setup.spider, follow.step):
        raise SpiderError(f"follow() was given {follow.step}, which is not a method of this spider")
    for job in jobs_of(follow, page.base):
        if not setup.scope.allows_link(job.url, page.url):
            continue
        if len(job.url) > LONGEST_URL:
            page.oddities.append(f"a link of more than {LONGEST_URL:,} characters was left out")
        else:
            result.jobs.append(job)
