"""The `repair` command."""

import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from typing import Any

from trotline.authoring.errors import TrotlineError
from trotline.backends.base import HandedOver
from trotline.cli import summary
from trotline.cli.arguments import Options
from trotline.cli.output import say, say_json
from trotline.cli.runs import Terminal
from trotline.engine.model.runs import Run
from trotline.engine.query.summary import status_of, summary_of
from trotline.engine.util.text import counted
from trotline.local import mending, targets
from trotline.repair.finding import find_repair
from trotline.repair.report import Repair


def repair(options: Options) -> int:
    backend = options.backend
    reader = backend.reader
    run = reader.run(reader.choose(options.spider))
    with redirect_stdout(sys.stderr):  # what a spider prints is no part of the result
        target = targets.to_repair(run, is_local=not backend.is_stack)
        found = find_repair(reader.data, run, target.spider)
        applied = mending.apply(reader.data, target, found) if options.apply and found.changes else None
    record: dict[str, Any] = found.record() | {"state": status_of(run), "applied": bool(applied)}
    is_well = run.result.verdict in ("complete", "limited") or (run.is_open and not found.left)
    code = 0 if (not found.left if found.changes else is_well) else 3
    lines = list(_findings(options, found, run))
    if applied:
        record |= {"test": applied.test and str(applied.test), "outdated_cases": list(map(str, applied.outdated))}
        lines += ["", *_written(found, applied)]
        if backend.is_stack or not found.can_reparse:
            code = code if backend.is_stack else 3
        else:
            run = _reparse(options, run)
            record |= {"state": status_of(run), "reparse": summary_of(reader.data, run)}
            lines += ["", *summary.lines_about(reader, run, status_of(run)), *summary.problems(reader, run, 8)]
            code = 3 if run.result.verdict in ("suspect", "incomplete") else code
    if options.json:
        say_json(record)
    else:
        say(*(line.expandtabs(4) for line in lines), *_next_steps(options, found, run, is_applied=bool(applied)))
    backend.close()
    return code


def _reparse(options: Options, run: Run) -> Run:
    try:
        return options.backend.command("reparse", [run.spider], {}, Terminal(options))[0]
    except HandedOver as handed:
        return handed.run
    except TrotlineError as error:
        hint = options.backend.hint("reparse", run.spider)
        raise type(error)(f"the repair is written, but {error}. To use it: {hint}") from None


def _findings(options: Options, found: Repair, run: Run) -> Iterator[str]:
    yield from found.diff
    for change in found.changes:
        yield ""
        yield f"{change.file}, line {change.line} ({change.subject}): {change.evidence[0]}"
        yield from (f"  {line}" for line in change.evidence[1:])
    if found.left:
        yield from ["", "Left alone:"][not found.changes :]
    for each in found.left:
        yield f"  {f'{each.file}, line {each.line}, ' if each.file else ''}{each.what}"
        yield f"    {each.reason[0].upper()}{each.reason[1:]}"
    if not (found.changes or found.left):
        said = f"Run {run.number} of {run.spider} is {status_of(run)}, and"
        if found.pages:
            yield f"{said} no selector has broken on the {counted(found.pages, 'changed page')} that it read."
        elif run.result.verdict in ("suspect", "incomplete"):
            yield f"{said} no page that once gave values has changed, so there is nothing to prove a repair by."
        else:
            yield f"{said} no page has lost a field or its links. There is nothing to repair."


def _written(found: Repair, applied: mending.Applied) -> Iterator[str]:
    yield f"Wrote {', '.join(dict.fromkeys(change.file for change in found.changes))}"
    if applied.test:
        yield f"Saved a page of each mended step as a test; run it with: pytest {applied.test}"
    if applied.outdated:
        yield "These earlier cases no longer pass. Delete them if they show the old design:"
        yield from (f"  {path}" for path in applied.outdated)


def _next_steps(options: Options, found: Repair, run: Run, *, is_applied: bool) -> list[str]:
    def hint(command: str, *more: str) -> str:
        return options.backend.hint(command, run.spider, *more)

    lines = []
    if found.hidden:
        lines.append(f"The broken links hid {counted(found.hidden, 'page')}, whose new design has not been seen.")
    if found.changes and not is_applied:
        lines.append(f"To write this: {hint('repair', '--apply')}")
    elif is_applied and options.backend.is_stack:
        lines.append(f"The stack still runs the old file. To deploy this one: trotline deploy --stack {options.stack}")
        lines += [f"And then: {hint('reparse')}"] * found.can_reparse
    if is_applied and (found.hidden or run.result.stats.outcomes.get("unfetched")):
        lines += [f"To fetch the pages: {hint('crawl')}", f"If that run is suspect too: {hint('repair')}"]
    if found.left:
        lines.append(f"After mending the rest by hand: {hint('reparse')}")
    elif not found.changes and run.result.verdict == "suspect":
        lines.append(f"To see what is held: {hint('changes', '--held')}")
    elif not found.changes and run.result.verdict == "incomplete":
        lines.append(f"To list the problems: {hint('errors')}")
    return ["", *lines] if lines else []
