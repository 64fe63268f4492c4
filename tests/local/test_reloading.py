import pytest

from tests.spiders import shop, shop_source
from trotline.engine.operations import control
from trotline.engine.runs import lifecycle
from trotline.local import targets
from trotline.local.reloading import Spiders
from trotline.local.runner import Runner


def test_an_open_run_keeps_its_code_until_it_is_resumed(serve, store, tmp_path):
    site, path = serve(shop()), tmp_path / "shop.py"
    path.write_text(shop_source(site.url + "/books", retries=1))
    with Runner(store, Spiders([targets.from_file(path)])) as runner:
        engine = runner.engine
        control.crawl(engine, "shop")
        run = lifecycle.advance(engine, "shop")
        path.write_text(shop_source(site.url + "/books", retries=2))
        assert engine.context(run).settings.retries == 1
        control.resume(engine, "shop")
        assert engine.context(lifecycle.advance(engine, "shop")).settings.retries == 2


@pytest.mark.parametrize("source", ["class Shop(", "", "raise SystemExit"])
@pytest.mark.slow
def test_a_reparse_ends_though_its_file_stops_loading(serve, store, tmp_path, monkeypatch, source):
    monkeypatch.setattr("trotline.local.runner._ARCHIVE_BATCH", 1)  # so that other processes are asked
    site, path, said = serve(shop(books=2)), tmp_path / "shop.py", []
    path.write_text(shop_source(site.url + "/books", delay=0))
    with Runner(store, Spiders([targets.from_file(path)], said.append)) as runner:
        control.crawl(runner.engine, "shop", path=str(path))
        runner.drain(["shop"])
        path.write_text(source)
        control.reparse(runner.engine, "shop")
        assert (runner.drain(["shop"])[0].result.verdict, len(said)) == ("complete", 1)
