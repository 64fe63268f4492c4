import copy
import json
import pickle

import msgspec
import pytest

from trotline import Page


@pytest.fixture
def headers():
    return Page("https://shop.example/", b"", headers={"LINK": "/2", "ETag": "1"}).headers


def test_a_header_is_found_in_any_case(headers):
    assert (headers["Link"], headers.get("liNK"), headers.get("Other", 5), headers.get(None)) == ("/2", "/2", 5, None)
    assert all(("Link" in headers, "Link" in headers.keys(), ("Link", "/2") in headers.items()))  # noqa: SIM118
    assert (headers == {"Link": "/2", "Etag": "1"}, headers != {"Link": "/2", "Etag": "1"}) == (True, False)
    assert list(reversed(headers.keys())) == ["etag", "link"]


def test_a_header_is_changed_in_any_case(headers):
    headers["Link"] = "/3"
    headers.update({"A": "1"}, B="2")
    headers |= {"ETAG": "2"}
    assert (headers.setdefault("LINK", "/4"), headers.pop("A"), headers.pop("A", None)) == ("/3", "1", None)
    del headers["B"]
    assert list(headers.items()) == [("link", "/3"), ("etag", "2")]


def test_a_copy_ignores_case_too(headers):
    copies = headers.copy(), copy.deepcopy(headers), pickle.loads(pickle.dumps(headers))
    for each in (*copies, headers | {"Etag": "2"}, {"Link": "/1"} | headers):
        assert (each["Link"], len(each)) == ("/2", 2)


def test_headers_are_json(headers):
    assert json.loads(json.dumps(headers)) == json.loads(msgspec.json.encode(headers)) == {"link": "/2", "etag": "1"}


@pytest.mark.parametrize(
    "header",
    [
        '</a?p=2;x=1,2>; rel="next", </a?p=9>; rel="last"',
        "</a?p=9>;rel=last,</a?p=2;x=1,2>;REL=Next",
        '</a?p=9>; title="rel=next, <x>; rel=next"; rel=last, <https://a.example/a?p=2;x=1,2>; rel="prefetch next"',
    ],
)
def test_the_links_of_a_relation(header):
    page = Page("https://a.example/b/", b"", headers={"Link": header})
    assert (page.header_links("next"), page.header_links("prev")) == (["https://a.example/a?p=2;x=1,2"], [])
