"""What is taken for a session id, on sites that have one and on sites that only seem to."""

import hashlib
import re
from itertools import count
from urllib.parse import quote

import pytest

from tests.site import Reply, links, redirect
from tests.spiders import Seen, Walker, seen
from trotline import Request, follow
from trotline.engine.privacy.redact import remover
from trotline.sites import Website


def md5(number):
    return hashlib.md5(b"%d" % number).hexdigest()


def stored(fleet, site):
    return {page["url"].removeprefix(site.url): page for page in fleet.entities()}


@pytest.mark.parametrize("name", ["sid", "s", "sessionid"])
@pytest.mark.parametrize("story", ["/story", "/index.php", "/"])
@pytest.mark.parametrize("menu", [[], ["/"]])
@pytest.mark.parametrize("cookie", [None, "last_viewed", "last_session_viewed"])
@pytest.mark.slow
def test_stories_whose_ids_look_like_sessions_are_all_kept(fleet, serve, name, story, menu, cookie):
    site = serve({"/": links(*(f"{story}?{name}={md5(n)}" for n in range(3)))})
    for id in map(md5, range(3)):
        own = [f"{path}?{name}={id}" for path in (story, "/comments", "/print", "/share")]
        headers = {"Set-Cookie": cookie and f"{cookie}={id}; HttpOnly"}
        site.routes[own[0]] = Reply(f"<title>{id}</title>" + links(*own[1:], *menu), headers=headers)
        site.routes |= dict.fromkeys(own[1:], f"<title>{id}</title>" + links(own[0], *menu))
    assert fleet.crawl(Website, url=site.url, also_follow="copies,repeats").result.verdict == "complete"
    titles = {path: page["title"] for path, page in stored(fleet, site).items()}
    assert titles == {path: path.partition("=")[2] or None for path in site.routes}


def test_a_story_at_a_plain_url_keeps_the_id_on_its_own_links(fleet, serve):
    site = serve({"/": links("/news/0/", "/news/1/"), "*": "page"})
    for n in range(2):
        replies = [f"/reply?sid={md5(n)}&to={to}" for to in range(9)]
        site.routes[f"/news/{n}/"] = links("/", f"/print?sid={md5(n)}", f"/share?sid={md5(n)}", *replies)
    fleet.crawl(Website, url=site.url, also_follow="repeats")
    assert len(stored(fleet, site)) == 3 + 2 * 11


def test_a_redirect_to_a_story_keeps_its_id(fleet, serve):
    story = f"/story?sid={md5(1)}"
    own = [f"/{path}?sid={md5(1)}" for path in ("comments", "print", "share")]
    site = serve({"/": links("/latest"), "/latest": redirect(story), story: links(*own), "*": "page"})
    fleet.crawl(Website, url=site.url)
    assert stored(fleet, site).keys() == {"/", story, *own}


class Board:
    """A site that begins a session for each request that names none, and puts it in links unless a cookie has it."""

    PAGES = {
        "/": ["/index.php", "/forum?f=1", "/forum?f=2", "/faq"],
        "/index.php": ["/index.php", "/forum?f=1", "/forum?f=2", "/faq"],
        "/forum?f=1": ["/index.php", "/topic?t=1", "/topic?t=2"],
        "/forum?f=2": ["/index.php"],
        "/topic?t=1": ["/topic?t=2"],
        "/topic?t=2": [],
        "/faq": ["/", "/faq"],
    }

    def __init__(self, serve, name, cookie=None, *, forgets=False, redirects=False):
        self.name, self.cookie, self.forgets, self.redirects = name, cookie, forgets, redirects
        self.numbers, self.sessions = count(), set()
        self.site = serve({"*": self.answer})

    def answer(self, hit):
        path = re.sub(rf"[?&]{self.name}=\w+", "", hit.path)
        if path not in self.PAGES:
            return 404
        sent = hit.headers.get("cookie", "").partition("=")[2]
        id = sent or hit.path.rpartition("=")[2]
        if self.forgets or id not in self.sessions:
            self.sessions.add(id := md5(next(self.numbers)))
            if self.redirects:
                return redirect(self.with_id(path, id))
        urls = [url if sent == id else self.with_id(url, id) for url in self.PAGES[path]]
        return Reply(links(*urls), headers={"Set-Cookie": self.cookie and f"{self.cookie}={id}"})

    def with_id(self, url, id):
        return f"{url}{'&' if '?' in url else '?'}{self.name}={id}"


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("sid", {"cookie": "phpbb3_x_sid"}),
        ("s", {"cookie": "bbsessionhash"}),
        ("s", {"cookie": "bbsessionhash", "forgets": True}),
        ("osCsid", {"cookie": "osCsid"}),
        ("osCsid", {}),
        ("sid", {}),
        ("XTCsid", {"forgets": True}),
        ("session_id", {"redirects": True}),
    ],
)
@pytest.mark.parametrize("spider", [Website, Walker])
@pytest.mark.slow
def test_a_site_with_sessions_in_its_links_is_stored_once_and_stays_the_same(fleet, serve, spider, name, options):
    board = Board(serve, name, **options)
    for _ in range(2):
        board.sessions.clear()
        board.site.log.clear()
        assert fleet.crawl(spider, url=board.site.url, max_pages=50).result.verdict == "complete"
        assert len([path for path in board.site.paths() if path.startswith("/topic")]) == 2
    assert (fleet.changes(), fleet.do("reparse").result.verdict, fleet.changes()) == ([], "complete", [])
    if spider is Walker:
        assert seen(fleet) == sorted(Board.PAGES)
    else:
        pages = stored(fleet, board.site).items()
        assert {path: [url.removeprefix(board.site.url) for url in page["links"]] for path, page in pages} == {
            path: linked for path, linked in Board.PAGES.items() if path != "/index.php"
        }  # which is a copy of /
    assert not [id for id in board.sessions if id in repr(list(fleet.reader.entities(history=True)))]


