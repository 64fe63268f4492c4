"""False and missed alarms of the health check, on seeded simulated histories.

    python benchmarks/alarms.py [--histories 200]

A site has about SIZE entities. Before each of 30 runs each entity leaves with a chance of 0, 2, 10 or 25 in 100 (one
for the history), as many arrive on average, and the site drifts towards being half or twice its size. Entities have
a required field, and optional ones that 100, 80 and 30 in 100 have. In one run of three their values also change, in
one of the healthy ways of `changing_values.py`. An alarm on such a run is false, and is accepted.
After each history, each kind of breakage is applied to one more run, wherever it changes anything. A slow decline
takes a tenth more in each of 16 runs, which leaves under a fifth, and is missed if none of them is suspect.
Each history also has a blog of SIZE whole pages, which changes once in a healthy way and once in each broken way.
"""

import argparse
import math
import random
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks import changing_values
from trotline.engine.health import checks
from trotline.engine.model.stats import Profile, Yield

SIZES = (1, 3, 10, 30, 100, 1000)
RUNS = 30
FIELDS = {"title": 1.0, "always": 1.0, "usual": 0.8, "rare": 0.3}
Site = list[frozenset[str]]


def without(name: str, share: float = 1) -> Callable[[Site], Site]:
    return lambda site: [each - {name} if n < share * len(site) else each for n, each in enumerate(site)]


BREAKAGES: dict[str, Callable[[Site], Site]] = {
    "no entities": lambda site: [],
    "only a fifth of them": lambda site: site[: len(site) // 5],
    "only half of them": lambda site: site[: len(site) // 2],
    "a required field lost": without("title"),
    "an optional field (100%) lost": without("always"),
    "the same, on half the pages": without("always", 0.5),
    "an optional field (80%) lost": without("usual"),
    "an optional field (30%) lost": without("rare"),
}
DECLINES: dict[str, Callable[[Site, float], Site]] = {
    "a slow decline of the entities": lambda site, left: site[: math.ceil(left * len(site))],
    "a slow decline of a field (80%)": lambda site, left: without("usual", 1 - left)(site),
}


def profile(site: Site, run: int) -> Profile:
    total = Yield(len(site), dict(Counter(name for entity in site for name in entity)))
    return Profile(run, True, {"thing": total, "thing/parse": total} if site else {}, len(site) + 1)


def alarms(now: Profile, healthy: list[Profile]) -> bool:
    return bool(checks.findings(now, healthy, {"thing.title"}))


def notices_decline(site: Site, decline: Callable[[Site, float], Site], healthy: list[Profile]) -> bool:
    for step in range(1, 17):
        now = profile(decline(site, 0.9**step), RUNS + step)
        if alarms(now, healthy):
            return True
        healthy = checks.remembering(healthy, now)
    return False


def measure(size: int, histories: int) -> dict[str, float]:
    """The share of healthy runs that alarm, under "false", and of each breakage that does not."""
    wrong, tried = Counter[str](), Counter[str]()
    for seed in range(histories):
        dice = random.Random(f"{size}/{seed}")
        values = random.Random(f"{size}/{seed}/values")
        churn, goal = dice.choice((0, 0.02, 0.1, 0.25)), size * dice.choice((0.5, 1, 2))

        def arrivals(count: int, dice: random.Random = dice) -> Site:
            return [frozenset(name for name, chance in FIELDS.items() if dice.random() < chance) for _ in range(count)]

        site = arrivals(size)
        healthy = [profile(site, 0)]
        for run in range(1, RUNS + 1):
            coming = sum(dice.random() < churn * goal / (4 * size) for _ in range(4 * size))
            site = [entity for entity in site if dice.random() >= churn] + arrivals(coming)
            now = profile(site, run)
            tried["false"] += 1
            change = values.choice([*changing_values.HEALTHY.values()]) if site and run % 3 == 0 else None
            if alarms(now, healthy) or (change and changing_values.alarms(values, len(site), change)):
                wrong["false"] += 1
                healthy = []
            healthy = checks.remembering(healthy, now)
        for name, damage in BREAKAGES.items():
            if damage(site) != site:
                tried[name] += 1
                wrong[name] += not alarms(profile(damage(site), RUNS + 1), healthy)
        for name, decline in DECLINES.items():
            if decline(site, 0.9**16) != site:
                tried[name] += 1
                wrong[name] += not notices_decline(site, decline, healthy)
        for name, breakage in changing_values.BREAKAGES.items():
            if breakage[0] * size >= 1:
                tried[name] += 1
                wrong[name] += not changing_values.alarms(values, size, breakage)
        tried["blog"] += 1
        change = values.choice([*changing_values.HEALTHY_ON_A_BLOG.values()])
        wrong["blog"] += changing_values.alarms_on_a_blog(values, size, change)
        for name, breakage in changing_values.BREAKAGES_ON_A_BLOG.items():
            if breakage[0] * size >= 1:
                tried[name] += 1
                wrong[name] += not changing_values.alarms_on_a_blog(values, size, breakage)
    return {name: wrong[name] / count for name, count in tried.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--histories", type=int, default=200)
    results = [measure(size, parser.parse_args().histories) for size in SIZES]
    print("| entities on the site |", " | ".join(f"{size:,}" for size in SIZES), "|")
    print("|---" * (len(SIZES) + 1) + "|")
    print("| false alarms, of healthy runs |", " | ".join(f"{each['false']:.2%}" for each in results), "|")
    print("| false alarms, of healthy changes to a blog |", " | ".join(f"{each['blog']:.1%}" for each in results), "|")
    for name in (*BREAKAGES, *DECLINES, *changing_values.BREAKAGES, *changing_values.BREAKAGES_ON_A_BLOG):
        print(f"| missed: {name} |", " | ".join(f"{each[name]:.0%}" if name in each else "" for each in results), "|")


if __name__ == "__main__":
    main()
