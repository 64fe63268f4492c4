import io
from types import SimpleNamespace

import pytest

from tests.moto_stack import make_store
from trotline.engine.model.runs import Run
from trotline.engine.storage.data import Data
from trotline.local.locks import locked, spider_lock


@pytest.fixture
def crawled(cli, site):
    assert cli("crawl", "shop.py").code == 0


@pytest.fixture
def on_moto(moto, monkeypatch):
    stack = SimpleNamespace(store=make_store())
    monkeypatch.setattr("trotline.aws.stack.stack_named", lambda _: stack)
    return Data(stack.store)


@pytest.mark.slow
def test_a_spider_goes_to_a_stack_and_back(cli, crawled, on_moto):
    there = cli("copy", "--to-stack", "Test")
    assert (there.code, there.out.splitlines()[-1]) == (0, "To go on there: trotline crawl shop --stack Test")
    assert cli("copy", "shop", "--stack", "Test", "--to", "back", "--json").json()["missing_bytes"] == 0
    for command in (("export", "--history"), ("status",), ("changes",)):
        assert cli(*command).out == cli(*command, "--stack", "Test").out == cli(*command, "--data", "back").out
    assert cli("drop", "shop", "--stack", "Test", "--yes").code == 0
    assert cli("status", "--stack", "Test").out == "No spiders yet.\n"


def test_an_open_run_on_a_stack_is_neither_dropped_nor_replaced(cli, crawled, on_moto):
    on_moto.current_runs.put({"shop": (run := Run("shop", 1, "running", 1, 1))})
    for command in (("drop", "shop", "--yes", "--stack", "Test"), ("copy", "--replace", "--to-stack", "Test")):
        refused = cli(*command)
        assert (refused.code, "trotline cancel shop --stack Test" in refused.err) == (2, True)
    assert on_moto.current_runs.get("shop") == run


def test_a_spider_that_is_being_crawled_is_neither_dropped_nor_replaced(cli, crawled, tmp_path):
    cli("copy", "--to", "other")
    with locked(tmp_path / "other", spider_lock("shop")):
        for command in (("drop", "shop", "--yes", "--data", "other"), ("copy", "--replace", "--to", "other")):
            assert "another process is at work on shop" in cli(*command).err
    assert len(cli("export", "--data", "other").lines()) == 2


def test_a_store_is_not_copied_onto_itself(cli, crawled, tmp_path):
    (tmp_path / "alias").symlink_to("trotline-data")
    assert "is where the data is already" in cli("copy", "--to", "alias", "--replace").err


@pytest.mark.parametrize(("terminal", "typed", "left"), [(0, "shop\n", 1), (1, "y\n", 1), (1, "", 1), (1, "shop\n", 0)])
def test_drop_asks_for_the_name_on_a_terminal(cli, crawled, monkeypatch, terminal, typed, left):
    monkeypatch.setattr("sys.stdin", stdin := io.StringIO(typed))
    stdin.isatty = lambda: terminal
    asked = cli("drop", "shop")
    assert (asked.code, "2 entities" in asked.err, "--yes" in asked.err) == (2 * left, terminal, not terminal)
    assert len(cli("status", "--json").json()) == left


def test_status_shows_what_is_stored_and_an_unfinished_drop(cli, crawled, monkeypatch):
    assert "2 files 60 bytes)" in cli("status").out

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("trotline.local.store.LocalStore.erase", interrupt)
        assert cli("drop", "shop", "--yes").code == 130
    assert cli("status").out.startswith("shop: unfinished drop\n")
    assert all("`trotline drop` again" in cli(*each).err for each in (["export"], ["crawl", "shop.py"]))
    assert (cli("drop", "shop", "--yes").code, cli("crawl", "shop.py", "--json").json()["run"]) == (0, 1)