def test_a_start_url_with_an_old_session_id_is_stored_without_it(fleet, serve):
    board = Board(serve, "sid")
    fleet.crawl(Walker, url=f"{board.site.url}/faq?sid={md5(-1)}")
    assert seen(fleet) == sorted(Board.PAGES)


def test_a_site_without_cookies_gets_its_session_back(fleet, serve):
    board = Board(serve, "sid")
    fleet.crawl(Website, url=board.site.url, also_follow="copies")  # or the start page is asked for twice
    assert len(board.sessions) == 1


def test_a_link_that_needs_the_cookies_id_to_act_is_followed_without_it(fleet, serve):
    site = serve({"/": Reply(links(f"/leave?sid={md5(1)}"), headers={"Set-Cookie": f"x_sid={md5(1)}"}), "*": "page"})
    fleet.crawl(Website, url=site.url)
    assert site.paths()[-1] == "/leave"


def test_a_guests_request_stores_no_id_of_the_session_that_it_was_given(fleet, serve):
    class Guest(Walker):
        def parse(self, page):
            yield follow(Request("/a", guest=True), self.as_guest)

        def as_guest(self, page):
            yield Seen(path="/a", text=page.html("p", absolute=True))

    site = serve({"/": "", "/a": Reply("<p>" + links(f"/t?sid={md5(1)}"), headers={"Set-Cookie": f"x_sid={md5(1)}"})})
    fleet.crawl(Guest, url=site.url)
    assert fleet.entities()[0]["text"] == links(site.url + "/t")


class Member(Walker):
    def login(self, session):
        session.get("/login")


@pytest.mark.parametrize("spider", [Walker, Member])
@pytest.mark.parametrize("cookie", ["last_viewed", "last_session_viewed", "lv", "product"])
def test_a_cookie_that_holds_content_erases_none(fleet, serve, spider, cookie):
    numbers = {f"/{n}": f"B00X4WHP5E{n:03}" for n in range(3)}
    site = serve({"/": links(*numbers), "/login": Reply(headers={"Set-Cookie": f"k={md5(1)}; HttpOnly"})})
    for path, number in numbers.items():
        site.routes[path] = Reply(f"<p>{number}", headers={"Set-Cookie": f"{cookie}={number}; HttpOnly"})
    for _ in range(2):
        fleet.crawl(spider, url=site.url)
        assert {each["path"]: each["text"] for each in fleet.entities()} == {"/": None, **numbers}


@pytest.mark.parametrize(
    ("cookie", "shown"),
    [
        ("k={}", "{}"),
        ("user={}", "{}"),
        ("plastics_review_session={}", "{}"),
        ("k={}.node1; HttpOnly", "{}"),
        ("k=s%3A{}.c2lnbmF0dXJl; HttpOnly", "{}"),
        ("k={}/a+b==", "{}&#47;a&#x2B;b=="),
        ("k={}/a+b==", "{}" + quote("/a+b==", safe="")),
    ],
)
def test_what_the_login_set_is_never_stored_though_the_site_renews_it(fleet, serve, cookie, shown):
    ids = count()

    def page(hit):
        id = md5(next(ids))
        body = f"<p>ann1987@example.org [{shown.format(id)}]</p>" + links("/a", "/b")
        return Reply(body, headers={"Set-Cookie": [cookie.format(id), "who=ann1987@example.org; HttpOnly"]})

    site = serve({"/robots.txt": 404, "*": page})
    for _ in range(2):
        fleet.crawl(Member, url=site.url)
        assert {each["text"] for each in fleet.entities()} == {"ann1987@example.org []"}


def test_a_cookie_from_the_spiders_headers_is_never_stored(fleet, serve):
    fleet.crawl(Walker, url=serve({"/": f"<p>[{md5(1)}]"}).url, headers={"Cookie": f"k={md5(1)}"})
    assert fleet.entities()[0]["text"] == "[]"


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("/t?sid=ID", "/t"),
        ("/t?sid=ID&amp;f=1#top", "/t?f=1#top"),
        ("/t?f=1&sid=ID&t=2", "/t?f=1&t=2"),
        ("/t?sid=ID&token=ID&f=1 and /u;jsessionid=ID?f=2", "/t?f=1 and /u?f=2"),
        ("/t?sid=0123456789abcdef, ID", "/t?sid=0123456789abcdef, "),
    ],
)
def test_a_parameter_goes_with_its_session_id(text, rest):
    assert remover([md5(1)])([text.replace("ID", md5(1))]) == [rest]
