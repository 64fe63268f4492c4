"""A full disk, a read-only folder and damage, through the real command."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.site import with_etags
from tests.spiders import shop, shop_source
from trotline.engine.storage.store import FORMAT, StoreError
from trotline.local.errors import explained
from trotline.local.store import LocalStore

# Root obeys a file's permissions once it has given up the right to override them.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"] * (os.getuid() == 0)


def hampered(prefix, *arguments):
    if prefix and not shutil.which(prefix[0]):
        pytest.skip(f"needs {prefix[0]}, from util-linux")
    command = [*prefix, sys.executable, "-B", "-m", "trotline", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def books(result):
    return [(each["id"], each["title"], each["published"], each["cover"]["sha256"]) for each in result.lines()]


@pytest.fixture
def folder(cli, serve, tmp_path):
    (tmp_path / "shop.py").write_text(shop_source(serve(with_etags(shop(books=2))).url + "/books", delay=0))
    assert cli("crawl", "shop.py").code == 0
    return tmp_path / "trotline-data"


@pytest.mark.slow
def test_a_disk_that_fills_up_in_a_crawl_loses_nothing(cli, serve, tmp_path):
    (tmp_path / "shop.py").write_text(shop_source(serve(shop(books=12)).url + "/books", delay=0))
    cli("crawl", "shop.py", "--data", "calm")
    for room in (1000, 200_000):
        full = hampered(["prlimit", f"--fsize={room}"], "crawl", "shop.py")
        assert (full.returncode, "free some space, and run the same command again" in full.stderr) == (1, True)
    done = cli("crawl", "shop.py")
    assert (done.code, "Resuming run 1" in done.err) == (0, True)
    assert books(cli("export")) == books(cli("export", "--data", "calm"))


def test_a_disk_that_is_full_to_the_last_block_is_named(tmp_path):
    with closing(sqlite3.connect(tmp_path / "small.db")) as db:
        db.execute("PRAGMA max_page_count = 1")
        with pytest.raises(StoreError, match="has no room to grow"), explained(tmp_path):
            db.execute("CREATE TABLE anything (at_all)")


def test_a_store_on_a_full_disk_is_read_and_the_last_export_stays(cli, folder, tmp_path):
    no_room, last = ["prlimit", "--fsize=10"], tmp_path / "books.csv"
    assert len(hampered(no_room, "export").stdout.splitlines()) == 2
    last.write_text("good")
    failed = hampered(no_room, "export", "-o", last.name)
    assert ("books.csv cannot be written" in failed.stderr, last.read_text()) == (True, "good")


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.slow
def test_a_read_only_store_is_exported_and_not_changed(cli, folder, tmp_path, killed):
    """A crawl that was killed leaves commits in the database's log."""
    if killed:
        with closing(LocalStore(folder)):
            cli("correct", "shop", "book.title", "1", "In the log")
            folder = shutil.copytree(folder, tmp_path / "killed")
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o555)
    before = files_of(folder)
    exported = hampered(UNPRIVILEGED, "export", "--data", folder)
    assert json.loads(exported.stdout.splitlines()[0])["title"] == ("In the log" if killed else "Book 1")
    refused = hampered(UNPRIVILEGED, "crawl", "shop.py", "--data", folder)
    assert (refused.returncode, "cannot be written" in refused.stderr, files_of(folder)) == (1, True, before)


@pytest.mark.parametrize("command", [["crawl", "shop.py"], ["export"], ["status"], ["drop", "shop", "--yes"]], ids=str)
def test_a_store_from_a_newer_version_is_left_as_it_is(cli, folder, command):
    with closing(sqlite3.connect(folder / "trotline.db")) as db:
        db.execute(f"PRAGMA user_version = {FORMAT + 1}")
    before = (folder / "trotline.db").read_bytes()
    refused = cli(*command)
    assert (refused.code, "Upgrade Trotline" in refused.err) == (1, True)
    assert (folder / "trotline.db").read_bytes() == before


