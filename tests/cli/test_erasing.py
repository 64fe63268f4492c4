"""`prune` and `forget` as commands, and what exports hold afterwards."""

import gzip
import io
import shutil
from pathlib import Path

import pytest

from tests.board import board  # noqa: F401
from tests.cli.test_moving import on_moto  # noqa: F401
from tests.engine.operations.test_forgetting import HERS
from tests.harness import Fleet
from trotline.authoring.session import Credentials
from trotline.engine.core.ports import Clock
from trotline.local.locks import locked, spider_lock
from trotline.sites import PhpBB

# ruff: noqa: F811

SPIDER = "from tests import board\n\nclass Notes(board.Notes):\n    url = {!r}\n    max_age = 0\n"
COMMANDS = (("prune", "--older-than", "0s"), ("forget", "notes", "member", "1", "--person"))


@pytest.fixture
def notes(cli, board, tmp_path):
    (tmp_path / "notes.py").write_text(SPIDER.format(board.site.url))
    for board.photos[2] in (b"one", b"two"):
        board.show()
        assert cli("crawl", "notes.py").code == 0
    return board


def exported(cli, folder, *options, names=("a.jsonl", "a.csv", "a.db", "a.warc", "a.warc.gz")):
    """Every byte of each kind of export."""
    folder.mkdir(exist_ok=True)
    for name in names:
        more = ["--type", "note"] * name.endswith("csv") + ["--gone", "--history"] * name.endswith("jsonl")
        result = cli("export", "-o", str(folder / name), *more, *options)
        assert result.code == 0, result.err
    files = [path for path in folder.rglob("*") if path.is_file()]
    return b"".join(gzip.decompress(each.read_bytes()) if each.suffix == ".gz" else each.read_bytes() for each in files)


@pytest.mark.parametrize("where", [(), ("--stack", "Test")])
def test_a_forgotten_person_is_in_no_export_and_the_feed_says_gone(cli, notes, tmp_path, request, monkeypatch, where):
    if where:
        request.getfixturevalue("on_moto")
        monkeypatch.setattr("trotline.engine.operations.holding._LAST_WORKER", 0)
        cli("copy", "--to-stack", "Test")
    assert b"hovercraft" in exported(cli, tmp_path / "before", *where)
    foreseen = cli(*COMMANDS[1], *where, "--dry-run", "--json").json()
    assert cli("status", "--json", *where).json()[0]["cursor"] == "notes:2"
    done = cli(*COMMANDS[1], *where, "--yes", "--json").json()
    assert (done["erased"], done["cursor"]) == (foreseen["erased"], "notes:3")
    assert ("35 more days" in str(done["backups"])) == bool(where)
    assert cli("prune", "--older-than", "0s", "--yes", "--json", *where).json()["deleted"] == {"files": 1, "runs": 1}
    content = exported(cli, tmp_path / "after", *where)
    assert ([text for text in HERS if text.encode() in content], b"First reply" in content) == ([], True)
    assert "gone    member 1\n" in cli("changes", "--since", "notes:2", *where).out
    assert [each["id"] for each in cli("export", "--since", "notes:2", *where).lines() if each["_gone"]] == [1, 1, 1]
    exported(cli, tmp_path / "feed", "--since", "notes:2", *where, names=("a.csv",))


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(("terminal", "typed", "code"), [(0, "yes\n", 2), (1, "no\n", 2), (1, "", 2), (1, "yes\n", 0)])
def test_each_says_what_would_go_and_asks(cli, notes, monkeypatch, command, terminal, typed, code):
    before = cli("status", "--json").json()
    monkeypatch.setattr("sys.stdin", stdin := io.StringIO(typed))
    stdin.isatty = lambda: terminal
    asked = cli(*command)
    assert (asked.code, " would " in asked.err, "--yes" in asked.err) == (code, True, not terminal)
    assert (cli("status", "--json").json() == before) == bool(code)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("prune --older-than 90", 'with its unit, such as "90d"'),
        ("prune nobody --older-than 9d", "there is no spider named nobody"),
        ("forget notes user 1", "no entities of type user; it has member, note, photo"),
        ("forget notes member 1 2", "the key of a member is id"),
        ("forget notes member x", "'x' cannot be the id"),
        ("forget notes member 7", "notes has no member 7"),
    ],
)
def test_a_mistake_is_named(cli, notes, words, said):
    refused = cli(*words.split(), "--yes")
    assert (refused.code, said in refused.err) == (2, True)


def test_a_spider_that_is_being_crawled_is_left_alone(cli, notes, tmp_path):
    with locked(tmp_path / "trotline-data", spider_lock("notes")):
        assert all("another process is at work" in cli(*command, "--yes").err for command in COMMANDS)


def test_a_crawl_prunes_by_the_spiders_setting(cli, notes, tmp_path):
    (tmp_path / "notes.py").write_text(SPIDER.format(notes.site.url) + '    prune_after = "0s"\n')
    assert cli("crawl", "notes.py").code == 0
    assert "has been pruned" in cli("export", "--as-of", "2").err


def test_a_store_of_the_first_format_can_be_pruned_and_made_to_forget(cli, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "formats/1/local", tmp_path / "trotline-data")
    first, *rest = cli("export", "shelf").lines()
    assert cli("prune", "shelf", "--older-than", "0s", "--history", "--yes", "--json").json()["bytes"]["archive"]
    assert cli("export", "shelf").lines() == [first, *rest]
    assert cli("forget", "shelf", first["_type"], str(first["id"]), "--yes").code == 0
    assert (cli("export", "shelf").lines(), cli("export", "shelf", "-o", "a.warc").code) == (rest, 0)


@pytest.mark.slow
def test_a_member_of_a_real_forum_is_forgotten_with_the_copies_for_guests(cli, phpbb, store, tmp_path):
    fleet = Fleet(store, Clock())
    fleet.credentials = Credentials(**phpbb.truth["board"]["member_login"])
    fleet.crawl(PhpBB, url=phpbb.url, delay=0)
    [id] = [each["id"] for each in fleet.entities("user") if each["name"] == "Zoë Lumière"]
    others = [each for each in fleet.entities("post") if each["user_id"] != id]
    own = [each["text"][:60] for each in fleet.entities("post") if each["user_id"] == id]
    own = [text.encode() for text in own if len(text) == 60 and text not in str([each["text"] for each in others])]
    data = "--data", str(store.folder)

    def shown(name):
        assert cli("export", "--format", "site", "--private", "-o", str(tmp_path / name / "site"), *data).code == 0
        content = exported(cli, tmp_path / name, *data, names=("a.jsonl", "a.db", "a.warc"))
        return [text for text in own if text in content]

    assert len(shown("before")) > 5
    assert cli("forget", "test", "user", str(id), "--person", "--yes", *data).code == 0
    assert shown("after") == []
    assert fleet.crawl(PhpBB, url=phpbb.url, delay=0).result.verdict == "complete"
    assert shown("later") == []
    assert [each["id"] for each in fleet.entities("post")] == [each["id"] for each in others]
    assert all(each["id"] != id for kind in ("user", "public_user") for each in fleet.entities(kind))
