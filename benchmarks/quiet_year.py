"""What a range for `max_age` saves in a year of daily runs on a site with no stamps, and how late changes are seen.

    python benchmarks/quiet_year.py [--articles 1000] [--days 365]

The site lists its articles newest first, 20 to a page. It gains one or two a day, and loses one a fortnight. An article
of age A days is edited on a day with a chance of 0.15 / (A + 1), and no less than once in ten years. The real engine
runs on a local store, with a clock that jumps and no sockets.
"""

import argparse
import random
import statistics
import sys
import tempfile
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from measure import row, table

from tests.harness import FakeClock, Fleet
from trotline import Entity, Spider, field, follow
from trotline.engine.model.response import Response
from trotline.local.store import LocalStore
from trotline.sites import Website

URL, ON_A_PAGE, DAY = "http://news.test", 20, 86400


class Article(Entity):
    url: str = field(key=True)
    title: str


class Articles(Spider):
    def parse(self, page):
        yield follow(page.links("li a"), self.article)
        yield follow(page.links("a.next"), self.parse)

    def article(self, page):
        yield Article(url=page.url, title=page.text("title"))


class News:
    """The site, which also stands in for the HTTP client."""

    def __init__(self, articles: int) -> None:
        self._dice, self.requests = random.Random(0), 0
        self.born = {id: id - articles for id in range(articles)}
        self.edits = {id: list[int]() for id in self.born}
        """The days on which each article was edited."""

    def live_a_day(self, day: int) -> None:
        dice = self._dice
        for id, born in self.born.items():
            if dice.random() < max(0.15 / (day - born + 1), 1 / 3650):
                self.edits[id].append(day)
        for _ in range(dice.choice([1, 2])):
            self.born[id := len(self.edits)], self.edits[len(self.edits)] = day, []
        if dice.random() < 1 / 14:
            del self.born[dice.choice(list(self.born))]

    @property
    def pages(self) -> int:
        return len(self.born) + -(-len(self.born) // ON_A_PAGE)

    def send(self, job, options, on_sent) -> Response:
        on_sent()
        kind, _, number = job.url.removeprefix(URL + "/").partition("/")
        self.requests += kind in ("", "page", "article")
        if kind in ("", "page"):
            start, newest = int(number or 0) * ON_A_PAGE, list(self.born)[::-1]
            body = "".join(f'<li><a href="/article/{id}">Read</a>' for id in newest[start : start + ON_A_PAGE])
            body += f'<a class="next" href="/page/{start // ON_A_PAGE + 1}">Older</a>' * (
                start + ON_A_PAGE < len(newest)
            )
        elif kind == "article" and int(number) in self.born:
            body = f'<title>{number} version {len(self.edits[int(number)])}</title><a href="/">Home</a> Text {number}.'
        else:
            return Response(job.url, 404, {}, b"")
        return Response(job.url, 200, {"content-type": "text/html"}, body.encode())


def year(spider: type[Spider], articles: int, days: int) -> list[str]:
    news, every_page, late, seen, wrong = News(articles), 0, list[int](), dict[int, int](), 0
    with tempfile.TemporaryDirectory() as folder, closing(LocalStore(Path(folder))) as store:
        fleet = Fleet(store, FakeClock())
        fleet.add(spider, url=URL + "/", delay=0, max_age=("1d", "60d"))
        fleet.use(http=news)
        cursor, stored = "0", set[int]()
        for day in range(days + 1):
            assert fleet.do("crawl").result.verdict == "complete"
            feed = fleet.reader.changes("test", cursor)
            for change in (each for each in feed if "/article/" in each["key"]["url"]):
                id = int(change["key"]["url"].rpartition("/")[2])
                stored.discard(id) if change["change"] == "gone" else stored.add(id)
                version = int(change["entity"]["title"].split()[-1])
                late += [day - edited for edited in news.edits[id][seen.get(id, 0) : version]]
                seen[id] = version
            cursor, wrong = feed.cursor, wrong + len(stored ^ news.born.keys())
            every_page += news.pages if day else 0
            news.requests *= bool(day)  # the first crawl is no recrawl
            fleet.clock.sleep(DAY)
            news.live_a_day(day + 1)
    return [
        f"{every_page:,}",
        f"{news.requests:,}",
        f"{1 - news.requests / every_page:.0%}",
        f"{len(late):,}",
        *(f"{value:.0f}" for value in (statistics.median(late), statistics.quantiles(late, n=10)[-1], max(late))),
        str(wrong),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--articles", type=int, default=1000)
    parser.add_argument("--days", type=int, default=365)
    options = parser.parse_args()
    headings = "without a range", "requests", "saved", "edits seen", "days late, median", "90%", "most"
    table('Daily runs with max_age = ("1d", "60d")', "spider", *headings, "articles missing or left over")
    for name, spider in (("two steps", Articles), ("`Website`", Website)):
        row(name, *year(spider, options.articles, options.days))


if __name__ == "__main__":
    main()
