import pytest

from tests.club import PASSWORD, Club
from tests.site import Reply, links, redirect
from tests.spiders import Seen, Walker, seen
from trotline import LoggedOut, Refused, follow
from trotline.authoring.session import Credentials
from trotline.engine.model.hosts import Cookie
from trotline.engine.operations import control
from trotline.engine.operations.schedule import tick
from trotline.engine.query import review
from trotline.engine.storage import archive
from trotline.engine.storage.store import StoreError

GOOD, BAD = Credentials("ann", PASSWORD), Credentials("ann", "wrong-password")


class Member(Walker):
    def login(self, session):
        form = {"user": session.username, "password": session.password}
        token = session.get("/login").attr("value", of="input")
        if "Wrong" in session.post("/login", form=form | {"token": token}).text():
            raise Refused(f"no luck with {form}")

    def check(self, page):
        if page.text() == "guest":
            raise LoggedOut


def test_one_login_serves_every_batch_and_the_next_run(fleet, serve):
    club, fleet.credentials = Club(serve, pages=30), GOOD
    assert fleet.crawl(Member, url=club.site.url, concurrency=1).result.verdict == "complete"
    fleet.credentials = None
    assert fleet.crawl(Member, url=club.site.url, concurrency=1).result.verdict == "complete"
    assert (club.logins, min(club.site.gaps()) >= 1) == (1, True)


def test_a_store_that_fails_during_a_login_does_not_hold_the_run(fleet, serve, monkeypatch):
    def put(partition, rows, put=fleet.store.put):
        if partition == "logins":
            monkeypatch.setattr(fleet.store, "put", put)
            raise StoreError("throttled")
        put(partition, rows)

    club, fleet.credentials = Club(serve, pages=3), GOOD
    monkeypatch.setattr(fleet.store, "put", put)
    with pytest.raises(StoreError):
        fleet.crawl(Member, url=club.site.url)
    assert (fleet.drain()["test"].result.verdict, club.logins) == ("complete", 1)


@pytest.mark.parametrize("concurrency", [1, 4])
def test_a_session_that_keeps_expiring_gives_the_same_entities(fleet, serve, concurrency):
    club, fleet.credentials = Club(serve, pages=40, lasts=7), GOOD
    assert (
        fleet.crawl(Member, url=club.site.url, delay=0, retries=0, concurrency=concurrency).result.verdict == "complete"
    )
    assert [each["text"] for each in fleet.entities()] == ["member "] * 41
    assert (club.logins, fleet.dead) == (7, [])


@pytest.mark.parametrize("hidden", ["02468", "0123456789"])
def test_a_404_that_came_with_a_lost_session_is_asked_for_again(fleet, serve, hidden):
    club, fleet.credentials = Club(serve, pages=30, lasts=8), GOOD

    def shy(hit):
        page = club.page(hit)
        return 404 if page == "<p>guest" and hit.path[-1] in hidden else page

    club.site.routes["*"] = shy
    assert fleet.crawl(Member, url=club.site.url, delay=0, concurrency=1).result.verdict == "complete"
    assert len(fleet.entities()) == 31


def test_no_secret_is_stored_in_the_archive_an_alert_or_an_export(fleet, serve):
    club, fleet.credentials = Club(serve), BAD
    fleet.crawl(Member, url=club.site.url)
    fleet.credentials = GOOD
    fleet.do("crawl")
    fleet.do("reparse")
    shown = repr([list(fleet.reader.entities(history=True)), fleet.alerts, fleet.events])
    shown += repr(review.archived_page(fleet.data, "test", club.site.url + "/1"))
    assert "session-secret" not in shown
    assert not [each for each in archive.read_all(fleet.data, "test") if "session-secret" in repr(each.headers)]
    everything = shown.encode() + b"".join(path.read_bytes() for path in fleet.store.folder.glob("trotline.db*"))
    everything += b"".join(
        each.body + (each.request_body or "").encode() for each in archive.read_all(fleet.data, "test")
    )
    assert (b"wrong-password" in everything, b"horse" in everything) == (False, False)


def test_a_session_id_in_links_is_blanked_and_makes_no_change(fleet, serve):
    class Quoting(Walker):
        def parse(self, page):
            yield Seen(path="/", text=page.html("p"))

    ids = (f"{n:032x}" for n in range(9))
    page = '<p><a href="/t?id=1&amp;sid={0}">x</a></p><a href="/u?sid={0}">y</a>'
    site = serve({"/": lambda hit: page.format(next(ids))})
    for _ in range(2):
        fleet.crawl(Quoting, url=site.url)
    assert (fleet.entities()[0]["text"], fleet.changes()) == ('<a href="/t?id=1">x</a>', [])