@pytest.mark.parametrize("kept", [0, 50, 9000])
def test_a_database_that_was_cut_short_is_not_taken_for_a_new_one(cli, folder, kept):
    os.truncate(folder / "trotline.db", kept)
    for command in (["crawl", "shop.py"], ["status"]):
        refused = cli(*command)
        assert (refused.code, "is damaged" in refused.err) == (1, True)


def test_a_damaged_row_is_named(cli, folder):
    with closing(LocalStore(folder)) as store:
        store.put("entities/shop/book", {"0": b"\x28\xb5\x2f\xfdrot"})
    assert "a row of entities/shop/book is damaged" in cli("export").err


def flip(path):
    content = bytearray(path.read_bytes())
    content[-9] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("harm", [os.remove, flip, lambda path: os.truncate(path, 5)])
def test_lost_blobs_cost_no_entity_and_a_crawl_brings_them_back(cli, folder, harm):
    before = books(cli("export"))
    for path in files_of(folder / "archive") | files_of(folder / "files"):
        harm(path)
    for name in ("shop.warc", "shop.db"):
        partial = cli("export", "-o", name)
        assert (partial.code, "The export lacks" in partial.err, folder.with_name(name).exists()) == (3, True, True)
    assert cli("archived", "shop", cli("export").lines()[1]["_url"].replace("/book/2", "/books")).code == 1
    assert cli("reparse").code == 3
    assert "its archived page cannot be read" in cli("errors").out
    assert books(cli("export")) == before
    for command in ("retry", "crawl shop.py --full", "reparse", "export -o shop.db"):
        assert cli(*command.split()).code == 0


def test_a_blobs_name_cannot_lead_out_of_the_store(store, tmp_path):
    with pytest.raises(StoreError, match="leads out of"):
        store.put_blob("archive/shop/../../../outside", b"x")
    assert not (tmp_path / "outside").exists()


def test_an_earlier_warc_is_not_replaced_by_one_that_lacks_something(cli, folder, tmp_path):
    cli("export", "-o", "shop.warc")
    before = (tmp_path / "shop.warc").read_bytes()
    flip(next(iter(files_of(folder / "files"))))
    refused = cli("export", "-o", "shop.warc")
    assert (refused.code, refused.err.count("choose a new name"), (tmp_path / "shop.warc").read_bytes()) == (
        1,
        1,
        before,
    )


@pytest.mark.parametrize("harm", [os.remove, flip, lambda path: os.truncate(path, 5)])
@pytest.mark.slow
def test_the_remedies_lead_to_a_warc_under_its_usual_name_and_the_earlier_one_is_kept_once(cli, folder, tmp_path, harm):
    cli("export", "-o", "shop.warc")
    before = (tmp_path / "shop.warc").read_bytes()
    for path in files_of(folder / "archive"):
        harm(path)
    assert (cli("export", "-o", "shop.warc").code, (tmp_path / "shop.warc").read_bytes()) == (1, before)
    cli("reparse")
    assert cli("export", "-o", "shop.warc").code == 1
    for command in ("retry", "crawl shop.py --full"):
        cli(*command.split())
    first, second = cli("export", "-o", "shop.warc"), cli("export", "-o", "shop.warc")
    (kept,) = tmp_path.glob("shop-*.warc")
    assert (first.code, second.code, kept.name in first.err, kept.read_bytes()) == (0, 0, True, before)
    assert all(text in (tmp_path / "shop.warc").read_bytes() for text in (b"Book 1", b"/book/1", b"/book/2"))


def test_an_export_that_lacks_something_can_be_repeated_until_a_fuller_one_is_put_there(cli, folder, tmp_path):
    next(iter(files_of(folder / "files"))).unlink()
    assert [cli("export", "-o", "shop.db").code for _ in range(2)] == [3, 3]
    (tmp_path / "shop.db").write_text("from a backup")
    assert (cli("export", "-o", "shop.db").code, (tmp_path / "shop.db").read_text()) == (1, "from a backup")
