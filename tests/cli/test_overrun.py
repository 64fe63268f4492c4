from types import SimpleNamespace

from tests.spiders import shop
from trotline.authoring.errors import TrotlineError


def test_status_warns_until_the_spiders_file_is_mended(cli, site, tmp_path):
    file = tmp_path / "shop.py"
    file.write_text(file.read_text().replace("delay = 0", "delay = 100\n    every = '2m'"))
    cli("crawl", "shop.py", "--delay", "0")
    found = cli("status", "--json").json()[0]["overrun"]
    assert found["text"] == (
        f"The schedule cannot keep up: a run makes about 3 requests to {found['host']}, which take 5 min at a delay "
        "of 100 s, but one is due every 2 min; run it less often (`every`), crawl less of the site, or shorten `delay` "
        "if the site allows it."
    )
    assert found["text"] in cli("status").out
    file.write_text(file.read_text().replace("2m", "1h") + "print('loaded')\n")
    assert cli("status", "--json").json()[0]["overrun"] is None
    file.write_text("broken(")
    assert found["text"] in cli("status").out


def test_status_of_a_stack_warns_until_a_mended_spider_is_deployed(cli, stack, serve, monkeypatch, capsys):
    def overrun():
        return cli("status", "--stack", "Test", "--json").json()[0]["overrun"]

    def refuse(*_):
        raise TrotlineError("not allowed")

    deployed = SimpleNamespace(store=stack.reader.data.store, command=lambda *_: stack.tick(command="list", spider=""))
    monkeypatch.setattr("trotline.aws.stack.stack_named", lambda _: deployed)
    url = serve(shop(books=2)).url + "/books"
    stack.deploy(url=url, every="1m", delay=30)
    stack.tick(command="crawl", spider="shop", options={"delay": 0})
    stack.settle()
    capsys.readouterr()  # the handlers' logs
    assert overrun()["takes"] > 60
    stack.deploy(url=url, every="1h", delay=30)
    assert overrun() is None
    deployed.command = refuse
    assert overrun()["takes"] > 60
