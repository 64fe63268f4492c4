import sys
from pathlib import Path
from urllib.parse import quote

import pytest

from tests.postgres import as_exported, in_order, query
from tests.site import PNG, Reply
from trotline.delivery.postgres import Postgres


@pytest.fixture
def mirrored(shop, database):
    """Crawls, and checks that the table equals the export."""
    shop.settings = [f'deliver = "{database}"']

    def crawl(**how):
        assert "failed" not in shop.crawl(**how).err
        assert as_exported(database, "item") == in_order(shop.export())

    return crawl


def types_in(database, table="item"):
    rows = query(database, "SELECT column_name, data_type FROM information_schema.columns WHERE table_name = %s", table)
    return {row["column_name"]: row["data_type"] for row in rows if not row["column_name"].startswith("_")}


def test_each_field_has_its_type(shop, mirrored, database):
    values = {
        "day: date": ("2024-02-29", "date"),
        "at: datetime": ("2024-03-01T12:00:00Z", "timestamp with time zone"),
        "sold: bool": (True, "boolean"),
        "weight: float": (0.1, "double precision"),
        "tags: list[str]": (["a", "b"], "jsonb"),
        "sizes: dict[str, int]": ({"s": 1}, "jsonb"),
        "state: Literal['new', 'used']": ("used", "text"),
        "order: str": ("100% '\"; DROP TABLE item; --", "text"),
    }
    shop.fields += values
    for item in shop.items.values():
        item |= {field.partition(":")[0]: value for field, (value, _) in values.items()}
    mirrored()
    own = {field.partition(":")[0]: type for field, (_, type) in values.items()}
    assert types_in(database) == {"id": "bigint", "title": "text", "price": "numeric"} | own


def test_it_follows_changes_flags_volatile_fields_and_gone_and_forgotten_entities(shop, mirrored, database, cli):
    shop.stock(700)  # so that only the entities that were written are read
    shop.fields.append("views: int | None = field(volatile=True)")
    mirrored()
    mirrored()
    before = {row["id"]: row["written"] for row in query(database, "SELECT id, xmin::text AS written FROM item")}
    shop.items[1]["price"], shop.items[2]["price"], shop.items[3]["views"] = "9.5", "ask", 7
    gone = shop.items.pop(4)
    mirrored()
    after = {row["id"]: row["written"] for row in query(database, "SELECT id, xmin::text AS written FROM item")}
    assert [id for id in sorted(before) if before[id] != after.get(id)] == [1, 2, 3, 4]
    shop.items[4] = gone
    mirrored()
    cli("forget", "shop", "item", "5", "--yes")
    assert (len(rows := as_exported(database, "item")), rows) == (699, in_order(shop.export()))


def test_a_file_that_comes_later_reaches_its_row(shop, mirrored, database):
    shop.fields.append("photo: Image | None")
    shop.items[1]["photo"] = "/photo"
    mirrored()
    shop.site.routes["/photo"] = Reply(PNG, type="image/png")
    shop.cli("retry")
    assert as_exported(database, "item") == in_order(shop.export())
    assert query(database, "SELECT photo->>'type' AS type FROM item WHERE id = 1") == [{"type": "image/png"}]


def test_it_follows_added_removed_and_retyped_fields_and_leaves_the_users_own(shop, mirrored, database):
    mirrored()
    query(database, "ALTER TABLE item ADD COLUMN note text; UPDATE item SET note = 'mine'")
    shop.fields = ["id: int = field(key=True)", "title: int = field(lambda title: title[5:])", "stock: int = 3"]
    shop.crawl(code=3)
    shop.cli("accept")
    assert types_in(database) == {"id": "bigint", "title": "bigint", "stock": "bigint", "note": "text"}
    assert query(database, "SELECT DISTINCT note FROM item") == [{"note": "mine"}]
    query(database, "ALTER TABLE item DROP COLUMN note")
    mirrored()


@pytest.mark.parametrize(
    "fields",
    [
        ["id: int", "title: str = field(key=True)"],
        ["id: str = field(key=True)", "title: str"],
        ["id: int = field(key=True)", "title: str = field(key=True)"],
    ],
)
def test_it_follows_a_change_of_key(shop, mirrored, fields):
    mirrored()
    shop.fields[:2] = fields
    mirrored()
    shop.items[1]["title"] = "".join(f"{n * 7919:x}" for n in range(3000))  # too long for a B-tree
    mirrored()


def test_values_and_names_that_postgresql_cannot_take_as_they_are(shop, database):
    long = "a_" * 40
    shop.fields += ["xmin: int | None", f"{long}: str | None", "tags: list[str]", "at: datetime | None"]
    shop.crawl(f'deliver = "{database}"')
    shop.items[1] |= {"title": "a\0b \\u0000 \\\0", "xmin": 2**70, long: "x", "tags": ["\0"]}
    shop.items[1] |= {"at": "2024-01-01T23:00:00+23:00", "price": "0." + "1" * 20_000}
    shop.crawl()
    [row] = query(database, "SELECT * FROM item WHERE id = 1")
    assert (row["title"], row["tags"], row["xmin_"]) == ("a\ufffdb \\u0000 \\\ufffd", ["\ufffd"], 2**70)
    assert (row["at"].isoformat(), row["price"], "price" in row["_flags"]) == ("2024-01-01T00:00:00+00:00", None, True)
    assert [value for name, value in row.items() if name.startswith("a_a_")] == ["x"]
    assert shop.cli("deliver", "--from-start").code == 0


