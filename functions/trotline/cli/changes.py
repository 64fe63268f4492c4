"""`changes`."""

import json
from argparse import Namespace
from collections import Counter
from typing import Any

from trotline.cli.output import hint, note, say
from trotline.reader import open_store

_SHOWN = 70


def changes(options: Namespace) -> int:
    reader = open_store(options.data, stack=options.stack)
    several = len(reader.select(options.spiders)) > 1
    feed = reader.changes(options.spiders, options.since, options.type)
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
    note(f"For what comes after these: {hint(options, 'changes', *options.spiders, '--since', feed.cursor)}")
    return 0


def _difference(before: Any, after: Any) -> list[str]:
    """Both values; of long ones, the part where they begin to differ."""
    texts = [json.dumps(value, ensure_ascii=False) for value in (before, after)]
    differs = next((n for n, (a, b) in enumerate(zip(*texts, strict=False)) if a != b), min(map(len, texts)))
    start = max(differs - 20, 0) if max(map(len, texts)) > _SHOWN else 0
    return ["..." * bool(start) + text[start : start + _SHOWN] + "..." * (len(text) > start + _SHOWN) for text in texts]
