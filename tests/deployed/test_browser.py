"""The browser function in the emulator, with the very Playwright and Chromium that a stack gets."""

import json

from msgspec.structs import replace

from tests.browser.apps import app, as_json
from tests.site import Reply, links
from trotline.engine.model.runs import ClosingState

SPIDER = """
from trotline import Entity, Spider, field, follow

class Seen(Entity):
    text: str = field(key=True)
    size: int

class App(Spider):
    url = {url!r}
    delay, timeout = 0.3, 60
    render = capture = True

    def parse(self, page):
        yield Seen(text=page.text("p"), size=len(page.body))
        yield follow(page.links(), self.parse)
        yield follow(page.attr("data-plain", of="i"), self.parse)
"""
# Random, so that no compression gets it under the 6 MB of a reply.
NOISE = """document.body.dataset.noise = Array.from({length: 110},
    () => btoa(String.fromCharCode(...crypto.getRandomValues(new Uint8Array(60000))))).join('')"""


def test_a_stack_renders_and_films_a_javascript_only_site(deploy, serve, trotline, chromium_path):
    site = serve(
        {
            "/": app("document.cookie = 'by=script'; get('/data').then(say)", links("/leaves")),
            "/data": as_json("drawn"),
            "/leaves": app("location = '/large'"),
            "/large": app(f"{NOISE}; say(document.cookie)", '<i data-plain="/text"></i>'),
            "/text": Reply("<p>plain</p>", type="text/plain"),
        }
    )
    stack = deploy({"app.py": SPIDER.format(url=site.url)})

    def on_stack(*words):
        done = trotline(*words, "--stack", "Trotline", env=stack.environment, timeout=400)
        assert done.returncode == 0, done.stdout + done.stderr + "\n".join(stack.logs("browser"))
        return done.stdout

    assert json.loads(on_stack("crawl", "app", "--json"))["video"]["pages"] == 3
    sizes = {each["text"]: each["size"] for each in map(json.loads, on_stack("export").splitlines())}
    assert (set(sizes), sizes["by=script"] > 8_000_000) == ({"drawn", "by=script", "plain"}, True)
    site.log[:] = [hit for hit in site.log if hit.path not in ("/data", "/favicon.ico")]
    assert site.paths() == ["/robots.txt", "/", "/leaves", "/large", "/text"]
    assert min(site.gaps()) > 0.25
    on_stack("video")
    assert (trotline.folder / "app-1.webm").read_bytes().count(b"\x9d\x01\x2a\x00\x05\x00\x03") == 3  # VP8, 1280 by 768
    assert len(list(stack.data.store.blobs("videos/app"))) == 1
    # As if the worker had run out of time before the video.
    stack.data.current_runs.update(
        "app",
        lambda run: replace(run, state="closing", closing=ClosingState("film"), result=replace(run.result, video=None)),
    )
    stack.wait_for(lambda: stack.tick() or not stack.data.current_runs.get("app").is_open, seconds=300)
    assert stack.data.current_runs.get("app").result.video.pages == 3
