import csv
import errno
import gzip
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import ANY

import pytest

from tests.site import PNG
from tests.spiders import Seen, Shop, shop
from trotline.authoring.errors import TrotlineError
from trotline.reader import open_store


@pytest.fixture
def export(cli, fleet, serve):
    """Exports from a store in ./data that holds the spider `shop`."""
    routes = shop(books=2)
    routes["/books"] = routes["/books"].replace("Book 1", "=café()")
    routes["/book/2"] = '<p class="date">soon'
    fleet.crawl(Shop, "shop", url=serve(routes).url + "/books")
    return lambda *arguments: cli("export", "--data", "data", *arguments)


def test_json_lines_hold_the_fields_and_what_trotline_adds(export):
    first, second = export().lines()
    assert (first["id"], first["title"], first["_spider"], first["_flags"]) == (1, "=café()", "shop", {})
    assert first["_first_seen"].endswith("+00:00")
    assert (second["published"], second["_flags"]["published"]["raw"]) == (None, "soon")


def test_python_reads_the_same_entities_and_their_files(export):
    reader = open_store("data")
    books = list(reader.entities("shop", "book"))
    assert books == export().lines()
    assert reader.file(books[0]["cover"]["sha256"]) == PNG + b"1"
    with pytest.raises(TrotlineError, match="no entities of type boks; it has book"):
        reader.entities(type="boks")


def test_the_outputs_extension_chooses_csv(export):
    assert export("-o", "Books.CSV", "--json").json() == {"spider": "shop", "entities": 2, "path": "Books.CSV"}
    text = Path("Books.CSV").read_bytes().decode()
    assert text == export("--format", "csv", "-o", "-").out
    assert text.startswith("id,title,published,cover,_spider,")
    assert [row["title"] for row in csv.DictReader(text.splitlines())] == ["'=café()", "Book 2"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["other"], "there is no spider named other; this store has shop"),
        (["--type", "post", "-o", "out.csv"], "no entities of type post"),
        (["-o", "out.xls"], ".xls is not a format"),
        (["-o", "out.xlsx.gz"], ".xlsx.gz is not a format"),
        (["-o", "out.gz", "--format", "sqlite"], "the format sqlite is not gzipped"),
        (["-o", "gs://bucket/out.csv"], "-o takes a path, or s3://BUCKET/KEY"),
        (["-o", "nowhere/out.csv"], "cannot be written: No such file"),
        (["-o", "data"], "data cannot be written"),
        (["-o", "nowhere/out.db"], "cannot be written: No such file"),
        (["-o", "data/trotline.db"], "is the store itself"),
        (["-o", "out.warc", "--type", "book"], "--type does not go with the format warc"),
        (["-o", "out.db", "--private"], "--private does not go with the format sqlite; it is for site"),
        (["--format", "site", "-o", "out", "--since", "0"], "--since does not go with the format site"),
        (["--format", "site"], "name one with -o FOLDER"),
    ],
)
def test_a_mistake_is_explained_and_writes_nothing(export, tmp_path, arguments, message):
    result = export(*arguments)
    assert (result.code, result.out, [path.name for path in tmp_path.iterdir()]) == (2, "", ["data"])
    assert message in result.err


def test_the_user_must_choose_among_spiders_and_for_csv_among_types(export, fleet, serve):
    class Both(Shop):
        def book(self, page, id):
            yield Seen(path=id)

    fleet.crawl(Both, "both", url=serve(shop(books=1)).url + "/books")
    assert {each["_spider"] for each in export().lines()} == {"both", "shop"}
    assert [each["_type"] for each in export("both").lines()] == ["book", "seen"]
    assert "choose one with --type: book, seen" in export("both", "--format", "csv").err
    assert export("both", "--format", "csv", "--type", "seen").out.startswith("path,text,images,")


def test_an_export_that_fails_halfway_leaves_the_last_one(export, monkeypatch, tmp_path):
    def fill_the_disk(records, out):
        out.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("out.jsonl").write_text("last")
    monkeypatch.setattr("trotline.exports.lines.write_jsonl", fill_the_disk)
    assert "out.jsonl cannot be written: No space" in export("-o", "out.jsonl").err
    assert {path.name: path.read_text() for path in tmp_path.glob("*out*")} == {"out.jsonl": "last"}


