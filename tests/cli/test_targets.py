"""What a URL on the command line stands for, and what later commands keep of it."""

from base64 import b64encode
from pathlib import Path

import pytest

from tests.site import links
from trotline.engine.operations import control
from trotline.loading.loader import name_for
from trotline.local.runner import Runner
from trotline.reader import open_store

BASIC = "Basic " + b64encode(b"me:hunter2@").decode()
OWN_STEP = """
    def start(self):
        from tests.spiders import follow
        yield follow(self.url, self.parse)

    def parse(self, page):
        from tests.spiders import Seen
        yield Seen(path=self.url)
"""


@pytest.fixture
def guarded(serve):
    """A site of three pages behind a password."""
    pages = {"/": links("/a", "/b"), "/a": "<p>a", "/b": "<p>b"}
    site = serve({"*": lambda hit: pages.get(hit.path, 404) if hit.headers.get("authorization") == BASIC else 401})
    site.typed, site.pages = f"http://me:hunter2%40@{site.host}/", pages
    return site


@pytest.fixture
def paused(cli, monkeypatch):
    """Runs `crawl`, which is paused before its first request."""

    def crawl(*arguments):
        drain = Runner.drain

        def pause_first(runner, names, *rest, **options):
            control.pause(runner.engine.data, names[0])
            return drain(runner, names, *rest, **options)

        with monkeypatch.context() as patch:
            patch.setattr(Runner, "drain", pause_first)
            assert cli("crawl", *arguments, "--delay", "0").code == 4

    return crawl


def write_file_for(cli, url):
    path = Path(cli("new", url, "--kind", "website", "--json").json()["path"])
    path.write_text(path.read_text() + "    delay = 0\n" + OWN_STEP)
    return path


@pytest.mark.parametrize("by_name", [False, True], ids=["resume", "crawl NAME"])
def test_a_paused_run_goes_on_with_its_password_agent_and_robots_option(cli, guarded, paused, by_name):
    paused(guarded.typed, "--user-agent", "My Bot", "--ignore-robots")
    guarded.pages["/robots.txt"] = "User-agent: *\nDisallow: /a"
    done = cli("crawl", name_for(guarded.url), "--delay", "0") if by_name else cli("resume")
    assert (done.code, len(cli("export").lines())) == (0, 3)
    assert {hit.headers["user-agent"] for hit in guarded.log} == {"My Bot"}


@pytest.mark.slow
def test_later_commands_have_the_password_and_the_agent_and_obey_robots_txt(cli, guarded):
    name, guarded.pages["/b"] = name_for(guarded.url), 400
    assert cli("crawl", guarded.typed, "--delay", "0", "--user-agent", "My Bot", "--ignore-robots").code == 3
    guarded.pages["/b"] = "<p>b"
    assert (cli("retry").code, cli("try", name).code) == (0, 0)
    guarded.pages["/robots.txt"] = "User-agent: *\nDisallow: /c"
    guarded.pages["/a"], guarded.pages["/c"] = links("/c"), "<p>c"
    done = cli("crawl", name, "--delay", "0")
    assert (done.code, "keeps --user-agent from" in done.err, guarded.hits("/c")) == (0, True, [])
    assert {hit.headers["user-agent"] for hit in guarded.log} == {"My Bot"}
    cli("crawl", guarded.url, "--delay", "0")
    assert guarded.log[-1].headers["user-agent"].startswith("Trotline/")


def test_the_password_is_not_shown_exported_or_copied_and_goes_with_a_drop(cli, guarded):
    name = name_for(guarded.url)
    shown = [cli("crawl", guarded.typed, "--delay", "0", "--json"), cli("status", "--json"), cli("export")]
    cli("export", "-o", "all.warc")
    cli("copy", "--to", "there")
    texts = [each.out + each.err for each in shown] + [Path("all.warc").read_text()]
    assert [text for text in texts if "hunter2" in text or BASIC in text] == []
    assert cli("crawl", name, "--delay", "0", "--data", "there").code == 3
    cli("drop", name, "--yes")
    assert cli("crawl", guarded.url, "--delay", "0").code == 3


def test_a_file_gets_the_password_for_that_origin_only_and_never_sees_it(cli, guarded, serve):
    path, other = write_file_for(cli, guarded.typed), serve({"/": "ok"})
    assert (cli("crawl", guarded.typed).code, cli("crawl", path.stem).code) == (0, 0)
    assert "hunter2" not in path.read_text() + cli("export").out
    path.write_text(path.read_text().replace(guarded.url, other.url))
    cli("crawl", path.stem)
    assert {hit.headers.get("authorization") for hit in other.log} == {None}


@pytest.mark.parametrize("command", ["crawl", "try"])
def test_a_url_stands_for_the_file_that_was_written_for_it(cli, serve, command):
    site = serve({"/": "<p>home"})
    path = write_file_for(cli, site.url)
    done = cli(command, site.url + "/", "--json")
    assert (done.code, f"Using {path.resolve()}" in done.err, "seen" in done.out) == (0, True, True)
    assert "change its class" in cli(command, site.url, "--kind", "phpbb").err
    path.write_text("class (")
    assert f"{path}, line 1" in cli(command, site.url).err


def test_the_file_is_found_after_it_was_renamed_and_kept_its_spiders_name(cli, serve):
    site = serve({"/": "<p>home"})
    path = write_file_for(cli, site.url)
    path.write_text(path.read_text() + f"\n    name = {path.stem!r}\n")
    path.rename("spiders/docs.py")
    Path("spiders/unrelated.py").write_text("class (")
    assert "docs.py, which" in cli("crawl", site.url).err


def test_a_url_leaves_alone_the_file_of_another_url_with_the_same_name(cli, serve):
    site = serve({"/a-b": "<p>one", "/a/b": "<p>two"})
    path = write_file_for(cli, site.url + "/a-b")
    cli("crawl", path.stem)
    assert cli("crawl", site.url + "/a/b", "--delay", "0", "--json").json()["spider"] != path.stem
    assert [each["_type"] for each in cli("export", path.stem).lines()] == ["seen"]


@pytest.mark.parametrize("command", ["reparse", "retry", "resume"])
def test_a_urls_run_goes_on_with_the_file_that_was_written_since(cli, serve, paused, command):
    site = serve({"/": "<p>home"})
    paused(site.url, "--kind", "website") if command == "resume" else cli("crawl", site.url, "--delay", "0")
    cli("new", site.url)
    assert (cli(command).code, open_store().run().result.verdict) == (0, "complete")
