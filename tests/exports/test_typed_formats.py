"""Parquet, Excel, JSON, gzip and S3, each read back by another program than the one that wrote it."""

import gzip
import json
import shutil
import sys
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import boto3
import duckdb
import openpyxl
import pyarrow as pa
import pytest
from openpyxl.utils.escape import unescape

from tests.cli.conftest import cli  # noqa: F401
from tests.site import Reply
from tests.spiders import Shop, shop
from trotline import Entity, Spider, field
from trotline.authoring.shapes import Shape
from trotline.exports.arrow import Rows


@dataclass
class Offer:
    price: Decimal
    until: date | None


class Item(Entity):
    id: int = field(key=True)
    text: str | None
    price: Decimal | None
    stock: int | None
    weight: float | None
    new: bool | None
    day: date | None
    at: datetime | None
    tags: list[str]
    offers: list[Offer]
    sizes: dict[str, int] | None


class Maker(Entity):
    name: str = field(key=True)


class Items(Spider):
    def parse(self, page):
        for each in page.json():
            yield Item(**each) if "id" in each else Maker(**each)


FULL = {
    **{"id": 1, "text": "café", "price": "19.90", "stock": 2**53 + 1, "weight": 0.5, "new": False},
    **{"day": "2024-02-29", "at": "2024-03-01T10:00:00+02:00", "tags": ["a", "b"], "sizes": {"M": 3}},
    "offers": [{"price": "0.10", "until": "2025-01-01"}],
}


@pytest.fixture
def store_of(cli, fleet, serve):  # noqa: F811
    """Crawls some items into ./data, and gives the export command."""
    site = serve()

    def crawl(*items):
        site.routes["/"] = Reply(json.dumps(items), type="application/json")
        assert fleet.crawl(Items, "items", url=site.url).result.verdict == "complete"
        return lambda *arguments: cli("export", "--data", "data", *arguments)

    return crawl


def sql(query):
    return duckdb.connect().execute(query).fetchall()


def cells(sheet):
    head, *rows = sheet.iter_rows()
    return [{title.value: cell for title, cell in zip(head, row, strict=True)} for row in rows]


def test_duckdb_reads_parquet_with_the_declared_types_and_exact_sums(store_of):
    export = store_of(FULL, {"id": 2, "price": "0.105"}, {"id": 3, "price": "1e3"})
    assert export("-o", "items.parquet").code == 0
    assert {name: kind for name, kind, *_ in sql("DESCRIBE 'items.parquet'")} == {
        **{"id": "BIGINT", "text": "VARCHAR", "price": "DECIMAL(18,3)", "stock": "BIGINT", "weight": "DOUBLE"},
        **{"new": "BOOLEAN", "day": "DATE", "tags": "VARCHAR[]", "sizes": "MAP(VARCHAR, BIGINT)"},
        "offers": 'STRUCT(price DECIMAL(18,2), "until" DATE)[]',
        **dict.fromkeys(["_spider", "_type", "_url", "_flags"], "VARCHAR"),
        **dict.fromkeys(["at", "_first_seen", "_changed", "_gone"], "TIMESTAMP WITH TIME ZONE"),
    }
    assert sql("SELECT sum(price), max(stock), count(stock) FROM 'items.parquet'") == [
        (Decimal("1020.005"), 2**53 + 1, 1)
    ]
    assert sql("""SELECT epoch("at"), offers, sizes['M'], new FROM 'items.parquet' WHERE id = 1""") == [
        (
            datetime(2024, 3, 1, 8, tzinfo=UTC).timestamp(),
            [{"price": Decimal("0.1"), "until": date(2025, 1, 1)}],
            3,
            False,
        )
    ]


def test_parquet_holds_one_type_and_an_empty_one_keeps_its_columns(store_of):
    export = store_of(FULL, {"name": "Acme"})
    assert "choose one with --type: item, maker" in export("-o", "all.parquet").err
    assert export("-o", "none.parquet", "--type", "item", "--since", "items:1").code == 0
    assert sql("SELECT typeof(sum(price)), typeof(max(day)), count(*) FROM 'none.parquet'") == [
        ("DECIMAL(38,0)", "DATE", 0)
    ]


