"""Counting a run's results from the stored rows, because counters can repeat."""

from collections.abc import Mapping

from trotline.engine.entities.merge import FLAGS, GONE, flags_of, tracked_values
from trotline.engine.health import sampling
from trotline.engine.model.entities import EntityRow
from trotline.engine.model.jobs import FAULTS, Output, PageRow
from trotline.engine.model.runs import Run
from trotline.engine.model.stats import EntityCounts, Problem, RunStats, Yield
from trotline.engine.query.problem_index import ProblemIndex, is_error
from trotline.engine.runs.shields import Shields

_MOST_PROBLEMS = 10  # for each outcome; `trotline errors` has them all


def count_pages(run: Run, problems: ProblemIndex, pages: Mapping[str, PageRow]) -> None:
    for id, page in pages.items():
        _count_page(run, id, page)
        problems.note_page(run, id, page)


def count_shielded(run: Run, shields: Shields, pages: Mapping[str, PageRow]) -> None:
    """Count what lies behind a failed page as it was before, so that a failure does not pass for a collapse."""
    given = set(run.result.stats.still_given)
    for id, page in pages.items():
        if page.published and page.published.filled and (cause := shields.cause(id, page)):
            given.update(_names(page.published))
            if cause == "failed" and not page.job.optional:
                _add_yields(run.result.stats, page.job.step, page.published)
    run.result.stats.still_given = sorted(given)


def count_lost(run: Run, problems: ProblemIndex, pages: Mapping[str, PageRow]) -> None:
    """Count pages as failed after all, since their staged outputs could not be read."""
    outcomes = run.result.stats.outcomes
    for id, page in pages.items():
        outcomes["parsed"] = max(outcomes.get("parsed", 0) - 1, 0)
        outcomes["failed"] = outcomes.get("failed", 0) + 1
        _count_problem(run.result.stats, page)
        problems.note_page(run, id, page)


def count_roll(run: Run, roll: Mapping[str, int]) -> None:
    run.result.stats.listed += sum(number == run.traversal for number in roll.values())


def count_entities(run: Run, problems: ProblemIndex, entities: Mapping[str, EntityRow]) -> None:
    """Add a chunk of the entities of `run.closing.type` to the run's counts."""
    for key, entity in entities.items():
        counts = run.result.stats.entities.setdefault(run.closing.type, EntityCounts())
        _count_entity(counts, entity, run.counts_from)
        if run.data_version in (entity.data_version, entity.earlier and entity.earlier[-1].data_version):
            problems.changed.append(key)
        if not entity.gone and flags_of(entity):
            counts.flagged += 1
            problems.note_entity(run.closing.type, key, entity)


def _count_page(run: Run, id: str, page: PageRow) -> None:
    stats = run.result.stats
    stats.absent += run.misses(page)
    stats.missed_sitemaps += page.job.first and page.job.optional and not run.reached(page) and run.misses(page)
    stats.staged += run.has_staged(page)
    stats.unknown += page.has_unknown_claims and bool(page.entities)
    stats.unseen += run.reached(page) and page.is_unseen and not page.job.is_file
    is_reparsed = page.revision == run.revision and page.outcome == "unparsed" and page.run and not page.retired
    if not (run.reached(page) or is_reparsed) or (page.job.optional and page.outcome not in FAULTS):
        return
    stats.outcomes[page.outcome] = stats.outcomes.get(page.outcome, 0) + 1
    stats.starts += not page.depth and page.outcome != "redirect"
    stats.lost_starts += not page.depth and page.outcome in ("dead", "failed")
    stats.unchanged += page.how == "unchanged"
    if page.how == "trusted" and page.fetched:
        stats.trusted += 1
        stats.oldest_trusted = min(stats.oldest_trusted or page.fetched.checked, page.fetched.checked)
    if is_reparsed or is_error(run, page):
        _count_problem(stats, page)
    if not page.job.is_file and page.outcome != "redirect":
        _count_yield(stats, page)
        if page.published and not page.job.optional and (page.outcome == "parsed" or run.has_staged(page)):
            sampling.note(run, id, page)


def _count_entity(counts: EntityCounts, entity: EntityRow, since: int) -> None:
    was_gone = next(
        (each.value for each in entity.earlier if each.name == GONE and each.data_version >= since), entity.gone
    )
    if entity.gone:
        counts.gone += not was_gone and entity.first_data_version < since
        return
    counts.stored += 1
    if was_gone or entity.first_data_version >= since:
        counts.new += 1
    elif entity.data_version >= since and not _is_as_it_was(entity, since):
        counts.changed += 1


def _is_as_it_was(entity: EntityRow, since: int) -> bool:
    """Whether a retry has undone all that the run did to an entity, as when it went and came back."""
    if not entity.earlier or (entity.older and entity.earlier[0].data_version >= since):
        return False  # part of that is not in the row
    was = {
        each.name: each.value for each in reversed(entity.earlier) if each.data_version >= since and each.name != FLAGS
    }
    state = tracked_values(entity)
    return all(state.get(name) == value for name, value in was.items())


def _url_of(page: PageRow) -> str:
    return page.job.label[:500]


def _count_problem(stats: RunStats, page: PageRow) -> None:
    alike = [problem for problem in stats.problems if problem.outcome == page.outcome]
    cause = page.cause or ""
    if len(alike) >= _MOST_PROBLEMS and all(problem.cause != cause for problem in alike):
        cause = "other causes"
    problem = next((problem for problem in alike if problem.cause == cause), None)
    if problem is None:
        problem = Problem(page.outcome, cause, _url_of(page))
        stats.problems.append(problem)
    problem.count += 1


def _count_yield(stats: RunStats, page: PageRow) -> None:
    profile = stats.profile
    profile.pages += 1
    if page.depth == 0:
        stats.examples.setdefault("@start", _url_of(page))
    if page.outcome in ("dead", "forbidden"):
        profile.lost += 1
        stats.examples.setdefault("@lost", _url_of(page))
    profile.failed += page.outcome == "failed"
    output = page.output if page.outcome == "parsed" else None
    if output and output.filled and page.fetched:
        # A majority vote: each other page cancels one, so what is left is by how much a majority leads.
        if not profile.alike:
            stats.commonest, stats.examples["@alike"] = page.fetched.digest, _url_of(page)
        profile.alike += 1 if page.fetched.digest == stats.commonest else -1
    if page.published and output is not page.published:
        for name in _names(page.published) - _names(output):
            stats.examples.setdefault(name, _url_of(page))
    if output:
        stats.reported_total = max(stats.reported_total, output.total)
        _add_yields(stats, page.job.step, output)


def _add_yields(stats: RunStats, step: str, output: Output) -> None:
    for kind, filled in output.filled.items():
        for group in (kind, f"{kind}/{step}"):
            total = stats.profile.yields.setdefault(group, Yield())
            total.count += max(filled.values())  # each has its key
            for name, count in filled.items():
                total.filled[name] = total.filled.get(name, 0) + count


def _names(output: Output | None) -> set[str]:
    """Return each `type` and `type.field` that an output gives."""
    filled = output.filled if output else {}
    return {*filled, *(f"{kind}.{name}" for kind, counts in filled.items() for name in counts if counts[name])}
