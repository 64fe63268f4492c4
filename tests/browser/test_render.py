import time

import pytest

from tests.browser.apps import Reading, Seen, app, as_json, seen
from tests.site import Reply, links, with_etags
from trotline import Click, Fill, Request, Scroll, Spider, SpiderError, Wait, follow
from trotline.authoring.errors import TrotlineError
from trotline.browser import tab, traffic
from trotline.sites import Website


def test_a_page_is_read_once_its_requests_and_timers_are_over(fleet, serve):
    script = "get('/a').then(say).then(() => setTimeout(() => get('/b').then(say), 600)); setInterval(() => 0, 50)"
    shadow = "document.querySelector('x-y').attachShadow({mode: 'open'}).innerHTML = '<p>in <slot></slot></p>'"
    page = app(f"{shadow}; {script}", "<noscript><p>Turn it on</p></noscript><x-y>a slot</x-y><p>Caf\xe9</p>")
    routes = {"/": Reply(page.encode("cp1252"), type="text/html; charset=windows-1252")}
    site = serve(routes | {"/a": as_json("één"), "/b": as_json("twee")})
    assert fleet.crawl(Reading, url=site.url).result.verdict == "complete"
    assert seen(fleet) == {"/": ["in a slot", "Café", "één", "twee"]}
    assert len(site.hits("/")) == 1


def test_a_page_that_never_rests_is_read_after_its_slow_data(fleet, serve, monkeypatch):
    monkeypatch.setattr(tab, "_RESTLESS", 0.8)
    script = "setInterval(() => document.title = Date.now(), 50); get('/slow').then((x) => setTimeout(say, 250, x))"
    site = serve({"/": app(script), "/slow": lambda hit: time.sleep(1) or as_json("late")})
    fleet.crawl(Reading, url=site.url, timeout=600)
    assert seen(fleet) == {"/": ["late"]}


def test_a_recrawl_sees_new_data_behind_an_unchanged_shell_and_a_reparse_asks_for_nothing(fleet, serve):
    routes = {"/": app("get('/data').then(say)"), "/data": as_json("old")}
    site = serve(with_etags(routes))
    fleet.crawl(Reading, url=site.url, render=False)
    fleet.crawl(Reading, url=site.url)
    routes["/data"] = as_json("new")
    fleet.crawl(Reading, url=site.url)
    assert seen(fleet) == {"/": ["new"]}

    class Louder(Reading):
        def parse(self, page):
            yield Seen(path="/", lines=[page.text("p").upper()])

    site.log.clear()
    fleet.browser = None
    fleet.add(Louder, url=site.url)
    assert fleet.do("reparse").result.verdict == "complete"
    assert (seen(fleet), site.log) == ({"/": ["NEW"]}, [])


def test_a_stamp_does_not_stand_for_a_page_that_was_fetched_another_way(fleet, serve):
    class Stamped(Reading):
        def start(self):
            yield follow(Request(self.url, stamp="same"), self.parse)

    site = serve({"/": app("say('drawn')")})
    for render in (False, True, True):
        fleet.crawl(Stamped, url=site.url, render=render)
    assert (seen(fleet), len(site.hits("/"))) == ({"/": ["drawn"]}, 2)


def test_one_request_carries_its_own_waits_and_clicks(fleet, serve):
    body = '<button id="more">More</button><input id="q"><select><option>S</option><option>XL</option></select>'
    script = """
        let clicks = 0, screens = 0;
        more.onclick = () => get('/n').then(() => { say(`click ${++clicks}`); more.disabled = clicks == 2 });
        q.onkeydown = (event) => event.key == 'Enter' && say(q.value + document.querySelector('select').value);
        const grow = () => document.body.style.height = `${2000 * (screens + 1)}px`;
        onscroll = () => scrollY > 2000 * screens + 1000 && screens < 2 && (say(`screen ${++screens}`), grow());
        grow();
    """
    site = serve({"/": app("say('not run')"), "/app": app(script, body), "/n": as_json(0)})

    class Mixed(Reading):
        render = False

        def start(self):
            actions = [Click("#absent", optional=True), Click("#more", times=9), Fill("select", "XL")]
            actions += [Fill("#q", "oar", enter=True), Wait("p"), Wait("#absent", gone=True), Scroll()]
            yield follow([self.url, Request("/app", render=actions)], self.parse)

    assert fleet.crawl(Mixed, url=site.url).result.verdict == "complete"
    assert seen(fleet) == {"/": [], "/app": ["click 1", "click 2", "oarXL", "screen 1", "screen 2"]}


def test_each_route_in_a_fragment_is_a_page(fleet, serve):
    site = serve({"/": app("document.title = location.hash || 'home'", links("#/books/1", "#top", "#/"))})
    fleet.crawl(Website, url=site.url, render=True, delay=0)
    titles = {each["url"].removeprefix(site.url): each["title"] for each in fleet.entities()}
    assert (titles, len(site.hits("/"))) == ({"/": "home", "/#/books/1": "#/books/1"}, 2)