def test_a_spider_waits_for_its_secret_and_never_crawls_as_a_guest(fleet, serve):
    club = Club(serve)
    run = fleet.crawl(Member, url=club.site.url)
    assert ("waiting for a user name" in run.suspension.reason, club.site.paths()) == (True, ["/robots.txt"])
    assert "trotline secret test --stack Test" in fleet.alerts[0].text
    tick(fleet.engine, {})
    assert fleet.drain()["test"].suspension
    fleet.credentials = GOOD
    tick(fleet.engine, {})
    assert fleet.drain()["test"].result.verdict == "complete"


class Trusting(Member):
    def login(self, session):
        session.post("/login", form={"user": session.username, "password": session.password, "token": "t1"})


@pytest.mark.parametrize("spider", [Member, Trusting])
@pytest.mark.slow
def test_a_refused_password_is_never_tried_twice(fleet, serve, spider):
    club, fleet.credentials = Club(serve), BAD
    assert fleet.crawl(spider, url=club.site.url).suspension
    tick(fleet.engine, {})
    for command in ("crawl", "resume", "cancel", "crawl"):
        run = fleet.do(command)
    assert (club.logins, seen(fleet), "refused" in run.suspension.reason) == (1, [], True)
    fleet.do("resume", retry_password=True)
    assert club.logins == 2
    fleet.credentials = GOOD
    assert fleet.do("resume").result.verdict == "complete"


def test_a_page_that_always_looks_logged_out_costs_only_itself(fleet, serve):
    club, fleet.credentials = Club(serve, pages=5), GOOD
    club.site.routes["/2"] = "<p>guest"
    fleet.crawl(Member, url=club.site.url, concurrency=1)
    assert (len(seen(fleet)), list(fleet.errors()), club.logins) == (5, ["/2"], 4)


def test_a_redirect_to_a_login_form_is_noticed_without_a_check(fleet, serve):
    class Plain(Walker):
        def login(self, session):
            session.get("/enter")

    form = '<title>Log in</title><form><input type="password"></form>'
    site = serve({"/": links("/a", "/login"), "/a": [redirect("/login"), "<p>inside"], "/login": form, "/enter": "ok"})
    assert fleet.crawl(Plain, url=site.url).result.verdict == "complete"
    assert (seen(fleet), len(site.hits("/enter"))) == (["/", "/a"], 2)


def test_a_login_that_meets_an_outage_is_made_again_later(fleet, serve):
    club, fleet.credentials = Club(serve), GOOD
    club.site.routes["/login"] = [503, lambda hit: None, club.login]
    assert fleet.crawl(Member, url=club.site.url).result.verdict == "complete"


def test_a_guests_archived_pages_are_not_trusted_once_there_is_an_account(fleet, serve):
    class Either(Walker):
        def login(self, session):
            if session.has_credentials:
                session.get("/enter")

        def parse(self, page):
            yield Seen(path="/", text=page.text())
            yield follow(None, self.parse)

    def view(hit):
        return (
            304
            if "if-none-match" in hit.headers
            else Reply(hit.headers.get("cookie", "guest"), headers={"ETag": '"1"'})
        )

    site = serve({"/": view, "/enter": Reply(headers={"Set-Cookie": "a=b"})})
    fleet.crawl(Either, url=site.url)
    fleet.credentials = GOOD
    fleet.crawl(Either, url=site.url)
    assert fleet.entities()[0]["text"] == "a=b"


CHALLENGES = [
    Reply("<title>Just a moment...</title><script>window._cf_chl_opt={}</script>", 403),
    Reply("<title>Just a moment...</title><p>Enable JavaScript and cookies to continue", 503),
    Reply("", 202, {"x-amzn-waf-action": "challenge"}),
    Reply("<script>window.POW_CHALLENGE_DATA={}</script>", 202),
    Reply('<script src="https://ct.captcha-delivery.com/c.js"></script>', 403),
    Reply('<h1>Please verify you are human</h1><div class="g-recaptcha"></div>'),
]


@pytest.mark.parametrize("challenge", CHALLENGES, ids=lambda reply: str(reply.status))
def test_a_challenge_pauses_the_host_until_the_operator_brings_cookies(fleet, serve, challenge):
    def gate(hit):
        return "<p>real" if hit.headers.get("cookie") == "clearance=1" else challenge

    site = serve({"/": links("/a", "/b", "/c"), "/robots.txt": 404, "*": gate})
    assert fleet.crawl(Walker, url=site.url, concurrency=1).paused
    fleet.clock.sleep(700)
    assert (fleet.drain()["test"].is_open, seen(fleet), len(site.log)) == (True, ["/"], 4)
    assert [alert.subject for alert in fleet.alerts] == ["test: blocked"]
    cookies = [Cookie("clearance", "1", "127.0.0.1", "/"), Cookie("bank", "secret", ".bank.example", "/")]
    assert fleet.do("resume", cookies=cookies).result.verdict == "complete"
    assert [each["text"] for each in fleet.entities()[1:]] == ["real"] * 3


