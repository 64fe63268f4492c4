"""Years of daily runs on a churning site: whether the time of a run and the size of the store stay flat.

The site is a job board whose postings come and go. Every page has a token, some postings are edited, and some have a
picture or a dead link. The engine and the local store are the real ones, on a clock that jumps from day to day.
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import server
from measure import row, table

from trotline import Entity, Image, Page, Request, Results, Spider, field, follow
from trotline.engine.operations import control, pruning
from trotline.local.store import LocalStore

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.harness import FakeClock, Fleet

DAY, HALF_YEAR, PER_PAGE = 86400, 182, 25
PNG = bytes.fromhex("89504e470d0a1a0a0000000d4948445200000001000000010806000000")


class Posting(Entity):
    id: int = field(key=True)
    title: str
    text: str | None
    picture: Image | None


class Board(Spider):
    delay = 0

    def parse(self, page: Page) -> Results:
        for item in page.all("li"):
            yield Posting(id=item["id"], title=item.text("a"))
            yield follow(Request(item.links("a")[0], stamp=item["data-edited"]), self.posting, id=item["id"])
        yield follow(page.links("a[rel=next]"), self.parse)

    def posting(self, page: Page, id: str) -> Results:
        yield Posting(id=id, text=page.text("p"), picture=page.attr("src", of="img"))
        yield follow(page.links("a.more"), self.parse)


@dataclass
class Site:
    """Each day the oldest `churn` postings go and as many come. A posting is edited every 20 days."""

    postings: int
    churn: int
    day: int = 0

    def __post_init__(self) -> None:
        chance = random.Random(0)
        self._words = ["".join(chance.choices("etaoinshrdlucmfw", k=chance.randint(2, 9))) for _ in range(3000)]

    def answer(self, path: str) -> bytes | None:
        kind, _, number = path.strip("/").partition("/")
        ids, id = range(self.day * self.churn, self.day * self.churn + self.postings), int(number or 0)
        if kind == "picture" and id in ids:
            return PNG + random.Random(id).randbytes(3000)
        if kind in ("", "list"):
            body = "".join(
                f'<li id={each} data-edited={self._edition(each)}><a href="/job/{each}/">Job {each}</a>'
                for each in ids[id : id + PER_PAGE]
            )
            body += f'<a rel=next href="/list/{id + PER_PAGE}/">next</a>' * (id + PER_PAGE < self.postings)
        elif kind == "job" and id in ids:
            body = f"<p>{self._prose(id, 200)} {self._prose(self._edition(id), 30)}</p>"
            body += f'<img src="/picture/{id}">' * (id % 4 == 0) + f'<a class=more href="/old/{id}">' * (id % 25 == 0)
        else:
            return None
        return f"<html>{body}<footer>{self._prose(-1, 300)}<input value={random.randbytes(16).hex()}>".encode()

    def _edition(self, id: int) -> int:
        return (self.day + id) // 20

    def _prose(self, seed: int, words: int) -> str:
        return " ".join(random.Random(seed).choices(self._words, k=words))


def size_of(folder: Path, pattern: str) -> int:
    return sum(path.stat().st_size for path in folder.glob(pattern) if path.is_file())


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--years", type=float, default=3)
    parser.add_argument("--postings", type=int, default=100, help="how many the site has at a time (default 100)")
    parser.add_argument("--churn", type=int, default=3, help="how many come and go each day (default 3)")
    parser.add_argument("--prune-after", default="60d", help="an age, or `never` (default 60d)")
    parser.add_argument("--keep-history", action="store_true", help="prune no earlier values and no gone entities")
    options = parser.parse_args(arguments)
    site, settings = Site(options.postings, options.churn), dict[str, object]()
    if options.prune_after != "never":
        settings = {"prune_after": options.prune_after, "prune_history": not options.keep_history}
    parts = {"database": "trotline.db", "archive": "archive/**/*", "claims": "claims/**/*", "files": "files/**/*"}
    table(
        "Daily runs, as means of each half year",
        *("year", "CPU ms a run", "of pruning, ms a run", "store, kB", *(f"{part}, kB" for part in parts)),
    )
    with tempfile.TemporaryDirectory() as name, server.serving(site.answer) as [host]:
        folder, clock, days = Path(name), FakeClock(), list[list[float]]()
        with closing(LocalStore(folder)) as store:
            fleet = Fleet(store, clock)
            fleet.add(Board, url=f"{host.origin}/", **settings)
            for site.day in range(int(options.years * 2) * HALF_YEAR):
                began = time.process_time()
                control.crawl(fleet.engine, "test")
                run = fleet.drain()["test"]
                crawled = time.process_time()
                pruning.when_due(fleet.engine, run, fleet.engine.context(run).settings)
                times = [1000 * (crawled - began), 1000 * (time.process_time() - crawled)]
                if run.result.verdict != "complete" or run.result.stats.entities["posting"].stored != site.postings:
                    sys.exit(f"run {run.number} is {run.result.verdict}: {run.result.findings or run.result.stats}")
                sizes = [size_of(folder, pattern) / 1000 for pattern in parts.values()]
                days.append([*times, sum(sizes), *sizes])
                if len(days) == HALF_YEAR:
                    means = (f"{statistics.mean(column):,.0f}" for column in zip(*days, strict=True))
                    row((site.day + 1) / HALF_YEAR / 2, *means)
                    days.clear()
                clock.sleep(DAY)


if __name__ == "__main__":
    main()
