import re
import subprocess
import sys
from datetime import date
from functools import partial
from pathlib import Path

import pytest

from tests.spiders import Shop, shop_source
from trotline import Page, Request, SpiderError, follow

SHOP = Shop()
ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("to", "urls"), [("a", ["a"]), (Request("a"), ["a"]), (None, []), (iter(["a", None, Request("b")]), ["a", "b"])]
)
def test_follow_takes_one_url_several_or_none(to, urls):
    job = follow(to, SHOP.book, id="7")
    assert ([request.url for request in job.to], job.step, job.args) == (urls, "book", {"id": "7"})


@pytest.mark.parametrize("step", [lambda page: [], partial(SHOP.book, id="7"), Shop.parse, "parse"])
def test_a_step_must_be_a_method_of_the_spider(step):
    with pytest.raises(SpiderError, match="needs a method of the spider"):
        follow("a", step)


def test_elements_in_place_of_urls_are_refused():
    page = Page("https://site.example/", b'<a href="b">')
    for to in (page.first("a"), page.all("a")):
        with pytest.raises(SpiderError, match="needs URLs, not elements"):
            follow(to, SHOP.parse)


@pytest.mark.parametrize("to", [7, b"a", {"url": "a"}, [["a"]]])
def test_anything_else_that_is_no_url_is_refused(to):
    with pytest.raises(SpiderError, match="needs a URL as text"):
        follow(to, SHOP.parse)


def test_arguments_must_fit_the_step():
    with pytest.raises(SpiderError, match=r"missing a required argument: 'id'"):
        follow("a", SHOP.book)
    with pytest.raises(SpiderError, match="unexpected keyword argument 'id'"):
        follow("a", SHOP.parse, id="7")
    with pytest.raises(SpiderError, match="by name"):
        follow("a", SHOP.book, "7")


@pytest.mark.parametrize("value", [date(2024, 3, 1), (1, 2), {1: "a"}, {"a"}, float("nan"), "\ud83d"], ids=ascii)
def test_an_argument_that_would_not_come_back_the_same_is_refused(value):
    with pytest.raises(SpiderError, match="cannot hold id="):
        follow("a", SHOP.book, id=value)


def test_arguments_are_kept_as_they_were_when_passed():
    trail = ["home"]
    job = follow("a", SHOP.book, id=trail)
    trail.append("later")
    assert job.args == {"id": ["home"]}


def test_a_body_is_encoded_one_way():
    assert Request("a").payload() is None
    assert Request("a", json={"b": 1, "a": []}).payload() == ("application/json", '{"a": [], "b": 1}')
    assert Request("a", form=[("q", "é &"), ("t", [1, 2])]).payload()[1] == "q=%C3%A9+%26&t=1&t=2"


def test_a_form_field_that_was_not_found_is_not_sent():
    assert Request("a", form={"token": None, "q": ""}).payload()[1] == "q="


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"json": {}, "form": {}}, "not both"),
        ({"form": "q=1"}, "takes names and values"),
        ({"method": "GET /"}, "not an HTTP method"),
        ({"headers": {"X-Key": "a\r\nHost: b"}}, "one line of ASCII"),
        ({"headers": {"X-Key:": "a"}}, "not a header's name"),
    ],
)
def test_a_request_that_cannot_be_sent_is_refused(options, message):
    with pytest.raises(SpiderError, match=message):
        Request("a", **options)


def test_mypy_accepts_the_example_and_rejects_wrong_arguments_to_a_step(tmp_path):
    example = shop_source("https://shop.example/books")
    (tmp_path / "good.py").write_text(example)
    for name, wrong in {"name": ', key=row["data-id"])', "type": ", id=7)", "missing": ")"}.items():
        (tmp_path / f"wrong_{name}.py").write_text(example.replace(', id=row["data-id"])', wrong))
    # The cache is the project's own, since checking the standard library afresh takes many seconds.
    result = subprocess.run([sys.executable, "-m", "mypy", tmp_path], cwd=ROOT, capture_output=True, text=True)
    assert set(re.findall(r"(\w+)\.py:\d+: error: .*\[([\w-]+)\]", result.stdout)) == {
        ("wrong_name", "call-arg"),
        ("wrong_type", "arg-type"),
        ("wrong_missing", "call-arg"),
    }
