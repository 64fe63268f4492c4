"""`forget`, judged by every byte that the store holds afterwards."""

import json
from contextlib import closing

import pytest

from tests.board import anywhere, board, check_whole, holders, snapshot  # noqa: F401
from tests.engine.operations.test_pruning import versions, writes
from tests.harness import Crash, Faulty, Fleet
from trotline.authoring.errors import TrotlineError
from trotline.engine.entities import history
from trotline.engine.model.response import Response
from trotline.engine.operations import forgetting
from trotline.engine.operations.copying import copy
from trotline.engine.privacy.phrases import Finder, phrases_of
from trotline.engine.query import review
from trotline.engine.storage import archive
from trotline.engine.storage.data import Data
from trotline.local.store import LocalStore

# ruff: noqa: F811

HERS = ("Quillfeather", "marmalade", "hovercraft", "porcupine", "xylophone", "gazpacho", "hers-", "avatar-1")


def forgotten(fleet, kind="member", key="1", store=None, person=True):
    data, run = Data(store or fleet.store), fleet.data.current_runs.get("test")
    return forgetting.forget(data, run, kind, [key], fleet.clock, person=person)


def notes(fleet):
    return [each["id"] for each in fleet.entities("note")]


def live_through(fleet, board):
    """Member 1 has history, a correction, a replaced photo, a note that moved and one that is gone, and an edit."""
    board.topics[3] = [(4, 1, "A porcupine ate my homework"), (5, 1, "The xylophone is out of tune"), (6, 2, "Hi")]
    board.latest = "<b>Latest: Zo&euml; Quillfeather</b>"
    board.topics[4], board.editors = [(7, 2, "Edited by her")], {7: 1}
    board.crawl(fleet)
    board.topics[1].append(board.topics[3].pop(0))
    del board.topics[3][0]
    for number in range(3):
        board.members[1][1], board.photos[1] = f"More marmalade, take {number}", b"hers-%d" % number
        board.crawl(fleet)
    review.correct(fleet.data, fleet.reader.run(), "member", ["1"], "motto", "Cold gazpacho", fleet.clock.now())
    fleet.data.keep_blob("test", "videos/test/000001/a.webm", b"Quillfeather")


def test_a_person_leaves_no_byte_and_does_not_come_back(anywhere, board, monkeypatch):
    fleet = anywhere
    monkeypatch.setattr(history, "_MOST_BYTES", 10)
    live_through(fleet, board)
    assert all(holders(fleet, text) for text in HERS)
    cursor, others = fleet.reader.changes().cursor, [each for each in versions(fleet) if "/topic/2" in each[1]]
    result = forgotten(fleet)
    assert (result["erased"]["entities"], result["mended"]) == ({"member": 1, "note": 3, "photo": 1}, 1)
    assert (holders(fleet, *HERS), set(others) < set(versions(fleet))) == ([], True)
    check_whole(fleet)
    assert sorted(fleet.changes(cursor)) == [("changed", 7), *(("gone", id) for id in (1, 1, 1, 4, 5))]
    assert (fleet.changes(result["cursor"]), len(fleet.changes("0"))) == ([], 6)
    assert fleet.reader.status()["entities"]["note"]["stored"] == 4
    left = list(fleet.reader.entities(gone=True, history=True))
    assert (notes(fleet), left[4]["editor_id"], left[1:] and bool(holders(fleet, "his-photo"))) == (
        [2, 3, 6, 7],
        None,
        True,
    )

    board.topics[2].append((8, 1, "More gazpacho"))
    board.photos[8] = b"hers-new"
    for settings in ({}, {"max_age": "7d"}):
        assert board.crawl(fleet, **settings).result.verdict == "complete"
        assert (list(fleet.reader.entities(gone=True, history=True)), holders(fleet, *HERS)) == (left, [])

    assert fleet.do("reparse").result.verdict == "incomplete"
    assert set(fleet.errors().values()) == {("failed", archive.WITHHELD)}
    assert list(fleet.reader.entities(gone=True, history=True)) == left
    assert fleet.do("retry").result.verdict == "complete"
    assert (list(fleet.reader.entities(gone=True, history=True)), holders(fleet, *HERS)) == (left, [])


def test_one_entity_goes_alone_and_its_page_is_archived_again_without_it(fleet, board):
    board.crawl(fleet)
    result = forgotten(fleet, "note", person=False)
    assert (result["erased"]["responses"], result["remains"]["referring"], notes(fleet)) == (1, 1, [2, 3])
    board.topics[1].append((9, 1, "She may go on"))
    board.crawl(fleet)
    assert (notes(fleet), holders(fleet, "hovercraft"), len(fleet.entities("member"))) == ([2, 3, 9], [], 2)
    del board.topics[1][0]
    board.crawl(fleet)
    assert fleet.do("reparse").result.verdict == "complete"
    with pytest.raises(TrotlineError, match="note 1 has been forgotten already"):
        forgotten(fleet, "note", person=False)


