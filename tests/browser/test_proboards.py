import pytest

from tests.sites.proboards_forum import PASSWORD, Forum
from trotline.authoring.session import Credentials
from trotline.sites import ProBoards


@pytest.fixture
def forum(serve, fleet):
    forum = Forum(serve())
    forum.boards = {id: forum.boards[id] for id in (3, 2)}
    forum.threads = {id: forum.threads[id] for id in (13, 16)}
    forum.threads[13].marks.add("poll")
    forum.site = serve(forum.routes())
    forum.elsewhere.routes = forum.login_routes(forum.site.url)
    forum.crawl = lambda: fleet.crawl(
        ProBoards, url=forum.site.url, hosts=[forum.elsewhere.host], delay=0, members=False, max_age=0
    )
    return forum


def values(fleet, type):
    return sorted(tuple(each.values()) for each in fleet.entities(type))


def test_a_member_gets_polls_voters_moderators_and_smilies_and_keeps_them_without_a_browser(fleet, forum):
    fleet.credentials = Credentials("marit@mail.example", PASSWORD)
    for browser in (fleet.browser, None):
        fleet.browser = browser
        run = forum.crawl()
        assert (run.result.verdict, bool(run.notes)) == ("complete", browser is None)
        assert values(fleet, "poll") == [(13, "Which float?")]
        assert values(fleet, "poll_option") == [(13, 41, "Cork", 2), (13, 42, "Quill & wire", 1)]
        assert values(fleet, "poll_voter") == [(13, 0, 2), (13, 0, 3), (13, 0, 7)]
        assert values(fleet, "moderator") == [(3, "Marit", 1), (3, "Pim", 4)]
        assert [(each["code"], each["image"]["type"]) for each in fleet.entities("smiley")] == [(";)", "image/png")]
        assert "Silent Sam" in {each["name"] for each in fleet.entities("user")}
        assert {each["id"] for each in fleet.entities("post")} == {130, 160}
        assert {each["id"]: each["public"] for each in fleet.entities("board")} == {3: True, 2: False}
        for kind in ("poll", "poll_option", "moderator"):
            assert values(fleet, f"public_{kind}") == values(fleet, kind)
    assert [hit.method for hit in forum.elsewhere.log if hit.path == "/login/1/1"] == ["GET", "POST"]


def test_a_wrong_password_is_tried_once(fleet, forum):
    fleet.credentials = Credentials("marit@mail.example", "neap-tide")
    assert forum.crawl().suspension.reason == "the site refused its password (That password is wrong.)"
    assert forum.crawl().suspension
    assert sum(hit.method == "POST" for hit in forum.elsewhere.log) == 1


def test_a_password_without_a_browser_makes_no_guests_crawl(fleet, forum):
    fleet.credentials, fleet.browser = Credentials("marit@mail.example", PASSWORD), None
    assert forum.crawl().suspension.reason.startswith("its login needs a browser")
    assert not fleet.reader.types("test")
