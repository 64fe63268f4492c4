from datetime import timedelta

import pytest

from tests.spiders import Book
from trotline import Spider, SpiderError
from trotline.authoring.settings import settings_of


def settings(**given):
    return settings_of(type("Shop", (Spider,), {"url": "https://shop.example/", "name": "shop", **given})())


def test_the_defaults_are_polite_and_set_no_limit():
    found = settings()
    assert (found.delay, found.robots, found.every, found.timezone.key) == (1, True, None, "UTC")
    assert (found.max_pages, found.max_depth, found.max_time, found.max_items) == (None, None, None, {})


@pytest.mark.parametrize(
    ("name", "given", "read"),
    [
        ("delay", "0.5", 0.5),
        ("delay", "250ms", 0.25),
        ("max_time", "1h 30m", 5400),
        ("max_age", timedelta(days=1), (86400, 86400, False)),
        ("every", "6h", 21600),
        ("every", "0 6 * * mon", "0 6 * * mon"),
        ("url", [" https://a.example ", "http://b.example"], ("https://a.example", "http://b.example")),
        ("hosts", "https://CDN.example:443/", ("cdn.example",)),
        ("hosts", ["*.bücher.example", "a.example:81", "*"], ("*.xn--bcher-kva.example", "a.example:81", "*")),
        ("headers", {"User-Agent": " Bot "}, {"user-agent": "Bot"}),
        ("max_items", 5, {"*": 5}),
        ("max_items", {Book: 5, "post": 2}, {"book": 5, "post": 2}),
        ("max_depth", 0, 0),
    ],
)
def test_a_setting_is_read_as_people_write_it(name, given, read):
    assert getattr(settings(**{name: given}), name) == read


@pytest.mark.parametrize(
    ("name", "given"),
    [
        *(("url", each) for each in ((), "shop.example", "ftp://shop.example/", 5)),
        *(("name", each) for each in ("../shop", "my shop", "")),
        *(("delay", each) for each in (-1, "1,5", "1M", "soon", True, float("nan"), (1,))),
        *(("every", each) for each in ("30s", "daily", "0 6 * *", "0 0 6 * * *", "0 0 30 2 *")),
        *(("timezone", each) for each in ("Paris", "Europe", None)),
        *(("hosts", each) for each in ("a.example/docs", "a.example, b.example", "cdn*.example")),
        ("timeout", 0),
        ("concurrency", 0),
        ("max_pages", "10"),
        ("max_items", {"book": 0}),
        ("robots", "False"),
        ("headers", ["Accept: */*"]),
        ("proxy", "socks5://proxy.example"),
    ],
)
def test_a_wrong_setting_is_refused_by_name(name, given):
    with pytest.raises(SpiderError, match=f"^`{name}` "):
        settings(**{name: given})


@pytest.mark.parametrize("given", [{"headers": {"Authorization": "secret\n"}}, {"proxy": "me:secret@proxy.example"}])
def test_a_refusal_does_not_show_a_secret(given):
    with pytest.raises(SpiderError) as refusal:
        settings(**given)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("max_page", "`max_pages`"),
        ("start_urls", "use `url`"),
        ("exclude", "`follow`"),
        ("cookies", '"Cookie"'),
        ("custom_settings", "`delay`"),
        ("max_requests_per_crawl", "use `max_pages`"),
    ],
)
def test_a_name_that_would_be_ignored_is_refused_with_advice(name, advice):
    with pytest.raises(SpiderError, match=advice):
        settings(**{name: 5})


def test_a_spider_may_have_attributes_of_its_own():
    assert settings(currency="EUR", max_page=5, __annotations__={"max_page": int}).max_pages is None


def test_a_name_from_elsewhere_can_be_kept_as_the_refusal_says():
    with pytest.raises(SpiderError, match="as in `exclude: list = "):
        settings(exclude=["/cart"])
    own = {"exclude": ["/cart"], "rules": lambda self, page: None, "cookies": property(lambda self: {})}
    assert settings(**own, __annotations__={"exclude": list}).name == "shop"