def test_an_entity_that_turns_out_to_be_a_forgotten_persons_goes_with_a_second_forget(fleet, board):
    board.crawl(fleet)
    forgotten(fleet)
    for member in (2, 1):
        board.topics[2][1:] = [(8, member, "Signed gazpacho")]
        board.crawl(fleet)
    assert notes(fleet) == [2, 3]
    assert (forgotten(fleet)["erased"]["entities"], holders(fleet, *HERS)) == ({"note": 1}, [])


def test_the_most_active_person_makes_no_run_suspect(fleet, board):
    board.topics[2] += [(id, 1, f"Her note number {id}") for id in range(10, 90)]
    board.crawl(fleet)
    forgotten(fleet)
    assert (board.crawl(fleet).result.verdict, notes(fleet)) == ("complete", [2, 3])


def test_what_a_suspect_run_holds_is_erased_too(fleet, board):
    board.topics[2] += [(id, 2, f"Note {id}") for id in range(10, 60)]
    board.crawl(fleet)
    board.topics = {1: [(8, 1, "Held gazpacho"), (9, 2, "Held too")]}
    assert board.crawl(fleet).result.verdict == "suspect"
    forgotten(fleet)
    fleet.do("accept")
    assert (notes(fleet), holders(fleet, *HERS)) == ([9], [])


def test_text_and_files_that_others_have_too_cost_no_page(fleet, board):
    board.members[1], board.photos[1] = ["Home", "Nothing of hers is here"], board.photos[2]
    board.topics |= {id: [(id, 2, "Hi")] for id in range(10, 40)}
    board.show = lambda show=board.show: (
        show(),
        board.routes.update({path: page + "<nav>Home</nav>" for path, page in board.routes.items() if "topic" in path}),
    )
    board.crawl(fleet)
    result = forgotten(fleet)
    assert (result["erased"]["responses"], result["erased"]["files"]) == (4, 1)
    assert result["remains"].items() >= {"same_text": 1, "common_text": 31}.items()
    check_whole(fleet)


def test_a_version_outlives_the_base_that_showed_a_person(fleet, board):
    board.latest = "Zoë Quillfeather"
    board.crawl(fleet)
    board.latest = "Bob"
    board.crawl(fleet)
    forgotten(fleet)
    assert [b"Bob" in body for _, url, body in versions(fleet) if url.endswith("/")] == [True]
    assert holders(fleet, *HERS) == []
    check_whole(fleet)


def test_a_copy_that_is_brought_up_to_date_forgets_too(fleet, board, tmp_path):
    board.crawl(fleet)
    with closing(LocalStore(tmp_path / "backup")) as store:
        backup = Fleet(store, fleet.clock)
        copy(fleet.data, backup.data, "test", 1)
        forgotten(fleet)
        copy(fleet.data, backup.data, "test", 2)
        board.crawl(backup)
        assert holders(backup, *HERS) == []


@pytest.mark.slow
def test_a_forget_that_dies_before_any_write_can_be_finished(anywhere, board, tmp_path, monkeypatch):
    monkeypatch.setattr(history, "_MOST_BYTES", 10)
    fleet, restore = anywhere, live_through(anywhere, board) or snapshot(anywhere, tmp_path / "saved")

    def state():
        return versions(fleet), fleet.entities(), fleet.changes("test:5"), fleet.reader.status()["entities"]

    restore()
    forgotten(fleet, store=(calm := Faulty(fleet.store)))
    expected, points = state(), writes(calm.calls)
    for point in points if hasattr(fleet.store, "folder") else points[2::17]:
        restore()
        with pytest.raises(Crash):
            forgotten(fleet, store=Faulty(fleet.store, point))
        for attempt in (fleet.entities, lambda: fleet.do("reparse")) if point > points[1] else ():
            with pytest.raises(TrotlineError, match="run that `trotline forget` again"):
                attempt()
        if point > points[2]:
            with pytest.raises(TrotlineError, match="member 1 with --person was interrupted"):
                forgotten(fleet, key="2")
        forgotten(fleet)
        assert (*state(), holders(fleet, *HERS)) == (*expected, [])
        check_whole(fleet)


@pytest.mark.parametrize(
    ("text", "shown", "is_found"),
    [
        ("Zoë O'Hara", json.dumps({"html": "&lt;b&gt;Zoë O&amp;#39;Hara"}).encode(), True),
        ("Zoë O'Hara", '<meta charset="latin1"><a title="ZOË O\'HARA">'.encode("latin-1"), True),
        ("Zoë O'Hara", b"<a href=/u/Zo%C3%AB%20O%27Hara>", True),
        ("山田太郎", "最新の投稿は山田太郎さんです".encode(), True),
        ("Ann", b"Announcements, by Joanna", False),
        ("https://example.com/a/b/c/d/ann", b"https://example.com/a/b/c/d/bob", False),
    ],
)
def test_a_text_is_found_however_a_page_spells_it(text, shown, is_found):
    response = Response("http://example.com/", 200, {"content-type": "text/html"}, shown)
    assert bool(Finder(phrases_of(text, 3)).in_response(response)) == is_found