@pytest.mark.parametrize(
    "page",
    [
        '<h1>Contact</h1><form><textarea></textarea>Confirm you are human<div class="g-recaptcha"></div></form>',
        "<p>A challenge page sets <code>window._cf_chl_opt</code>",
        "<title>Just a moment</title><p>" + "An essay on patience, and on CAPTCHAs. " * 40,
        '<p>News</p><script src="/cdn-cgi/challenge-platform/scripts/jsd/main.js"></script>',
        "<title>Login problem - Forum</title><p>" + "A post. " * 30 + '<form>Login <input type="password"></form>',
    ],
)
def test_an_ordinary_page_is_not_taken_for_a_challenge_or_a_login(fleet, serve, page):
    assert fleet.crawl(Walker, url=serve({"/": page}).url).result.verdict == "complete"


def test_pause_stops_requests_until_resume(fleet, serve):
    def pause_on_the_way(hit):
        control.pause(fleet.data, "test")
        return links("/b")

    site = serve({"/": links("/a"), "/a": pause_on_the_way, "/b": "ok"})
    assert (fleet.crawl(Walker, url=site.url, patience=10**6).is_open, site.hits("/b"), fleet.alerts) == (True, [], [])
    assert (fleet.do("resume").result.verdict, len(seen(fleet))) == ("complete", 3)


def test_a_session_that_ends_between_unchanged_runs_is_just_renewed(fleet, serve):
    club, fleet.credentials = Club(serve, pages=2), GOOD

    def page(hit):
        answer = club.page(hit)
        return (
            answer
            if "guest" in answer
            else 304
            if "if-none-match" in hit.headers
            else Reply(answer, headers={"ETag": '"1"'})
        )

    club.site.routes["*"] = page
    for _ in range(8):
        assert fleet.crawl(Member, url=club.site.url).result.verdict == "complete"
        club.sessions |= dict.fromkeys(club.sessions, 0)


@pytest.mark.parametrize(
    ("answer", "cause"), [(500, "HTTP 500"), (501, "HTTP 501"), (429, "HTTP 429"), (None, "closed without an answer")]
)
def test_a_login_that_breaks_off_after_the_password_says_why_and_is_not_repeated_unasked(fleet, serve, answer, cause):
    club, fleet.credentials = Club(serve), BAD
    club.site.routes["/login"] = lambda hit: answer if hit.method == "POST" else club.login(hit)
    assert (cause in fleet.crawl(Member, url=club.site.url).suspension.reason, club.logins) == (True, 1)
    assert (cause in str(fleet.alerts), cause in fleet.do("resume").suspension.reason, club.logins) == (True, True, 2)


def test_a_password_that_has_worked_is_tried_three_times_before_the_status_is_named(fleet, serve):
    club, fleet.credentials = Club(serve, pages=1), GOOD
    fleet.crawl(Member, url=club.site.url)
    club.sessions.clear()
    club.site.routes["/login"] = lambda hit: 500 if hit.method == "POST" else club.login(hit)
    assert ("HTTP 500" in fleet.crawl(Member, url=club.site.url).suspension.reason, club.logins) == (True, 4)


def test_a_refusal_names_an_error_status(fleet, serve):
    club, fleet.credentials = Club(serve), GOOD
    club.site.routes["/login"] = lambda hit: Reply("Wrong token", 403) if hit.method == "POST" else club.login(hit)
    assert fleet.crawl(Member, url=club.site.url).suspension.reason.endswith("after HTTP 403 Forbidden")


def test_a_session_id_in_a_url_is_not_shown_and_an_ordinary_cookie_is_content(fleet, serve):
    cookies = ["session=k3Jq8ZpL20xWv7Ta", "last_author=ursula-le-guin"]
    home = Reply(
        "<p>ursula-le-guin</p>" + links(*(f"/{to}?token=k3Jq8ZpL20xWv7Ta" for to in "ab")),
        headers={"Set-Cookie": cookies},
    )
    run = fleet.crawl(Walker, url=serve({"/": home, "/a?token=k3Jq8ZpL20xWv7Ta": links("/c")}).url)
    shown = repr([list(fleet.reader.entities()), list(fleet.reader.errors()), run.result.stats.problems])
    assert ("k3Jq8" in shown, "ursula-le-guin" in shown) == (False, True)
