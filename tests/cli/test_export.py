import csv
import errno
import subprocess
import sys
from pathlib import Path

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
        (["-o", "out.xlsx"], ".xlsx is not a format"),
        (["-o", "nowhere/out.csv"], "cannot be written: No such file"),
        (["-o", "data"], "data cannot be written"),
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
    assert "say which spider; this store has both, shop" in export().err
    assert [each["_type"] for each in export("both").lines()] == ["book", "seen"]
    assert "choose one with --type: book, seen" in export("both", "--format", "csv").err
    assert export("both", "--format", "csv", "--type", "seen").out.startswith("path,text,images,")


def test_an_export_that_fails_halfway_leaves_the_last_one(export, monkeypatch, tmp_path):
    def fill_the_disk(records, out):
        out.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("out.jsonl").write_text("last")
    monkeypatch.setattr("trotline.cli.export.write_jsonl", fill_the_disk)
    assert "out.jsonl cannot be written: No space" in export("-o", "out.jsonl").err
    assert {path.name: path.read_text() for path in tmp_path.glob("*out*")} == {"out.jsonl": "last"}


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
