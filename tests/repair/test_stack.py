"""A repair on a stack, on an emulator: in the alert, and from the operator's own copy of the spider."""

import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.harness import FakeClock
from tests.repair.shop import SPIDER, Shop, book
from trotline.aws import runtime
from trotline.aws import stack as aws
from trotline.repair import finding


@pytest.fixture
def clock():
    return FakeClock(time.time())


@pytest.fixture
def redesigned(stack, serve):
    """The spider's source, once its second run has been started on a new design."""
    shop = Shop(books=list(map(book, range(4))))
    source = SPIDER.format(url=serve({"*": shop}).url)
    (stack.folder / "shop.py").write_text(source)
    runtime.load.cache_clear()
    stack.tick(command="crawl", spider="shop")
    stack.settle()
    shop.new = {"book"}
    stack.tick(command="crawl", spider="shop")
    return source


def test_the_alert_says_so_and_the_local_file_is_mended_from_the_stacks_data(stack, redesigned, cli, monkeypatch):
    stack.settle()
    (alert,) = stack.alerts()
    assert "A repair has been found for" in alert["Message"]
    assert "  trotline repair shop --stack Test\n" in alert["Message"]

    monkeypatch.setattr(aws, "stack_named", lambda _: SimpleNamespace(store=stack.reader.data.store))
    Path("project/spiders").mkdir(parents=True)
    monkeypatch.chdir("project")
    Path("spiders/shop.py").write_text(redesigned)
    result = cli("repair", "shop", "--stack", "Test", "--apply")
    assert result.code == 0, result.out + result.err
    assert "trotline deploy --stack Test" in result.out
    assert (stack.folder / "shop.py").read_text() == redesigned

    (stack.folder / "shop.py").write_text(Path("spiders/shop.py").read_text())
    runtime.load.cache_clear()
    stack.tick(command="reparse", spider="shop")
    stack.settle()
    assert stack.reader.status("shop")["state"] == "complete"
    assert list(stack.reader.changes("shop")) == []


@pytest.mark.parametrize("fault", [MemoryError, KeyboardInterrupt])
def test_a_search_that_fails_or_ends_the_process_does_not_cost_the_alert(stack, redesigned, monkeypatch, fault):
    def fail(*_):
        raise fault

    monkeypatch.setattr(finding, "find_repair", fail)
    if fault is KeyboardInterrupt:
        with pytest.raises(fault):
            stack.settle()
    stack.settle()
    (alert,) = stack.alerts()
    assert "Run 2 is incomplete" in alert["Message"]
    assert "repair" not in alert["Message"]
