"""The `changes` command."""

import json
from collections import Counter
from typing import Any

from trotline.authoring.entity import ADDED, IDENTITY
from trotline.cli.arguments import Options
from trotline.cli.diff import diff
from trotline.cli.output import note, say
from trotline.engine.query.messages import held_text, holds_changes, is_partly_published
from trotline.engine.query.records import Record

_SHOWN = 70


def changes(options: Options) -> int:
    reader = options.backend.reader
    runs = reader.data.current_runs.get_many(reader.select(options.spiders))
    several, suspect = len(runs) > 1, [run for _, run in sorted(runs.items()) if run.result.verdict == "suspect"]
    if options.held:
        feed = reader.held(options.spiders, options.type)
    else:
        feed = reader.changes(options.spiders, options.since, options.type)
        for run in filter(holds_changes, suspect):
            held = options.backend.hint("changes", run.spider, "--held")
            which = "some of its" if is_partly_published(run) else "its"
            note(f"Run {run.number} of {run.spider} is suspect, so {which} changes are held. To see them: {held}")
    if options.json:
        # One JSON document, written as it comes.
        print(f'{{"since": {json.dumps(feed.since)}, "cursor": {json.dumps(feed.cursor)}, "changes": [', end="")
        for number, change in enumerate(feed):
            print("," if number else "", json.dumps(change), sep="\n", end="")
        print("\n]", f', "flags": {json.dumps(feed.flags)}' if options.held else "", "}", sep="")
        return 0
    counts = Counter[str]()
    for change in feed:
        if change["change"] == "changed" and not change["fields"]:
            continue  # it is as it was, and is in the feed only for a copy that saw the state in between
        counts[change["change"]] += 1
        words = [*[f"{change['spider']}:"] * several, change["type"], *map(str, change["key"].values())]
        if IDENTITY in change["key"]:
            words.append(_own_values(change["entity"]))
        say(f"{change['change']:<8}{' '.join(words)}")
        for name, both in change["fields"].items():
            say(*(f"          {line}" for line in _field_lines(name, both["before"], both["after"])))
    for flags in feed.flags:
        say(*_flag_lines(flags, several=several))
    if counts:
        say(", ".join(f"{counts[what]:,} {what}" for what in ("new", "changed", "gone")))
    elif options.held and suspect:
        say("Accepting would change no value." if any(map(holds_changes, suspect)) else "Nothing is held.")
    else:
        say("No changes.")
    if not options.held:
        note(f"For what comes after these: {options.backend.hint('changes', *options.spiders, '--since', feed.cursor)}")
    elif not suspect:
        note("Nothing is held, since no latest run is suspect.")
    for run in suspect if options.held else ():
        if is_partly_published(run) or not holds_changes(run):
            note(f"Run {run.number} of {run.spider} is suspect. {held_text(run)}")
        purpose = "publish these, and take" if (counts or feed.flags) and holds_changes(run) else "take"
        accept = options.backend.hint("accept", run.spider, "--run", str(run.number))
        note(f"To {purpose} the run as the site's new normal: {accept}")
    return 0


def _own_values(entity: Record) -> str:
    """Return the start of an entity's values, for a type whose key is a digest and so says nothing."""
    own = {name: it for name, it in entity.items() if name not in (*ADDED, IDENTITY) and it not in (None, [])}
    text = json.dumps(own, ensure_ascii=False)
    return text[:_SHOWN] + "..." * (len(text) > _SHOWN)


def _flag_lines(flags: Record, *, several: bool) -> list[str]:
    example, count = flags["example"], flags["count"]
    field = f"{flags['spider']}: " * several + f"{flags['type']}.{flags['field']}"
    what = f"flag {field}" if flags["change"] == "flagged" else f"clear the flag on {field}"
    key = " ".join(map(str, example["key"].values()))
    raw = "" if example["raw"] in (None, "") else f" ({json.dumps(example['raw'], ensure_ascii=False)[:_SHOWN]})"
    return [
        f"Accepting would {what} in {count:,} {'entity' if count == 1 else 'entities'}: {flags['cause']}",
        f"  such as {flags['type']} {key}{raw} at {example['url']}",
    ]


def _field_lines(name: str, before: Any, after: Any) -> list[str]:
    is_long_text = isinstance(before, str) and isinstance(after, str) and max(len(before), len(after)) > _SHOWN
    if is_long_text and (lines := diff(before, after)):
        return [f"{name}:", *(f"  {line}" for line in lines)]
    return [f"{name}: {' -> '.join(_difference(before, after))}"]


def _difference(before: Any, after: Any) -> list[str]:
    """Return the old and the new value as text, or of long ones, the part where they begin to differ."""
    texts = [json.dumps(value, ensure_ascii=False) for value in (before, after)]
    differs = next((n for n, (a, b) in enumerate(zip(*texts, strict=False)) if a != b), min(map(len, texts)))
    start = max(differs - 20, 0) if max(map(len, texts)) > _SHOWN else 0
    return ["..." * bool(start) + text[start : start + _SHOWN] + "..." * (len(text) > start + _SHOWN) for text in texts]
