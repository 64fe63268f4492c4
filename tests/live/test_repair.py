"""A spider outlives a real program's change of theme."""

import json
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.live.software import is_prepared, started

pytestmark = pytest.mark.slow

BLOG = """\
from datetime import date

from trotline import Entity, Spider, field, follow

BODY = ".entry-content"


class Post(Entity):
    url: str = field(key=True)
    title: str
    published: date
    text: str


class Blog(Spider):
    url = {url!r}

    def parse(self, page):
        for row in page.all("article.post"):
            link = row.first("h2.entry-title a")["href"]
            yield Post(url=link, published=row.attr("datetime", of="time.entry-date")[:10])
            yield follow(link, self.post)
        yield follow(page.links("a.next.page-numbers"), self.parse)

    def post(self, page):
        yield Post(url=page.url, title=page.text("h1.entry-title"), text=page.text(BODY))
"""
MANUAL = """\
from trotline import Spider, follow


class Manual(Spider):
    url = {url!r}

    def parse(self, page):
        yield follow(page.links(".md-nav--primary a.md-nav__link"), self.article)

    def article(self, page):
        body = page.first("article.md-content__inner")
        yield dict(url=page.url, title=body.first("h1").without("a").text(), text=body.texts("p"))
"""


@pytest.fixture
def start(shared, tmp_path):
    with ExitStack() as stack:

        def start(name):
            if not is_prepared(name):
                pytest.skip(f"needs `../shared/sites/{name} prepare`")
            return stack.enter_context(started(shared / "sites" / name, tmp_path))

        yield start


def trotline(site, *words, codes=(0,)):
    command = [*site._inside, sys.executable, "-m", "trotline", *words]
    done = subprocess.run(command, cwd=site.home, capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode in codes, done.stdout + done.stderr
    return done


def outlives_a_new_theme(site, name):
    def export():
        rows = map(json.loads, trotline(site, "export").stdout.splitlines())
        return sorted(rows, key=lambda row: row["url"])

    trotline(site, "crawl", name, "--delay=0")
    first = export()
    for article in site.truth["articles"]:
        assert any(row["url"] == article["url"] and article["title"] in row["title"] for row in first)

    site.do("restyle")
    assert "suspect" in trotline(site, "crawl", name, "--delay=0", codes=[3]).stdout
    assert export() == first
    asked = (site.folder / "access.log").read_text()
    hidden = json.loads(trotline(site, "repair", "--apply", "--json", codes=[0, 3]).stdout)["hidden"]
    assert (site.folder / "access.log").read_text() == asked
    if hidden and trotline(site, "crawl", name, "--delay=0", codes=[0, 3]).returncode:
        trotline(site, "repair", "--apply")
    assert export() == first
    trotline(site, "crawl", name, "--delay=0", "--full")
    assert export() == first


@pytest.mark.parametrize("software", ["wordpress", "mkdocs"])
def test_a_spider_from_an_example(start, software):
    site = start(software)
    article = site.truth["articles"][3]
    page = trotline(site, "shell", article["url"], "-c", f"""page.text("p:contains('{article["first"]}')")""")
    examples = [f"--example=title={article['title']}", f"--example=lead={page.stdout.strip()}"]
    made = trotline(site, "new", article["url"], *examples, "--json")
    outlives_a_new_theme(site, json.loads(made.stdout)["spider"])


@pytest.mark.parametrize(("software", "source"), [("wordpress", BLOG), ("mkdocs", MANUAL)], ids=["wordpress", "mkdocs"])
def test_a_hand_written_spider_for_a_listing_and_its_items(start, software, source):
    site = start(software)
    (site.home / "spiders").mkdir()
    (site.home / "spiders" / "mine.py").write_text(source.format(url=site.truth["url"]))
    outlives_a_new_theme(site, "mine")
