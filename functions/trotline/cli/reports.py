"""The `status` and `errors` commands."""

from collections import defaultdict

from trotline.cli.arguments import Options
from trotline.cli.output import say, say_json
from trotline.cli.overrun import overruns
from trotline.cli.summary import lines_about, stored_text
from trotline.engine.model.pages import FAULTS
from trotline.engine.operations import delivery_status, inventory
from trotline.engine.query.messages import outcome_text
from trotline.engine.query.records import Record
from trotline.engine.query.summary import status_of, summary_of


def status(options: Options) -> int:
    reader = options.backend.reader
    current_runs = dict(reader.data.current_runs.items())
    runs = (
        [current_runs.get(options.spider) or reader.run(options.spider)]
        if options.spider
        else list(current_runs.values())
    )
    states, stored = [status_of(run) for run in runs], [inventory.stored(reader.data, run) for run in runs]
    for position, run in enumerate(runs):
        if states[position] == "running" and options.backend.is_interrupted(run.spider):
            states[position] = "interrupted"
    rows = list(zip(runs, states, stored, overruns(options.backend, runs), strict=True))
    if options.json:
        say_json(
            [
                summary_of(reader.data, run)
                | {"state": state, "stored": own, "overrun": overrun}
                | {"destinations": delivery_status.destinations_of(reader.data, run)}
                for run, state, own, overrun in rows
            ]
        )
    elif not runs:
        say("No spiders yet.")
    else:
        for run, state, own, overrun in rows:
            say(*lines_about(reader, run, state))
            if run.unfinished:
                say(f"  Unless it is still under way, run that `trotline {run.unfinished}` again.")
            elif run.number:
                say(f"  stores {stored_text(own)}")
            if overrun:
                say(f"  {overrun['text']}")
            say(
                *(f"  {delivery_status.line_about(each)}" for each in delivery_status.destinations_of(reader.data, run))
            )
    return 0


def errors(options: Options) -> int:
    reader = options.backend.reader
    found = list(reader.errors(options.spider))
    if options.json:
        say_json(found)
        return 0
    groups: dict[tuple[bool, str, str], list[Record]] = defaultdict(list)
    for page in found:
        groups[page["outcome"] not in FAULTS, page["outcome"], page["cause"]].append(page)
    for (_, _, cause), pages in sorted(groups.items()):
        say(f"{outcome_text(pages[0]['outcome'], len(pages))}: {cause}")
        for page in sorted(pages, key=lambda page: page["url"]):
            notes = [f"{page['tries']} tries"] if page["tries"] > 1 else []
            if page["found_on"]:
                notes.append(f"found on {page['found_on']}")
            say(f"  {page['url']}" + (f" ({', '.join(notes)})" if notes else ""))
    if not found:
        say(f"No errors in the latest run of {reader.choose(options.spider)}.")
    return 0
