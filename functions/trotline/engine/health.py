"""How a run went. It is counted from the stored rows, because counters can repeat."""

from typing import Any

from trotline.engine.data import Data
from trotline.engine.merge import flags_of
from trotline.engine.rows import FAULTS, LISTED, Census, EntityRow, PageRow, Problem, Run, Tally, Verdict

_CHUNK = 500
_MOST_PROBLEMS = 10  # for each outcome; `trotline errors` has them all


def count(data: Data, run: Run) -> dict[str, Any] | None:
    """Add the next chunk of rows to the run's tally, and give the changes to the run. None when all are counted.

    Walk 0 is over the page rows, and each further one over a type's entities.
    """
    kinds = [kind for kind, _ in data.types(run.spider).items()]
    if run.walk > len(kinds):
        return None
    if run.walk == 0:
        pages = data.pages(run.spider).first(_CHUNK, run.cursor)
        for page in pages.values():
            if page.run == run.number:
                _count_page(run.tally, page)
        keys = list(pages)
    else:
        kind = kinds[run.walk - 1]
        entities = data.entities(run.spider, kind).first(_CHUNK, run.cursor)
        for entity in entities.values():
            _count_entity(run.tally.entities.setdefault(kind, Census()), entity, run)
        keys = list(entities)
    walk, cursor = (run.walk, keys[-1]) if len(keys) == _CHUNK else (run.walk + 1, "")
    return {"tally": run.tally, "walk": walk, "cursor": cursor}


def verdict(run: Run) -> Verdict:
    if run.fault or not all(run.limits.values()) or any(run.tally.outcomes.get(outcome) for outcome in FAULTS):
        return "incomplete"
    return "limited" if run.limits else "complete"


def _count_page(tally: Tally, page: PageRow) -> None:
    if page.job.optional and page.outcome not in FAULTS:
        return
    tally.outcomes[page.outcome] = tally.outcomes.get(page.outcome, 0) + 1
    if page.outcome not in LISTED:
        return
    alike = [problem for problem in tally.problems if problem.outcome == page.outcome]
    cause = page.cause or ""
    if len(alike) >= _MOST_PROBLEMS and all(problem.cause != cause for problem in alike):
        cause = "other causes"
    problem = next((problem for problem in alike if problem.cause == cause), None)
    if problem is None:
        problem = Problem(page.outcome, cause, page.job.url[:500])
        tally.problems.append(problem)
    problem.count += 1


def _count_entity(census: Census, entity: EntityRow, run: Run) -> None:
    census.stored += 1
    census.flagged += bool(flags_of(entity))
    if entity.first_revision >= run.first_revision:
        census.new += 1
    elif entity.revision >= run.first_revision:
        census.changed += 1
