"""Check random histories of a site against the site's own data: python -m tests.histories"""

import argparse
import os
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.histories import history, web
from tests.simulation.pool import processes


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.histories", description=__doc__.partition(":")[0])
    parser.add_argument("--seeds", type=int, default=10_000, help="how many (10,000)")
    parser.add_argument("--first", type=int, default=0, help="the first seed (0)")
    parser.add_argument("--cores", type=int, default=os.cpu_count(), help="how many to use (all)")
    parser.add_argument("--replay", type=int, metavar="SEED", help="print each run and edit of one seed")
    parser.add_argument("--web", action="store_true", help="use any graph of stamped pages, and not the shop")
    options = parser.parse_args()
    try_seed = web.try_seed if options.web else history.try_seed
    seeds, seen, failed = range(options.first, options.first + options.seeds), Counter(), 0
    with TemporaryDirectory() as scratch, processes(options.cores, Path(scratch)) as pool:
        if options.replay is not None:
            broken, _ = pool.submit(try_seed, options.replay, print).result()
            print(broken or "every promise held")
            return bool(broken)
        for seed, (broken, counts) in zip(seeds, pool.map(try_seed, seeds, chunksize=10), strict=True):
            seen += counts
            if broken:
                failed += 1
                print(f"seed {seed}: {broken[:500]}", flush=True)
    for what, count in sorted(seen.items()):
        print(f"{count:>9,}  {what}")
    print(f"{failed:,} of {len(seeds):,} histories broke a promise.")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
