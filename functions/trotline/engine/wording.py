"""Words about runs that alerts and the command line share."""

from datetime import UTC, datetime
from functools import lru_cache

from trotline.authoring.settings import RUNAWAY
from trotline.engine.rows import Outcome
from trotline.engine.run_rows import Finding, Problem, Run

_OUTCOMES: dict[Outcome, tuple[str, str]] = {
    "parsed": ("page", "parsed"),
    "stored": ("file", "stored"),
    "redirect": ("redirect", ""),
    "skipped": ("page", "skipped"),
    "dead": ("dead link", ""),
    "forbidden": ("page", "not allowed"),
    "missing": ("file", "missing"),
    "unfetched": ("link", "still to crawl"),
    "unparsed": ("page", "unparsed"),
    "failed": ("page", "failed"),
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def size_text(size: float) -> str:
    if size < 1000:
        return counted(int(size), "byte")
    for unit in ("kB", "MB", "GB"):
        if (size := size / 1000) < 999.5 or unit == "GB":
            break
    return f"{size:,.{int(size < 9.95)}f} {unit}"


def outcome_text(outcome: Outcome, count: int) -> str:
    noun, what = _OUTCOMES[outcome]
    return f"{counted(count, noun)} {what}".strip()


def outcomes_text(run: Run) -> str:
    found = run.result.tally.outcomes
    return ", ".join(outcome_text(each, found[each]) for each in _OUTCOMES if each in found) or "no pages"


def problem_lines(problem: Problem) -> list[str]:
    lead = "  " if problem.count == 1 else "  such as "
    return [f"{outcome_text(problem.outcome, problem.count)}: {problem.cause}", lead + problem.example]


def finding_lines(finding: Finding) -> list[str]:
    what = ".".join(filter(None, (finding.type, finding.field))) or "the run"
    return [
        f"{what}: before, {finding.before}; now {finding.after}" if finding.before else f"{what}: {finding.after}",
        *([f"  such as {finding.example}"] if finding.example else []),
    ]


def holds_changes(run: Run) -> bool:
    """Whether a run is suspect, and is not a first run whose data is shown all the same."""
    tally = run.result.tally
    is_shown = run.shows_as_it_goes or (run.number == 1 and not (tally.staged or tally.absent))
    return bool(run.result.findings) and not is_shown


def is_partly_published(run: Run) -> bool:
    """Whether a suspect run is from 0.1.0, which published as it went and did not note when it judged."""
    return holds_changes(run) and not run.result.judged


def held_text(run: Run) -> str:
    """What became of a suspect run's changes."""
    if not holds_changes(run):
        return "A first run shows what it has found all the same."
    if is_partly_published(run):
        return (
            "Trotline 0.1.0 made this run, and published what it added and changed. "
            "Only removals, emptied fields and wholly rewritten texts are held."
        )
    return "Nothing that it added, changed or removed has been published."


def ending_lines(run: Run) -> list[str]:
    """Why a run ended before its site did."""
    lines = [f"It was ended because {run.fault}."] if run.fault else []
    if run.result.tally.falls_short and not (run.limits or run.spec.only or run.fault):
        where = f" The listing is {run.result.tally.listing}" if run.result.tally.listing else ""
        claimed, listed = run.result.tally.claimed, run.result.tally.listed
        lines.append(f"The site says that it lists {claimed:,}, and the run found {listed:,}.{where}")
    if run.result.tally.has_no_start and run.result.tally.starts > 1:
        lines.append("Every start URL is dead or failed, so nothing was marked gone.")
    if run.spec.only:
        lines.append(f"It covered only {run.spec.only.url} and what that leads to.")
    for limit, by_user in run.limits.items():
        if by_user:
            lines.append(f"It stopped at {limit}, as asked.")
        else:
            lines.append(
                f"It met the default {limit} of {RUNAWAY[limit]:,}. The site may be endless, as a calendar is; "
                f"if it is not, set a higher {limit}."
            )
    return lines + run.notes


@lru_cache(maxsize=1024)  # the entities of a batch share their times
def iso(seconds: float) -> str:
    return datetime.fromtimestamp(int(seconds), UTC).isoformat()


def printable(text: str) -> str:
    """Scraped text with its control characters spelled out, so that it cannot drive a terminal or forge a line."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
