"""How often `locations` is right, flags, or is wrong, on model-labelled strings.

    python benchmarks/locations.py [development | held-out] [--show]

A line of a set is `text => place; place`, and a place is `city,region,country`. A label that starts with `?` says
that the text is ambiguous or names no place, so that a flag is the proper answer.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from trotline import Odd
from trotline.transforms import Location, locations

SETS = Path(__file__).parent.parent / "tests/transforms/data"
# The labels shorten the three commonest countries.
SHORT = {"US": "United States", "UK": "United Kingdom", "AU": "Australia"}
VERDICTS = ("right", "flagged, as labelled", "flagged, though clear", "wrong")


def cases(name: str) -> Iterator[tuple[str, str]]:
    for line in (SETS / f"locations-{name}.txt").read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            text, _, label = line.partition(" => ")
            yield text.replace("\\n", "\n"), label


def verdict(result: list[Location] | Odd, label: str) -> str:
    """Right is every part of every place, in order. An ambiguous text that is not flagged is wrong."""
    if isinstance(result, Odd):
        return "flagged, as labelled" if label.startswith("?") else "flagged, though clear"
    expected = [[SHORT.get(part, part) or None for part in place.split(",")] for place in label.split("; ")]
    return "right" if expected == [[one["city"], one["region"], one["country"]] for one in result] else "wrong"


def counts(name: str) -> Counter[str]:
    return Counter(verdict(locations(text), label) for text, label in cases(name))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", nargs="?", default="held-out", choices=["development", "held-out"])
    parser.add_argument("--show", action="store_true", help="list the wrong and the needlessly flagged")
    args = parser.parse_args()
    if args.show:
        for text, label in cases(args.name):
            if (found := verdict(result := locations(text), label)) in VERDICTS[2:]:
                got = result.cause if isinstance(result, Odd) else [list(one.values())[1:] for one in result]
                print(f"{found}: {text!r} => {label}, got {got}")
    counted = counts(args.name)
    for name in VERDICTS:
        print(f"{name:24}{counted[name]:5}{counted[name] / counted.total():8.1%}")
    print(f"{'strings':24}{counted.total():5}")


if __name__ == "__main__":
    main()
