from unittest.mock import ANY

import pytest

from tests.spiders import shop


def test_the_listing_gives_each_spiders_schedule_and_next_run(stack, serve, clock):
    url = serve(shop(books=1)).url + "/books"
    stack.deploy("asked", url=url, every=None)
    stack.deploy("daily", url=url, every="0 6 * * *", timezone="Asia/Tokyo")
    stack.deploy("hourly", url=url, every="1h")
    found = stack.tick(command="list", spider="")["spiders"]
    assert found["asked"] == {
        "every": None,
        "min_interval": 0,
        "timezone": "UTC",
        "next_run": None,
        "needs_login": False,
        "timetable": None,
        "source": ANY,
    }
    assert (found["daily"]["every"], found["daily"]["next_run"] % 86400) == ("0 6 * * *", 21 * 3600)
    assert 0 <= clock.now() - found["hourly"]["next_run"] < 1
    stack.settle()
    later = stack.tick(command="list", spider="")["spiders"]["hourly"]["next_run"]
    assert 3500 < later - found["hourly"]["next_run"] <= 3600


def test_after_a_deploy_an_open_run_sets_out_again_with_the_new_steps(stack, serve):
    site = serve(shop(books=2))
    stack.deploy(url=site.url + "/books")
    stack.tick()
    stack.deliver(stack.jobs)
    stack.deploy(base="Walker", url=site.url + "/books", every="6h")
    stack.settle()
    assert (stack.reader.status()["state"], list(stack.reader.errors())) == ("complete", [])
    assert [each["_type"] for each in stack.reader.entities("shop")] == ["seen"] * 3


@pytest.mark.parametrize("paused", [False, True])
def test_removing_a_spiders_file_ends_its_run_and_its_alerts(stack, serve, clock, paused):
    site = serve(shop(books=2) | {"/book/1": 400})
    stack.deploy(url=site.url + "/books")
    stack.settle()
    assert [alert["Subject"] for alert in stack.alerts()] == ["[Test] shop: pages failed"]
    stack.tick(command="crawl", spider="shop")
    if paused:
        stack.tick(command="pause", spider="shop")
    (stack.folder / "shop.py").unlink()
    stack.deploy("other", url=site.url, every=None)
    site.log.clear()
    for _ in range(3):
        stack.settle()
        clock.sleep(86400)
    run = stack.reader.run("shop")
    assert (run.number, run.is_open, "has no spider named shop" in run.fault) == (2, False, True)
    assert (stack.alerts(), site.log) == ([], [])
    assert [book["_gone"] for book in stack.reader.entities("shop")] == [None, None]
