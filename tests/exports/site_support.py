"""A made-up forum for the tests of the site export. It holds no tests itself."""

import json
import re

import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.site import PNG, Reply
from trotline import Spider
from trotline.exports.site import write_site
from trotline.sites.forums.schema import Board, Category, Post, Site, Thread, User

SVG = '<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'


def post(id, html="Hello", thread_id=1, **more):
    fields = {"user_id": 1, "author": "Ann", "created": f"2020-01-01T{id // 60:02}:{id % 60:02}:00Z"} | more
    return Post(id=id, thread_id=thread_id, html=html, **fields)


def picture(name):
    return Reply(PNG + name.encode(), type="image/png")


class Club:
    """Crawls the entities that a test gives it, and reads their export."""

    def __init__(self, fleet, server, folder):
        self.fleet, self.routes, self.url, self.folder = fleet, server.routes, server.url, folder

    def basics(self, public_profiles=False, public_files=True):
        return [
            Site(id=1, url=f"{self.url}/", name="Kite Club", public_profiles=public_profiles),
            Category(id=100, name="Flying"),
            Board(id=1, name="Kites", category_id=100, public=True, public_files=public_files),
            Thread(id=1, board_id=1, title="First flight", user_id=1),
            User(id=1, name="Ann"),
        ]

    def crawl(self, *entities):
        self.routes["/"] = f"<p>{self.fleet.clock.now()}</p>"

        class Given(Spider):
            url = f"{self.url}/"

            def parse(self, page):
                yield from entities

        self.fleet.crawl(Given)

    def export(self, **options):
        return write_site(self.fleet.reader, "test", self.folder, **options)

    def publish(self, *entities, **options):
        self.crawl(*self.basics(**options), *entities)
        return self.export()

    def select(self, path, selector):
        return LexborHTMLParser((self.folder / path).read_text("utf-8")).css(selector)

    def texts(self, path, selector):
        return [" ".join(node.text().split()) for node in self.select(path, selector)]

    def values(self, path, selector, attribute):
        return [node.attributes.get(attribute) for node in self.select(path, selector)]

    def files(self):
        paths = (path for path in self.folder.rglob("*") if path.is_file())
        return {path.relative_to(self.folder).as_posix(): path.read_bytes() for path in paths}

    def mentions(self, word):
        return [name for name, content in self.files().items() if word.lower().encode() in content.lower()]

    def index(self, name):
        return json.loads(re.fullmatch(r'loaded\("[\w-]+",(.*)\);\n', self.files()[f"search/{name}.js"].decode())[1])


@pytest.fixture(name="club")
def club_fixture(fleet, serve, tmp_path):
    return Club(fleet, serve(), tmp_path / "out" / "site")
