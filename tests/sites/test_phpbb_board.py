"""A real phpBB 3.3 board at two moments, against the truth from its database."""

from collections import Counter

import pytest

from tests.harness import Fleet
from tests.phpbb_truth import assert_true_to
from trotline.authoring.session import Credentials
from trotline.engine.core.ports import Clock
from trotline.sites import PhpBB


@pytest.fixture
def board(phpbb):
    return phpbb


@pytest.fixture
def fleet(store):
    """On the real clock, since the board times its login form."""
    return Fleet(store, Clock())


def crawl(fleet, board, view="guest", path="", **settings):
    fleet.credentials = Credentials(**board.truth["board"]["member_login"]) if view == "member" else None
    board.log.clear()
    run = fleet.crawl(PhpBB, url=board.url + path, delay=0, **settings)
    assert run.result.verdict == "complete", fleet.errors()
    return run


def by_id(fleet, kind):
    return {each["id"]: each for each in fleet.reader.entities(type=kind)} if kind in fleet.reader.types() else {}


@pytest.mark.parametrize("view", ["guest", "member"])
@pytest.mark.slow
def test_the_whole_board_matches_its_database(fleet, board, view):
    crawl(fleet, board, view)
    assert_true_to(board.truth, view, lambda kind: fleet.reader.entities(type=kind))
    assert not [path for path in board.unrecorded if ".php" in path]
    times = Counter(path for _, _, path, _ in board.log)
    # A member's crawl asks for a page once more as a guest. The start page also tells whether a refusal means a lost
    # session, and the login form is sent back.
    most = {"guest": 1, "member": 2}[view]
    assert [path for path in times if times[path] > most and (view == "guest" or path != "/")] == []
    hidden = [each["id"] for each in board.truth["topics"] if each["readable_by"] == ["member"]]
    assert {times[f"/viewtopic.php?t={id}"] for id in hidden} == {most - 1}


def test_quotes_code_and_emoji_are_intact_in_the_text(fleet, board):
    crawl(fleet, board, path="viewtopic.php?t=46")
    texts = [post["text"] for post in fleet.entities("post")]
    assert texts[1].startswith("for i in range(3):\n    if i < 2 and x > 1:\n")
    assert texts[2].startswith(
        "> Zoë Lumière wrote:\n> outer\n> > 灯籠職人 wrote:\n> > inner\n> > > anonymous innermost\n"
    )
    assert (":) :D ;)" in texts[3], "🏮" in texts[3]) == (True, True)
    assert {each["code"]: each["image"]["type"] for each in fleet.entities("smiley")}[":lol:"] == "image/gif"


@pytest.mark.slow
def test_a_session_that_expires_every_30_requests_changes_nothing(fleet, board):
    board.expire_every = 30
    crawl(fleet, board, "member")
    assert_true_to(board.truth, "member", lambda kind: fleet.reader.entities(type=kind))
    assert (board.logins > 5, board.wrong_passwords) == (True, 0)


@pytest.mark.slow
def test_a_wrong_password_is_tried_once(fleet, board):
    fleet.credentials = Credentials("archiver", "wrong")
    assert "incorrect password" in fleet.crawl(PhpBB, url=board.url, delay=0).suspension.reason
    fleet.do("crawl")
    assert (board.wrong_passwords, fleet.reader.types()) == (1, {})


@pytest.mark.slow
def test_a_members_archive_never_goes_on_as_a_guests(fleet, board):
    crawl(fleet, board, "member", "viewforum.php?f=13")
    board.sessions.clear()
    fleet.credentials = None
    assert "waiting for a user name" in fleet.do("crawl").suspension.reason