def test_spiders_share_a_table_and_a_column_is_text_while_they_disagree(shop, mirrored, database):
    mirrored(name="other")
    mirrored()
    shop.fields[2] = "price: float | None"
    shop.crawl()
    assert types_in(database)["price"] == "text"
    shop.crawl(name="other")
    assert (types_in(database)["price"], as_exported(database, "item")) == ("double precision", in_order(shop.export()))
    del shop.fields[2]
    shop.crawl()
    counts = query(database, "SELECT _spider, count(price) FROM item GROUP BY 1 ORDER BY 1")
    assert counts == [{"_spider": "other", "count": 10}, {"_spider": "shop", "count": 0}]


def test_what_went_is_removed_though_its_history_was_pruned_while_the_database_was_away(shop, mirrored, database, cli):
    mirrored()
    del shop.items[1]
    shop.crawl("pass")
    shop.crawl()
    cli("prune", "--older-than", "0s", "--history", "--yes")
    assert len(cli("export", "--gone").lines()) == 9
    shop.settings = [f'deliver = "{database}"']
    mirrored()


@pytest.mark.parametrize(
    "mishap",
    ["DROP TABLE item", "ALTER TABLE item DROP COLUMN title", "DELETE FROM item; UPDATE _trotline SET version = 0"],
)
def test_a_dropped_table_or_an_old_backup_is_filled_again(shop, mirrored, database, mishap, monkeypatch):
    monkeypatch.setattr(Postgres, "most_rows", 3)
    mirrored()
    query(database, mishap)
    shop.items[1]["price"] = "1"
    mirrored()


def test_a_table_of_the_users_own_is_left_alone_and_a_schema_can_be_named(shop, database):
    query(database, "CREATE TABLE item (id int); INSERT INTO item VALUES (1)")
    assert "?schema=scraped" in shop.crawl(f'deliver = "{database}"').err
    shop.crawl(f'deliver = "{database}&schema=scraped"')
    assert (len(query(database, "TABLE item")), len(query(database, "TABLE scraped.item"))) == (1, 10)


def test_a_password_may_hold_any_character(shop, database, monkeypatch):
    password = "hush@/#?%: &"
    query(database, f"CREATE USER ann PASSWORD '{password}'; GRANT ALL ON SCHEMA public TO ann")
    url = database.replace("admin@", "ann:{secret('DB_PASSWORD')}@")
    monkeypatch.setenv("DB_PASSWORD", "hush-hush")
    error = shop.crawl(f'deliver = f"{url}"').err
    assert "password authentication failed" in error and "hush" not in error
    monkeypatch.setenv("DB_PASSWORD", password)
    shop.crawl()
    assert len(query(database.replace("admin@", f"ann:{quote(password, '')}@"), "TABLE item")) == 10


def test_a_missing_library_is_named(shop, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    error = shop.crawl('deliver = "postgresql:///shop?host=/nowhere"').err
    assert "needs psycopg, which is missing. Run: pip install 'trotline[postgres]'" in error


def test_plain_dicts_with_any_keys_get_a_table(shop, database):
    shop.write(f'deliver = "{database}"')
    spider = Path("spiders/shop.py")
    spider.write_text(spider.read_text().partition("yield")[0] + "yield item")
    shop.items = {n: {"_id": n, "100 %s": "x", "": 1.5, 'a "b"': None} for n in range(3)}
    shop.cli("crawl", "shop")
    shop.items[1]['a "b"'] = "set"
    del shop.items[0]["100 %s"]
    assert "delivered" in shop.cli("crawl", "shop").err
    rows = query(database, "SELECT * FROM item ORDER BY _id_")
    assert [(row["_id_"], row["100 %s"], row['a "b"']) for row in rows] == [
        (0, None, None),
        (1, "x", "set"),
        (2, "x", None),
    ]


def test_a_type_that_came_and_went_while_the_database_was_away(shop, mirrored, database):
    mirrored()
    shop.write("pass")
    spider = Path("spiders/shop.py")
    spider.write_text(spider.read_text() + "        yield Ad(id=1)\nclass Ad(Entity):\n    id: int = field(key=True)\n")
    assert shop.cli("crawl", "shop").code == 0
    shop.write(f'deliver = "{database}"')
    shop.cli("crawl", "shop")
    shop.cli("accept")
    assert (shop.destinations()[0]["state"], query(database, "TABLE ad")) == ("up to date", [])


def test_a_trial_in_another_store_does_not_replace_the_rows_unless_it_is_asked_to(shop, mirrored, database, cli):
    mirrored()
    shop.stock(2)
    assert "deliver" not in cli("crawl", "shop", "--data", "trial", "--set", "deliver=").err
    assert "it holds shop from another store" in cli("crawl", "shop", "--data", "trial").err
    assert len(query(database, "TABLE item")) == 10
    assert (cli("deliver", "--data", "trial", "--from-start").code, len(query(database, "TABLE item"))) == (0, 2)