def test_two_exports_to_one_file_do_not_share_their_unfinished_one(export, monkeypatch):
    def overlapped(records, out):
        out.write(b"first ")
        out.flush()
        assert export("-o", "out.jsonl", "--format", "csv").code == 0
        out.write(b"export")
        return 1

    monkeypatch.setattr("trotline.exports.lines.write_jsonl", overlapped)
    assert (export("-o", "out.jsonl").code, Path("out.jsonl").read_text()) == (0, "first export")


def test_what_a_killed_export_left_is_removed_after_a_day(export, tmp_path):
    for name in (".out.db.0123abcd.part", ".out.db.mine.part"):
        Path(name).touch()
        os.utime(name, (0, 0))
    export("-o", "out.db")
    assert [path.name for path in tmp_path.glob(".*")] == [".out.db.mine.part"]


def test_a_reader_that_has_had_enough_is_no_error(export, trotline):
    process = trotline.start("export", "--data", "data", "--format", "csv")
    process.stdout.close()
    assert (process.wait(), process.stderr.read()) == (0, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_behind_standard_output_is_explained(export):
    command = [sys.executable, "-m", "trotline", "export", "--data", "data"]
    with Path("/dev/full").open("wb") as full:
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert result.stderr == "trotline: the output cannot be written: No space left on device\n"


def query(path, sql):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(sql).fetchall()


def test_a_database_replaces_the_last_one_and_takes_the_options_for_entities(export):
    assert export("-o", "out.db", "--history", "--type", "book").err == "Wrote 2 entities to out.db\n"
    assert query("out.db", "SELECT id, _history FROM book") == [(1, "[]"), (2, "[]")]
    cursor = export("-o", "out.db", "--since", "0", "--json").json()["cursor"]
    assert query("out.db", "SELECT count(*) FROM book") == [(2,)]
    export("-o", "out.db", "--since", cursor)
    assert query("out.db", "SELECT count(*) FROM book") == [(0,)]


def test_a_database_that_fails_halfway_leaves_the_last_one(export, tmp_path):
    Path("out.db").write_text("last")
    next(Path("data/files").glob("*/*")).unlink()
    assert "to export the rest, choose a new name" in export("-o", "out.db").err
    assert {path.name: path.read_text() for path in tmp_path.glob("*out*")} == {"out.db": "last"}


def test_a_database_that_is_in_use_is_not_replaced(export):
    with closing(sqlite3.connect("out.db")) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE mine (a)")
        assert "out.db is in use" in export("-o", "out.db").err


def test_a_database_can_go_through_a_pipe(export):
    command = [sys.executable, "-m", "trotline", "export", "--data", "data", "--format", "sqlite"]
    Path("piped").write_bytes(subprocess.run(command, capture_output=True).stdout)
    assert query("piped", "SELECT id FROM book") == [(1,), (2,)]


@pytest.mark.parametrize("format", ["sqlite", "warc"])
def test_no_binary_goes_to_a_terminal(export, monkeypatch, format):
    monkeypatch.setattr(sys.stdout.buffer, "isatty", lambda: True)
    result = export("--format", format)
    assert (result.code, result.out, "not for a terminal" in result.err) == (2, "", True)


@pytest.mark.parametrize(("name", "unpack"), [("out.warc", bytes), ("out.WARC.gz", gzip.decompress)])
def test_the_outputs_extension_chooses_a_warc_that_warcio_passes(export, name, unpack):
    assert export("-o", name, "--json").json() == {"spider": "shop", "responses": 5, "path": name}
    assert unpack(Path(name).read_bytes()).startswith(b"WARC/1.1\r\n")
    check = subprocess.run([sys.executable, "-m", "warcio.cli", "check", "-v", name], capture_output=True, text=True)
    assert (check.returncode, check.stdout.count("digest pass"), check.stderr) == (0, 11, "")


def test_a_site_gets_its_options_and_is_summed_up(export, monkeypatch):
    calls = []
    writer = SimpleNamespace(write_site=lambda _, *rest, **options: calls.append((*rest, options)) or {"posts": 1200})
    monkeypatch.setitem(sys.modules, "trotline.exports.site", writer)
    result = export("--format", "site", "-o", "out", "--private")
    assert calls == [("shop", Path("out"), {"private": True, "gone": False, "open_file": ANY})]
    assert result.err == "Wrote the site (posts: 1,200). Open out/index.html\n"