@pytest.mark.parametrize("view", ["guest", "member"])
@pytest.mark.slow
def test_a_recrawl_finds_what_happened_with_a_quarter_of_the_requests(fleet, board, shared, view):
    crawl(fleet, board, view)
    at_first = len(board.log)
    board.load(shared / "data/phpbb-a/later")
    crawl(fleet, board, view)
    assert len(board.log) <= at_first / 4
    new_posts = [286, 287, 288, 289, 290] if view == "member" else [286, 287, 289, 290]
    found = [(each["change"], each["type"], each["key"]["id"]) for each in fleet.reader.changes()]
    assert [each for each in found if not each[1].startswith("public_")] == [
        ("gone", "post", 42),
        *(("new", "post", id) for id in new_posts),
        ("new", "thread", 83),
        ("changed", "user", 60),
    ]  # a new rank
    fleet.do("crawl", full=True)
    ((edit),) = fleet.reader.changes(type="post")
    true = next(post for post in board.truth["posts"] if post["id"] == 199)
    assert (edit["key"], edit["fields"]["text"]["after"].splitlines()[-1]) == (
        {"id": 199},
        true["text"].splitlines()[-1],
    )
    kept = next(post for post in fleet.reader.entities(type="post", history=True) if post["id"] == 199)["_history"]
    assert edit["fields"]["text"]["before"] in [each["value"] for each in kept]
    assert_true_to(board.truth, view, lambda kind: fleet.reader.entities(type=kind))


@pytest.mark.parametrize(
    ("path", "forums", "topics"),
    [
        ("viewforum.php?f=9", {9, 11}, None),
        ("viewforum.php?f=8&start=25", {8, 9, 10, 11} - {10}, None),
        ("viewforum.php?f=3", {6, 7}, None),
        ("viewtopic.php?t=24", None, {24}),
        ("viewtopic.php?f=8&t=24&start=10&hilit=x", None, {24}),
        ("viewtopic.php?p=87", None, {24}),
    ],
)
@pytest.mark.slow
def test_the_url_of_a_part_archives_just_that_and_its_references_resolve(fleet, board, path, forums, topics):
    crawl(fleet, board, path=path)
    public = [each for each in board.truth["topics"] if "guest" in each["readable_by"]]
    topics = topics or {each["id"] for each in public if each["forum_id"] in forums}
    threads, posts, boards = (by_id(fleet, kind) for kind in ("thread", "post", "board"))
    assert threads.keys() == topics
    assert posts.keys() == {
        each["id"] for each in board.truth["posts"] if each["topic_id"] in topics and each["readable_by"]
    }
    assert {post["user_id"] for post in posts.values()} <= by_id(fleet, "user").keys()
    assert {each["board_id"] for each in threads.values()} | {each["parent_id"] for each in boards.values()} <= {
        None,
        *boards,
    }
    assert {each["category_id"] for each in boards.values()} == by_id(fleet, "category").keys()


@pytest.mark.parametrize(("path", "users"), [("memberlist.php", 40), ("memberlist.php?mode=viewprofile&u=59", 1)])
@pytest.mark.slow
def test_the_url_of_the_member_list_or_a_profile_archives_only_users(fleet, board, path, users):
    crawl(fleet, board, "member", path)
    assert (set(fleet.reader.types()), len(by_id(fleet, "user"))) == ({"site", "public_site", "user"}, users)
    assert fleet.entities("site")[0]["public_profiles"] is False


def test_only_one_thread_can_be_crawled_again(fleet, board, shared):
    crawl(
        fleet, board, path="viewforum.php?f=" + str(next(t["forum_id"] for t in board.truth["topics"] if t["id"] == 53))
    )
    board.load(shared / "data/phpbb-a/later")
    fleet.do("crawl", only=board.url + "viewtopic.php?f=1&t=53")
    assert fleet.changes() == [("changed", 199), ("new", 68)]  # the post, and the moderator who edited it


@pytest.mark.slow
def test_members_can_be_left_out(fleet, board):
    crawl(fleet, board, "member", members=False)
    assert not [path for _, _, path, _ in board.log if "memberlist" in path or "avatar" in path]
    assert {value for user in fleet.entities("user") for value in (user["registered"], user["signature"])} == {None}


def test_a_hidden_start_says_that_it_needs_a_login(fleet, board):
    assert fleet.crawl(PhpBB, url=board.url + "viewtopic.php?t=21", delay=0).result.verdict == "incomplete"
    assert list(fleet.errors().values()) == [("failed", "the board asks for a login")]


def test_a_url_is_enough(trotline, board):
    done = trotline("crawl", board.url + "viewforum.php?f=7", "--delay", 0)
    assert (done.returncode, "post: 10 stored" in done.stdout) == (0, True)
    assert Counter(path for _, _, path, _ in board.log)["/viewforum.php?f=7"] == 1
    trotline("new", board.url + "viewforum.php?f=7")
    assert "(PhpBB):" in next((trotline.folder / "spiders").iterdir()).read_text()
