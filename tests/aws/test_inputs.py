"""Lists, tables of sites and secrets through the real handlers."""

import io
import json
from types import SimpleNamespace

import boto3
import pytest

from tests.cli.conftest import cli  # noqa: F401
from trotline.authoring.errors import TrotlineError
from trotline.aws import runtime, secrets
from trotline.engine.core.loaded_spider import LoadedSpider

# ruff: noqa: F811

SPIDER = """\
from trotline import Entity, Spider, field, secret

class Item(Entity):
    url: str = field(key=True)
    said: str

class Watch(Spider):
    delay = 0
    {body}

    def parse(self, page):
        yield Item(url=page.url, said=page.text())
"""


@pytest.fixture
def on_stack(stack, cli, monkeypatch):
    """Runs the command against the stack, whose functions do their work whenever it waits."""

    def command(command, spider, **arguments):
        answer = stack.tick(**json.loads(json.dumps({"command": command, "spider": spider, **arguments})))
        if "error" in answer:
            raise TrotlineError(answer["error"])
        return answer

    def set_secret(entry, value):
        return secrets.write(boto3.Session(), "Test", entry, value)

    remote = SimpleNamespace(store=stack.reader.data.store, command=command, set_secret=set_secret)
    monkeypatch.setattr("trotline.aws.stack.stack_named", lambda _: remote)
    monkeypatch.setattr(
        "trotline.backends.stack.runs.time", SimpleNamespace(time=stack.clock.now, sleep=lambda _: stack.settle())
    )
    runtime.load.cache_clear()
    return lambda *words: cli(*words, "--stack", "Test")


def deploy(stack, *lines):
    (stack.folder / "watch.py").write_text(SPIDER.format(body="\n    ".join(lines)))
    runtime.load.cache_clear()


def urls_of(stack, name):
    return sorted(each["url"] for each in stack.reader.entities(name))


def test_a_list_is_queued_over_several_invocations(stack, serve, monkeypatch):
    urls = sorted(f"{site.url}/{n}" for site in (serve({"*": "ok"}), serve({"*": "ok"})) for n in range(4))
    (stack.folder / "list.txt").write_text("\n".join(urls))
    deploy(stack, 'urls = "list.txt"', 'every = "1d"')
    monkeypatch.setattr("trotline.engine.runs.seeding._CHUNK", 3)
    with monkeypatch.context() as patch:
        jobs_for_listed = LoadedSpider.jobs_for_listed
        patch.setattr(
            "trotline.engine.core.loaded_spider.LoadedSpider.jobs_for_listed",
            lambda self, url: stack.clock.sleep(40) or jobs_for_listed(self, url),
        )
        stack.tick()
    assert stack.reader.data.current_runs.get("watch").seeded[1] == 3

    stack.settle()

    assert urls_of(stack, "watch") == urls


def test_a_list_from_the_command_line_reaches_the_functions(stack, on_stack, serve, tmp_path):
    site = serve({"*": "ok"})
    for paths in ("ab", "bc"):
        (tmp_path / "pages.txt").write_text("".join(f"{site.url}/{path}\n" for path in paths))
        assert on_stack("crawl", "--urls", "pages.txt", "--delay", "0").code == 0
        assert urls_of(stack, "pages") == [f"{site.url}/{path}" for path in paths]
    assert on_stack("crawl", "pages", "--delay", "0").code == 0


def test_a_table_is_crawled_by_its_files_name_and_each_row_has_its_schedule(stack, on_stack, serve):
    site = serve({"*": "ok"})
    rows = [{"name": "one", "url": f"{site.url}/1", "every": "1h"}, {"name": "two", "url": f"{site.url}/2"}]
    deploy(stack, f"sites = {rows}")

    listing = stack.tick(command="list", spider="")["spiders"]

    assert {name: each["every"] for name, each in listing.items()} == {"one": 3600, "two": None}
    assert "2 spiders: 2 complete" in on_stack("crawl", "watch").out
    assert (urls_of(stack, "one"), urls_of(stack, "two")) == ([f"{site.url}/1"], [f"{site.url}/2"])


def test_a_scheduled_run_waits_for_its_secret(stack, on_stack, serve, monkeypatch):
    site = serve({"*": lambda hit: hit.headers["x-key"]})
    deploy(stack, f'url = "{site.url}/"', 'every = "1d"', 'headers = {"X-Key": secret("SHOP_KEY")}')
    assert stack.tick(command="missing logins", spider="") == {"spiders": [], "secrets": ["SHOP_KEY"]}
    stack.tick()
    stack.deliver(stack.jobs)
    stack.tick()
    assert "trotline secret SHOP_KEY --stack Test" in stack.alerts()[0]["Message"]
    assert site.log == []

    monkeypatch.setattr("sys.stdin", io.StringIO("from-ssm-4711\n"))
    assert on_stack("secret", "SHOP_KEY").code == 0
    stack.settle()

    assert site.hits("/")[0].headers["x-key"] == "from-ssm-4711"
    assert next(iter(stack.reader.entities("watch")))["said"] == "__secret.SHOP_KEY__"


def test_a_typed_credential_goes_by_way_of_ssm(stack, on_stack, serve):
    site = serve({"*": "ok"})
    deploy(stack, f'url = "{site.url}/"', "depth = 1")

    assert on_stack("crawl", "watch", "--header", "X-Api-Key: typed-4711", "--set", "depth=2").code == 0

    assert site.hits("/")[0].headers["x-api-key"] == "typed-4711"
    assert "typed-4711" not in repr(stack.reader.run("watch"))
    assert "Did you mean `depth`" in on_stack("crawl", "watch", "--set", "dpeth=2").err
