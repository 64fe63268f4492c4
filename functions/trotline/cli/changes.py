"""`changes`."""

import json
from collections import Counter
from typing import Any

from trotline.cli.arguments import Options
from trotline.cli.output import note, say

_SHOWN = 70


def changes(options: Options) -> int:
    reader = options.backend.reader
    runs = reader.data.agenda.get_many(reader.select(options.spiders))
    several, suspect = len(runs) > 1, [run for _, run in sorted(runs.items()) if run.result.verdict == "suspect"]
    if options.held:
        feed = reader.held(options.spiders, options.type)
    else:
        feed = reader.changes(options.spiders, options.since, options.type)
        for run in (run for run in suspect if run.edition > 1):
            held = options.backend.hint("changes", run.spider, "--held")
            note(f"Run {run.number} of {run.spider} is suspect, so its changes are held. To see them: {held}")
    if options.json:
        # One JSON document, written as it comes.
        print(f'{{"since": {json.dumps(feed.since)}, "cursor": {json.dumps(feed.cursor)}, "changes": [', end="")
        for number, change in enumerate(feed):
            print("," if number else "", json.dumps(change), sep="\n", end="")
        print("\n]}")
        return 0
    counts = Counter[str]()
    for change in feed:
        counts[change["change"]] += 1
        words = [*[f"{change['spider']}:"] * several, change["type"], *map(str, change["key"].values())]
        say(f"{change['change']:<8}{' '.join(words)}")
        for name, both in change["fields"].items():
            say(f"          {name}: {' -> '.join(_difference(both['before'], both['after']))}")
    say(", ".join(f"{counts[what]:,} {what}" for what in ("new", "changed", "gone")) if counts else "No changes.")
    if not options.held:
        note(f"For what comes after these: {options.backend.hint('changes', *options.spiders, '--since', feed.cursor)}")
    elif not suspect:
        note("Nothing is held, since no latest run is suspect.")
    for run in suspect if options.held else ():
        note(f"To publish these: {options.backend.hint('accept', run.spider, '--run', str(run.number))}")
    return 0


def _difference(before: Any, after: Any) -> list[str]:
    """Both values; of long ones, the part where they begin to differ."""
    texts = [json.dumps(value, ensure_ascii=False) for value in (before, after)]
    differs = next((n for n, (a, b) in enumerate(zip(*texts, strict=False)) if a != b), min(map(len, texts)))
    start = max(differs - 20, 0) if max(map(len, texts)) > _SHOWN else 0
    return ["..." * bool(start) + text[start : start + _SHOWN] + "..." * (len(text) > start + _SHOWN) for text in texts]