def test_a_script_that_reloads_without_end_is_a_redirect_loop(fleet, serve):
    fleet.crawl(Reading, url=serve({"/": app("location.reload()")}).url)
    assert fleet.errors() == {"/": ("failed", "a redirect loop, or more than 20 navigations")}


def test_what_is_not_a_good_html_page_never_reaches_the_browser(fleet, serve):
    runs = "<script>fetch('/ran')</script>"
    site = serve({"/": as_json(1), "/gone": Reply(runs, 404), "/wall": Reply(runs + "_cf_chl_opt", 403)})
    run = fleet.crawl(Reading, url=[site.url + path for path in ("/", "/gone", "/wall")], concurrency=1, patience=1)
    assert "Cloudflare" in run.paused[site.host]
    assert site.paths() == ["/robots.txt", "/", "/gone", "/wall"]


def test_a_page_whose_data_failed_is_tried_again_and_not_stored_empty(fleet, serve):
    site = serve({"/": app("get('/data').then(say)"), "/data": [503, as_json("here")]})
    assert fleet.crawl(Reading, url=site.url).result.verdict == "incomplete"
    assert fleet.errors() == {"/": ("failed", "a request of the page's failed: HTTP 503 Service Unavailable")}
    assert seen(fleet) == {}
    assert (fleet.do("retry").result.verdict, seen(fleet)) == ("complete", {"/": ["here"]})


def test_a_page_whose_data_never_comes_fails_but_one_that_polls_does_not(fleet, serve, monkeypatch):
    monkeypatch.setattr(traffic, "_FOR_A_POLL", 0.3)

    def never(hit):
        hit.connection.recv(1)

    routes = {"/": app("get('/data').then(say)"), "/chat": app("get('/poll'); say('hello')")}
    site = serve(routes | {"/data": never, "/poll": never})
    fleet.crawl(Reading, url=site.url, timeout=1)
    assert fleet.errors()["/"][0] == "failed"
    fleet.crawl(Reading, url=site.url + "/chat", timeout=600)
    assert seen(fleet) == {"/chat": ["hello"]}


def test_a_wait_says_that_a_page_is_whole_despite_a_broken_request(fleet, serve):
    site = serve({"/": app("fetch('/counter').then(() => say('all'))"), "/counter": 500})
    assert fleet.crawl(Reading, url=site.url, render=Wait("p")).result.verdict == "complete"


def test_a_429_for_a_pages_data_pauses_the_host(fleet, serve):
    site = serve({"/": app("get('/data')"), "/data": Reply("", 429, {"Retry-After": 900})})
    assert "429" in fleet.crawl(Reading, url=site.url, patience=1).paused[site.host]


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (Wait("#never"), "Wait('#never') was not done in time"),
        (Fill("a[", "hush"), "Fill('a[', ...) failed: it is no selector"),
    ],
)
def test_an_action_that_cannot_be_done_fails_its_page_by_name(fleet, serve, action, cause):
    fleet.crawl(Reading, url=serve({"/": app("")}).url, render=[action], timeout=30 if "selector" in cause else 4)
    assert fleet.errors() == {"/": ("failed", cause)}


def test_a_document_that_grows_past_max_size_is_refused(fleet, serve):
    fleet.crawl(Reading, url=serve({"/": app("say('x'.repeat(5000))")}).url, max_size=2000)
    assert fleet.errors() == {"/": ("failed", "larger than max_size (2,000 bytes)")}


def test_a_page_that_hangs_costs_only_itself(fleet, serve, monkeypatch):
    site = serve({"/hangs": app("for (;;);"), "/fine": app("say('fine')")})
    with monkeypatch.context() as patch:
        patch.setattr(tab, "_TO_READ", 0.2)
        fleet.crawl(Reading, url=site.url + "/hangs", timeout=1)
    assert fleet.errors()["/hangs"][0] == "failed"
    fleet.crawl(Reading, url=site.url + "/fine")
    assert seen(fleet) == {"/fine": ["fine"]}


def test_scripts_that_pages_share_are_fetched_once_a_run(fleet, serve):
    page = app("", links("/2") + '<script src="/app.js"></script>')
    site = serve({"/": page, "/2": page, "/app.js": Reply("document.write('<p>hi')", type="text/javascript")})
    fleet.crawl(Reading, url=site.url)
    assert (seen(fleet), len(site.hits("/app.js"))) == ({"/": ["hi"], "/2": ["hi"]}, 1)
    fleet.crawl(Reading, url=site.url)
    assert len(site.hits("/app.js")) == 2


@pytest.mark.parametrize(
    "wrong",
    [lambda: Request("/", render="yes"), lambda: Wait(-1), lambda: Click("a", times=0), lambda: Fill("a", None)],
)
def test_a_wrong_action_is_refused_where_it_is_written(wrong):
    with pytest.raises(SpiderError):
        wrong()


def test_a_spider_whose_file_renders_does_not_start_without_a_browser(fleet, serve):
    class Later(Spider):
        def parse(self, page):
            yield follow(Request("/app", render=True), self.parse)

    site, fleet.browser = serve({"/": ""}), None
    with pytest.raises(TrotlineError, match="test needs a browser"):
        fleet.crawl(Later, url=site.url)
    assert site.log == []
