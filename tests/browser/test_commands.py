import json
import os
import signal
import sys
from pathlib import Path

import pytest

from tests.browser.apps import app
from tests.harness import wait_until
from trotline.browser import Chromium


def processes():
    """By id: the parent's id and the command, of those that still run."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            state, parent = (folder / "stat").read_text().rpartition(")")[2].split()[:2]
            found[int(folder.name)] = int(parent), (folder / "cmdline").read_text(errors="replace") * (state != "Z")
        except OSError:
            continue
    return {id: each for id, each in found.items() if each[1]}


def descendants(root):
    everything, found = processes(), [root]
    for id in found:
        found += [child for child, (parent, _) in everything.items() if parent == id]
    return {id: everything[id][1] for id in found[1:]}


@pytest.fixture
def hung(trotline, serve, chromium_path):
    """A crawl whose page is keeping Chromium busy, the first time that it is asked for."""
    if sys.platform != "linux":
        pytest.skip("reads /proc")
    spins = "const call = new XMLHttpRequest; call.open('GET', '/spins', false); call.send(); for (;;);"
    site = serve({"/": [app(spins), app("say('calm')")]})
    crawl = trotline.start("crawl", site.url, "--render", "--delay", "0")
    wait_until(lambda: site.hits("/spins"))
    return crawl, descendants(crawl.pid)


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL])
def test_no_chromium_outlives_the_command(hung, blow):
    crawl, started = hung
    assert any("--type=renderer" in command for command in started.values())
    crawl.send_signal(blow)
    assert "Traceback" not in crawl.communicate(timeout=60)[1]
    wait_until(lambda: not started.keys() & processes().keys())


def test_a_page_is_tried_again_after_chromium_has_died(hung, trotline):
    crawl, started = hung
    os.kill(next(id for id, command in started.items() if "--headless" in command), signal.SIGKILL)
    assert (crawl.communicate(timeout=60)[1].count("Traceback"), crawl.returncode) == (0, 0)
    assert json.loads(trotline("export").stdout)["text"] == "calm"


def test_try_renders(trotline, serve, chromium_path):
    url = serve({"/": app("say(location.hash)")}).url
    tried = trotline("try", url, f"{url}/#/drawn", "--render", "--kind", "website", "--json")
    assert json.loads(tried.stdout)["entities"][0]["text"] == "#/drawn"


@pytest.mark.parametrize(
    ("option", "environment", "remedy"),
    [
        ("--render", {"PATH": "", "TROTLINE_CHROMIUM": ""}, "Chromium is not on the PATH: install it"),
        ("--capture", {"TROTLINE_CHROMIUM": "/no/such"}, "TROTLINE_CHROMIUM is /no/such, which is no program"),
        ("--render", {"TROTLINE_CHROMIUM": "false"}, "false does not start"),
    ],
)
def test_a_missing_chromium_is_named_before_the_first_request(trotline, serve, option, environment, remedy):
    site = serve()
    result = trotline("crawl", site.url, option, env=os.environ | environment)
    assert (result.returncode, site.log, "Traceback" in result.stderr) == (2, [], False)
    assert remedy in result.stderr


def test_try_names_a_missing_chromium_as_crawl_does(trotline, serve):
    site = serve()
    result = trotline("try", site.url, "--render", env=os.environ | {"TROTLINE_CHROMIUM": "/no/such"})
    assert (result.returncode, site.log, "--kind" in result.stderr) == (2, [], False)
    assert "needs a browser, but " in result.stderr


def test_a_missing_playwright_is_named_with_a_remedy_that_needs_no_clone(monkeypatch):
    monkeypatch.setitem(sys.modules, "playwright", None)
    assert "`browser` extra, or run `pip install playwright`" in Chromium().missing()


def test_a_plain_crawl_loads_nothing_of_the_browser_and_has_no_video(trotline, serve):
    result = trotline(
        "crawl", serve({"/": "Hi"}).url, "--delay", "0", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    )
    assert "trotline.engine.pipeline.work" in result.stderr
    assert not [name for name in ("playwright", "engine.fetch.rendering", "engine.video") if name in result.stderr]
    assert "has no video. To record one: trotline crawl" in trotline("video").stderr
