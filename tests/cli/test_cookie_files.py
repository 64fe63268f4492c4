import json

import pytest

from trotline.authoring.errors import TrotlineError
from trotline.cli.cookie_files import read_cookies
from trotline.engine.model.hosts import Cookie

LINE = "#HttpOnly_.shop.example\tTRUE\t/\tTRUE\t4102444800\tsid\ta=b"
AS_JSON = {"name": "sid", "value": "a=b", "domain": "shop.example", "hostOnly": False, "path": "/"}
AS_JSON |= {"secure": True, "httpOnly": True, "expirationDate": 4102444800.5}


def read(tmp_path, content):
    (tmp_path / "cookies").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_cookies(tmp_path / "cookies")


@pytest.mark.parametrize(
    "content",
    [
        LINE,
        f"\ufeff# Netscape HTTP Cookie File\r\n\r\n{LINE}\r\n",
        LINE.replace("\t", "    ") + "  \n",
        LINE + "\nshop.example\tFALSE\t/\tFALSE\t1\told\tx",
        LINE.replace("4102444800", "4.1024448E+09"),
        LINE + "\nshop.example\tFALSE\t/\tFALSE\t0\t\tnameless",
        json.dumps([AS_JSON]),
        json.dumps([AS_JSON | {"name": " sid "}]),
        json.dumps({"cookies": [AS_JSON]}, indent=2),
    ],
)
def test_a_file_gives_the_same_cookie_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, content) == [Cookie("sid", "a=b", ".shop.example", "/", True, 4102444800, http_only=True)]


def test_a_value_beyond_ascii_is_sent_as_a_browser_sends_it(tmp_path):
    assert read(tmp_path, LINE + "日本")[0].value.encode("latin-1") == "a=b日本".encode()


@pytest.mark.parametrize("content", ["Cookie: a=1; b=2=", "a=1;b=2=;\n"])
def test_a_copied_header_is_read(tmp_path, content):
    assert [(each.name, each.value) for each in read(tmp_path, content)] == [("a", "1"), ("b", "2=")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no cookies"),
        (LINE.replace("4102444800", "1"), "has expired"),
        (LINE.encode("utf-16"), "not UTF-8"),
        (LINE + "\nsecret words", "line 2"),
        ('[{"name": "secret"}]', "is not a cookies.txt"),
        (LINE + "secr;et", "has a character"),
        (LINE.replace("4102444800", "secret"), "the expiry of line 1 is not a number"),
        (json.dumps([AS_JSON, AS_JSON | {"name": None}]), "cookie 2 has no text for its name"),
    ],
)
def test_another_file_is_refused_with_the_cause_and_is_not_quoted(tmp_path, content, cause):
    with pytest.raises(TrotlineError, match=cause) as refusal:
        read(tmp_path, content)
    assert "secr" not in str(refusal.value).removeprefix(str(tmp_path))
