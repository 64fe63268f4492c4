from base64 import b64encode

import pytest

from tests.browser.apps import Reading, app, as_json
from tests.harness import Crash
from tests.site import Reply, links
from trotline import Click, Fill, follow
from trotline.authoring.session import Credentials
from trotline.browser.camera import caption
from trotline.engine.video import capture

PASSWORD = "Correct Horse 9"
# The share of each frame, below its caption, that is mostly red, green or blue.
WATCH = """async (data) => {
    const player = document.createElement("video"), shares = [];
    const next = (event) => new Promise((done, fail) => Object.assign(player, {[event]: done, onerror: fail}));
    player.src = URL.createObjectURL(new Blob([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))]));
    await next("onloadeddata");
    for (let second = player.duration - 1; second >= 0; second--) {
        player.currentTime = second + 0.5;
        await next("onseeked");
        let frame;  // it may come a moment after the event
        for (let tries = 0; tries < 3000 && frame?.timestamp !== second * 1e6; tries++) {
            await new Promise((done) => setTimeout(done, 10));
            frame?.close();
            try { frame = new VideoFrame(player) } catch { frame = null }
        }
        const pen = new OffscreenCanvas(1280, 720).getContext("2d");
        pen.drawImage(frame, 0, -48);
        frame.close();
        const dots = pen.getImageData(0, 0, 1280, 720).data, counts = [0, 0, 0];
        for (let at = 0; at < dots.length; at += 4)
            for (const c of [0, 1, 2]) counts[c] += 3 * dots[at + c] - dots[at] - dots[at + 1] - dots[at + 2] > 200;
        shares.unshift(counts.map((count) => count / 1280 / 720));
    }
    return shares;
}"""


@pytest.fixture
def watch(chromium):
    """Plays a video from its end to its start."""
    page = chromium.new_page()
    yield lambda content: page.evaluate(WATCH, b64encode(content).decode())
    page.close()


def colours(frames):
    return ["rgb"[frame.index(max(frame))] if max(frame) > 0.9 else "-" for frame in frames]


def test_the_video_of_a_javascript_only_sites_crawl_plays(trotline, serve, watch):
    script = "get('/data' + location.pathname).then(([colour, html]) => { document.body.bgColor = colour; say(html) })"
    data = {"/data/": as_json(["red", links("/2")]), "/data/2": as_json(["lime", links("/3")])}
    site = serve(data | dict.fromkeys(["/", "/2", "/3"], app(script)) | {"/data/3": as_json(["blue", "The end"])})
    crawled = trotline("crawl", site.url, "--render", "--capture", "--delay", "0")
    assert crawled.returncode == 0, crawled.stderr
    assert "page: 3 stored" in crawled.stdout
    assert "To save its video: trotline video" in crawled.stdout
    assert trotline("video", "-o", "run.webm").stdout == "Wrote run.webm\n"
    assert colours(watch((trotline.folder / "run.webm").read_bytes())) == ["r", "g", "b"]


def test_a_plain_spiders_video_is_made_from_the_archive_without_a_request(fleet, serve, store, watch):
    class Styled(Reading):
        render, capture = False, True

        def parse(self, page):
            yield follow(page.links("link"), self.style)
            yield follow(page.links("a"), self.parse)

        def style(self, page):
            pass

    active = '<meta http-equiv="refresh" content="0; /away"><img src="/img"><iframe src="/frame" hidden></iframe>'
    site = serve(
        {
            "/": f"<body bgcolor=red>{active}{links('/2')}<script>document.body.bgColor = 'white'</script>",
            "/2": f'<link rel="stylesheet" href="/css">{links("/json")}',
            "/css": Reply("html { background: blue }", type="text/css"),
            "/json": as_json({"a": "<body bgcolor=red>"}),
        }
    )
    run = fleet.crawl(Styled, url=site.url, concurrency=1)
    assert colours(watch(store.get_blob(run.result.video.blob))) == ["r", "b", "-", "-"]
    assert site.paths() == ["/robots.txt", "/", "/2", "/css", "/json"]
    assert list(store.blobs("videos/test")) == [(run.result.video.blob, run.result.video.size)]


def test_no_password_or_session_id_shows(fleet, serve, store, watch):
    """Whatever would give one away is red, and the rest of the text is blue."""
    form = """<style>* { font: bold 36px sans-serif; color: red } h1, button { color: blue }</style><h1>Log in</h1>
        <input id="pw" size="30"><button id="go">Show</button><div id="host"></div><iframe id="inner"></iframe>"""
    script = """go.onclick = () => {
        say(`You typed ${pw.value}`); say([...pw.value].map((c) => `<i>${c}</i>`).join(''));
        say(`<span style="text-transform: uppercase">${pw.value}</span>`); say('0123456789abcdef');
        host.attachShadow({mode: 'closed'}).textContent = pw.value;
        inner.contentDocument.write(`<h1 style="color: red">${pw.value}`);
        document.body.style.height = '2000px'; scrollTo(0, 30);
    }"""
    cookie = {"Set-Cookie": "session=0123456789abcdef; HttpOnly"}
    echo = f'<h1 style="color: blue">Hello</h1><h1 style="color: red">{PASSWORD} 0123456789abcdef</h1>'
    site = serve({"/login": Reply(app(script, form), headers=cookie), "/": echo})

    class Member(Reading):
        render, capture = False, True

        def login(self, session):
            session.browse("/login", Fill("#pw", session.password), Click("#go"))

    fleet.credentials = Credentials("me", PASSWORD)
    frames = watch(store.get_blob(fleet.crawl(Member, url=site.url).result.video.blob))
    assert [(red, blue > 0) for red, _, blue in frames] == [(0, True)] * 4


@pytest.mark.parametrize(
    ("asked", "shown"),
    [
        ("?user=me&p=a+b%2Bc*%C3%A9", "?user=me&p=***"),
        ("view?t=5&sid=" + "0a" * 16, "view?t=5"),
        ("cart;jsessionid=ABC123", "cart"),
        ("back?code=xyz#access_token=abc&state=1", "back?code=***#access_token=***&state=1"),
    ],
)
def test_a_caption_shows_no_secret(asked, shown):
    assert caption(f"https://a.example/{asked}", ["a b+c*é"]) == f"https://a.example/{shown}"


def test_a_long_run_has_a_short_video(fleet, serve, monkeypatch):
    monkeypatch.setattr(capture, "MOST_PAGES", 3)
    monkeypatch.setattr(capture, "MOST_LIVE", 1)
    site = serve({"*": links(*(f"/{number}" for number in range(30))), "/robots.txt": 404})

    class Wide(Reading):
        def parse(self, page):
            yield follow(page.links(), self.parse)

    run = fleet.crawl(Wide, url=site.url, render=False, capture=True)
    assert (run.result.stats.outcomes, run.result.video.pages, run.result.video.seconds) == ({"parsed": 31}, 3, 3)


@pytest.mark.parametrize("error", [RuntimeError("no ink"), Crash()])
def test_a_video_that_cannot_be_made_fails_no_run(fleet, serve, error):
    class Broken:
        def missing(self):
            return None

        def film(self, stills):
            raise error

    fleet.browser, run = Broken(), None
    for _ in range(10):
        try:
            run = (
                fleet.drain()["test"]
                if fleet.spiders
                else fleet.crawl(Reading, url=serve({"/": "<p>"}).url, render=False, capture=True)
            )
            break
        except Crash:
            fleet.restart()
    assert (run.result.verdict, run.result.video) == ("complete", None)
    assert run.notes[0].startswith("There is no video: ")
