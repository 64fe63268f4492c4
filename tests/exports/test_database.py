import json
import sqlite3
from datetime import datetime
from decimal import Decimal

import pytest

from tests.site import PNG, Reply
from trotline import Entity, Image, Spider, field
from trotline.exports.database import write_database


class User(Entity):
    id: int = field(key=True)
    group: str | None
    pictures: list[Image]


class Post(Entity):
    id: int = field(key=True)
    user_id: int | None = field(refers_to="user")
    text: str | None


@pytest.fixture
def export(fleet, serve, tmp_path):
    """Crawls a page that gives these entities, and gives a way to query the database of all so far."""
    site, opened = serve({"/": "page", "/a.png": Reply(PNG, type="image/png")}), []

    def run(*entities):
        class Given(Spider):
            def parse(self, page):
                yield from entities

        fleet.crawl(Given, url=site.url)
        path, types = tmp_path / f"{len(opened)}.db", dict(fleet.data.types("test").items())
        write_database(fleet.reader.entities(gone=True), types, fleet.reader.open_file, path)
        opened.append(db := sqlite3.connect(path))
        return lambda sql: db.execute(sql).fetchall()

    yield run
    for db in opened:
        db.close()


def test_columns_are_typed_and_the_key_is_primary(export):
    class Order(Entity):
        shop: str = field(key=True)
        id: int = field(key=True)
        paid: bool
        price: Decimal
        at: datetime
        notes: dict[str, int]
        weight: float = 0

    query = export(Order(shop="007", id=1, paid="yes", price="1.10", at="2024-03-01T10:00Z", notes={"a": 1}))
    declared = query("SELECT type, pk FROM pragma_table_info('order')")[:7]
    assert declared == [("TEXT", 1), ("INTEGER", 2), ("INTEGER", 0), *[("TEXT", 0)] * 3, ("REAL", 0)]
    assert query('SELECT * FROM "order"')[0][:9] == (
        *("007", 1, 1, "1.10", "2024-03-01T10:00:00+00:00", '{"a":1}', 0.0, "test", "order"),
    )


def test_a_reference_is_an_indexed_foreign_key_and_is_kept_when_it_leads_nowhere(export):
    query = export(User(id=-5), Post(id=1, user_id=-5))
    assert query('SELECT "table", "from", "to" FROM pragma_foreign_key_list(\'post\')') == [("user", "user_id", "id")]
    assert "post_by_user_id" in repr(query("EXPLAIN QUERY PLAN SELECT * FROM post WHERE user_id = 1"))
    assert query("PRAGMA foreign_key_check") == []
    query = export(User(id=-5), Post(id=1, user_id=9))
    assert (query("SELECT user_id FROM post"), query("PRAGMA foreign_key_check")) == ([(9,)], [("post", 1, "user", 0)])


def test_there_is_no_foreign_key_to_a_type_that_is_absent_or_keyed_otherwise(export):
    class Vote(Entity):
        id: int = field(key=True, refers_to="poll")
        name: str = field(key=True, refers_to="user")
        earlier: int | None = field(refers_to="vote")

    assert export(User(id=1), Vote(id=1, name="a"))("SELECT * FROM pragma_foreign_key_list('vote')") == []


def test_text_is_searched_and_kept_past_a_nul(export):
    query = export(Post(id=7, text="one\0two Café"), Post(id=8, text="three"))
    assert query("SELECT rowid, text FROM post_fts WHERE post_fts MATCH 'cafe'") == [(7, "one\0two Café")]


def test_a_post_is_searched_whatever_its_fields_are_named(export):
    class Other(Entity, type="post"):
        rowid: str = field(key=True)
        rank: str
        body: str

    assert export(Other(rowid="x", rank="y", body="carp"))("SELECT body FROM post_fts('carp')") == [("carp",)]


def test_a_file_is_stored_once_and_one_that_was_not_had_keeps_its_url(export):
    query = export(User(id=1, pictures=["/a.png", "/lost.png"]), User(id=2, pictures=["/a.png"]))
    had, lost = json.loads(query("SELECT pictures FROM user")[0][0])
    assert query("SELECT * FROM _files") == [(had["sha256"], "image/png", len(PNG), PNG)]
    assert (lost["url"].endswith("/lost.png"), lost["sha256"]) == (True, None)


def test_names_that_sqlite_would_confuse_are_kept_apart(export):
    class Cased(Entity, type="Post"):
        URL: str = field(key=True)
        url: str
        url_2: str

    kinds = ("post_fts_data", "sqlite_master", "_files")
    others = [type("Other", (User,), {}, type=kind)(id=1) for kind in kinds]
    query = export(Cased(URL="a", url="b", url_2="c"), Post(id=1, text="carp"), *others)
    assert query("SELECT URL, url_3, url_2 FROM Post") == [("a", "b", "c")]
    assert query("SELECT text FROM post_2_fts('carp')") == [("carp",)]
    for table, kind in zip(("post_fts_data", "_sqlite_master", "_files_2"), kinds, strict=True):
        assert query(f"SELECT _type FROM {table}") == [(kind,)]


def test_huge_integers_keep_every_digit_and_still_join(export):
    huge = 2**63 + 1
    query = export(User(id=huge), User(id=huge + 1), User(id=1), Post(id=1, user_id=huge), Post(id=2, user_id=1))
    assert query("SELECT user.id FROM post JOIN user ON user.id = user_id ORDER BY post.id") == [(str(huge),), (1,)]
    assert query("PRAGMA foreign_key_check") == []


def test_values_from_before_a_field_changed_type_stay_as_they_were(export):
    class Before(Entity, type="user"):
        id: str = field(key=True)
        group: int

    export(Before(id="007", group=3))
    assert set(export(User(id=7, group="03"))('SELECT id, "group" FROM user')) == {("007", 3), (7, "03")}


@pytest.mark.parametrize("id", [None, 1])
def test_entities_from_before_the_key_changed_are_all_kept(export, id):
    class Before(Entity, type="user"):
        group: str = field(key=True)
        id: int | None

    export(Before(group="a", id=id))
    query = export(User(id=1, group="b"), Post(id=1, user_id=1))
    assert set(query('SELECT id, "group" FROM user')) == {(id, "a"), (1, "b")}
    assert query("PRAGMA foreign_key_check") == []