@pytest.mark.parametrize(
    ("kind", "values", "arrow", "back"),
    [
        ("int", [1, -(2**70)], pa.decimal128(38, 0), None),
        ("int", [1, 10**40], pa.string(), ["1", str(10**40)]),
        ("int", [1, "seven"], pa.string(), ["1", "seven"]),
        ("float", [1, None], pa.float64(), None),
        ("Decimal", ["1E-30", "-0", "12345678"], pa.decimal128(38, 30), [Decimal("1E-30"), 0, 12345678]),
        ("Decimal", ["1E-30", "123456789"], pa.string(), None),
        ("Decimal", ["1.5", "007"], pa.string(), None),
        ("date", ["2024-01-01", "20240101"], pa.string(), None),
        ("datetime", ["0001-01-01T00:00:00+05:00"], pa.string(), None),
        ("any", [1, 2.5], pa.float64(), None),
        ("any", [2**53 + 1, 2.5], pa.string(), ["9007199254740993", "2.5"]),
        ("any", [True, 1], pa.string(), ["true", "1"]),
        ("any", ["007", None], pa.string(), None),
        ("any", [None], pa.string(), None),
        ("any", [[], [1, None]], pa.list_(pa.int64()), None),
        ("any", [{"a": 1}, {}], pa.struct({"a": pa.int64()}), [{"a": 1}, {"a": None}]),
        ("any", [{}], pa.string(), ["{}"]),
        ("any", [{"a": 1, "A": 2}], pa.string(), ['{"a":1,"A":2}']),
        ("any", [{str(n): n} for n in range(101)], pa.string(), [f'{{"{n}":{n}}}' for n in range(101)]),
    ],
)
def test_a_column_takes_the_type_that_holds_all_its_values(kind, values, arrow, back):
    rows = Rows([{"x": each} for each in values], {"x": Shape(kind)}, lambda _: None)
    assert rows.schema.field("x").type == arrow
    assert [row["x"] for batch in rows for row in batch.to_pylist()] == (back or values)


def test_a_value_or_a_column_that_first_comes_in_a_late_batch_counts():
    records = [{"x": "1", "y": 1, "pad": "." * 2**19}] * 5 + [{"x": "0.001", "y": "a", "late": 7}]
    rows = Rows(records, {"x": Shape("Decimal")}, (notes := []).append)
    table = pa.Table.from_batches(rows)
    assert table["x"].num_chunks > 1
    assert table.drop_columns("pad").to_pylist()[-2:] == [
        {"x": 1, "y": "1", "late": None},
        {"x": Decimal("0.001"), "y": "a", "late": 7},
    ]
    assert notes == ["y is text, since no other type holds all of its values exactly."]


def test_a_workbook_has_a_sheet_for_each_type_with_typed_cells(store_of):
    assert store_of(FULL, {"name": "Acme"})("-o", "all.xlsx").code == 0
    book = openpyxl.load_workbook("all.xlsx")
    assert book.sheetnames == ["item", "maker"]
    [row] = cells(book["item"])
    assert [row[name].value for name in ("id", "price", "stock", "new", "day", "at", "tags")] == [
        *(1, 19.9, "9007199254740993", False, datetime(2024, 2, 29), datetime(2024, 3, 1, 8), '["a","b"]')
    ]


def test_scraped_text_stays_text_in_a_workbook(store_of):
    texts = ["=1+1", "{=A1}", "+1", "@x", "007", "1e5", "https://example.com/", "a\x01\r\nb", "_x0041_", " a ", "'a"]
    texts += ["<r><t>a</t></r></is></c><c><f>1+1</f><is><r></r>", "<r>&</r>", "a\uffff"]
    store_of(*({"id": id, "text": text} for id, text in enumerate(texts)))("-o", "out.xlsx")
    found = [row["text"] for row in cells(openpyxl.load_workbook("out.xlsx")["item"])]
    assert [unescape(cell.value) for cell in found] == texts
    assert {(cell.data_type, cell.hyperlink) for cell in found} == {("s", None)}


