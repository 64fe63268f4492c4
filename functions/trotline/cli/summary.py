"""How a run went, for the end of a crawl and for `status`."""

import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from trotline.cli.output import duration, hint, say, say_json
from trotline.engine.results import Reader, state_of
from trotline.engine.rows import FAULTS, Census, Run
from trotline.engine.waiting import waits
from trotline.engine.wording import ending_lines, iso, outcomes_text, problem_lines


def report(options: Namespace, reader: Reader, run: Run) -> int:
    """Print the closing summary, and give the exit code."""
    place = f"the stack {options.stack}" if options.stack else str(Path(options.data).resolve())
    state = "paused" if run.is_open else state_of(run)
    if options.json:
        say_json(reader.describe(run) | {"state": state, "data": options.stack or place})
    else:
        say(*describe(reader, run, state))
        for problem in sorted(run.tally.problems, key=lambda each: (each.outcome not in FAULTS, -each.count))[:8]:
            say(*(f"  {line}" for line in problem_lines(problem)))
        say("", f"The data is in {place}", *_next_steps(options, run))
    return 4 if run.is_open else 3 if run.verdict == "incomplete" else 0


def describe(reader: Reader, run: Run, state: str) -> list[str]:
    if not run.number:
        return [f"{run.spider}: {state}"]
    if run.finished is None:
        status, now = reader.describe(run), time.time()
        head = f"{run.spider}: {state} (run {run.number}, started {iso(run.started)})"
        lines = [f"{status['done']:,} done, {status['waiting']:,} to go"]
        lines += [
            f"Waiting for {wait.host} until {iso(wait.until)} ({duration(wait.until - now)}): {wait.why}"
            for wait in waits(reader.data, run)
            if wait.until > now + 5
        ][:8]
    else:
        took = duration(run.finished - run.started)
        head = f"{run.spider}: {state} (run {run.number}, {took}, ended {iso(run.finished)})"
        entities = [_census_text(kind, census) for kind, census in run.tally.entities.items()]
        lines = [outcomes_text(run), *(entities or ["no entities"]), *ending_lines(run)]
    return [head, *(f"  {line}" for line in lines)]


def _census_text(kind: str, census: Census) -> str:
    parts = {"new": census.new, "changed": census.changed, "flagged": census.flagged}
    details = ", ".join(f"{count:,} {what}" for what, count in parts.items() if count) or "no change"
    return f"{kind}: {census.stored:,} stored ({details})"


def _next_steps(options: Namespace, run: Run) -> list[str]:
    steps = {}
    if run.is_open:
        steps["It goes on by itself. To try at once" if options.stack else "To go on"] = "crawl"
    if run.tally.entities:
        steps["To export it"] = "export"
    if run.tally.problems:
        steps["To list the problems"] = "errors"
    if any(problem.outcome in FAULTS for problem in run.tally.problems):
        steps["To try those pages again"] = "retry"
    return [
        f"{purpose}: {hint(options, command, run.spider, *(_flags(run) if command == 'crawl' else ()))}"
        for purpose, command in steps.items()
    ]


def _flags(run: Run) -> Iterator[str]:
    """The run's options as they were typed. `crawl` replaces them, so a hint without them would lift its limits."""
    for name, value in run.options.items():
        if name == "robots":
            yield "--ignore-robots"
        elif name == "headers":
            yield f"--user-agent={value['user-agent']}"
        elif isinstance(value, dict):
            yield from (f"--max-items={kind}={most}" for kind, most in value.items())
        else:
            yield f"--{name.replace('_', '-')}={value}"