def test_what_excel_cannot_hold_is_text_or_goes_on(store_of, monkeypatch):
    monkeypatch.setattr("trotline.exports.workbook.MOST_ROWS", 2)
    long = "ab" + "😀" * 40_000
    odd = {"id": 10**15, "price": "0.1234567890123456", "day": "1850-01-01", "at": "2024-01-01T00:00:00.000001Z"}
    result = store_of({"id": 1, "text": long}, {"id": 2}, odd)("-o", "out.xlsx")
    book = openpyxl.load_workbook("out.xlsx")
    (first, _), [last] = cells(book["item"]), cells(book["item (2)"])
    pieces = [first[name].value for name in ("text", "text (2)", "text (3)")]
    assert ("".join(pieces), max(len(each.encode("utf-16-le")) // 2 for each in pieces)) == (long, 32_766)
    assert [last[name].value for name in odd] == [
        *(str(10**15), odd["price"], odd["day"], "2024-01-01T00:00:00.000001+00:00")
    ]
    assert "goes on in the column text (2)" in result.err
    assert "goes on in the sheet item (2)" in result.err


def test_json_and_gzip_hold_what_the_plain_formats_do(store_of):
    export = store_of(FULL, {"id": 2})
    assert export("--format", "json").json() == export().lines()
    assert export("--format", "json", "--since", "items:1").json() == []
    for format in ("jsonl", "json", "csv"):
        assert export("-o", f"out.{format}.GZ").code == 0
        assert gzip.decompress(Path(f"out.{format}.GZ").read_bytes()).decode() == export("--format", format).out


READERS = {
    "out.parquet": lambda: sql("SELECT id, text, _gone IS NOT NULL, _history FROM 'out.parquet'"),
    "out.xlsx": lambda: [
        (row["id"].value, row["text"].value, bool(row["_gone"].value), row["_history"].value)
        for row in cells(openpyxl.load_workbook("out.xlsx").active)
    ],
    "out.json": lambda: [
        (row["id"], row["text"], bool(row["_gone"]), json.dumps(row["_history"]))
        for row in json.loads(Path("out.json").read_text())
    ],
}


@pytest.mark.parametrize("name", READERS)
def test_gone_history_and_as_of_work_in_each_format(store_of, name):
    store_of({"id": 1, "text": "old"}, {"id": 2, "text": "b"}, {"id": 3, "text": "c"})
    export = store_of({"id": 1, "text": "new"}, {"id": 2, "text": "b"})
    export("-o", name, "--gone", "--history")
    rows = READERS[name]()
    assert [row[:3] for row in rows] == [(1, "new", False), (2, "b", False), (3, "c", True)]
    assert [each["value"] for each in json.loads(rows[0][3])] == ["old"]
    export("-o", name, "--as-of", "1", "--history")
    assert [row[:3] for row in READERS[name]()] == [(1, "old", False), (2, "b", False), (3, "c", False)]


@pytest.mark.parametrize("name", ["out.parquet", "out.xlsx", "out.json", "out.csv.gz"])
def test_a_failure_leaves_the_last_good_export(store_of, name, monkeypatch):
    export = store_of(FULL)
    export("-o", name)
    before, listed = Path(name).read_bytes(), set(Path().iterdir())

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("trotline.engine.reader.record_of", interrupt)
    assert export("-o", name).code == 130
    assert (Path(name).read_bytes(), set(Path().iterdir())) == (before, listed)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("format", ["parquet", "xlsx", "json"])
def test_a_full_disk_is_explained(store_of, format):
    result = store_of(FULL)("-o", "/dev/full", "--format", format)
    assert (result.code, result.err) == (2, "trotline: /dev/full cannot be written: No space left on device\n")


@pytest.mark.parametrize(("name", "library"), [("out.parquet", "pyarrow"), ("out.xlsx", "xlsxwriter")])
def test_a_missing_library_is_named(store_of, monkeypatch, name, library):
    monkeypatch.setitem(sys.modules, library, None)
    result = store_of(FULL)("-o", name)
    assert (result.code, result.err.endswith(f"Run: pip install {library}\n"), Path(name).exists()) == (2, True, False)


@pytest.fixture
def bucket(moto):
    s3 = boto3.client("s3")
    s3.create_bucket(Bucket="mine")
    return lambda: {
        each["Key"]: s3.get_object(Bucket="mine", Key=each["Key"])["Body"].read()
        for each in s3.list_objects_v2(Bucket="mine").get("Contents", [])
    }


def test_an_export_goes_to_s3(store_of, bucket):
    export = store_of(FULL)
    for name in ("a b.parquet", "out.csv.gz"):
        assert export("-o", f"s3://mine/daily/{name}", "--json").json()["path"] == f"s3://mine/daily/{name}"
        export("-o", name)
        assert bucket()[f"daily/{name}"] == Path(name).read_bytes()
    assert export("-o", "s3://mine/out.db").err == "Wrote 1 entity to s3://mine/out.db\n"
    before = bucket()
    for arguments, message in [
        (["s3://mine/out.db", "--type", "x"], "no entities of type x"),
        (["s3://other/out.db"], "there is no bucket named other"),
        (["s3://a b/out.db"], "a b is not a bucket's name"),
        (["s3://mine/daily/"], "names no file"),
        (["s3://mine/site", "--format", "site"], "is a folder"),
    ]:
        assert message in export("-o", *arguments).err
    assert bucket() == before


def test_an_object_that_may_hold_a_lost_file_is_not_replaced(cli, fleet, serve, bucket):  # noqa: F811
    fleet.crawl(Shop, "shop", url=serve(shop(books=2)).url + "/books")
    cli("export", "--data", "data", "-o", "s3://mine/out.db")
    before = bucket()
    shutil.rmtree("data/files")
    result = cli("export", "--data", "data", "-o", "s3://mine/out.db")
    assert (result.code, "s3://mine/out.db was left as it is" in result.err, bucket()) == (1, True, before)
    assert [cli("export", "--data", "data", "-o", "s3://mine/new.db").code for _ in range(2)] == [3, 3]
