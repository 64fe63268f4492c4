import subprocess
import sys

import pytest

from trotline import canonical_url
from trotline.authoring.urls import shown_url

TOKEN = "0123456789abcdef" * 2


@pytest.mark.parametrize(
    ("path", "canonical"),
    [
        ("/(S(lit3py55t21z5v55vlm25s55))/t?f=1", "/t?f=1"),
        ("/t?CFID=7&CFTOKEN=8&f=1", "/t?f=1"),
        ("/t?PHPSESSID=abc", "/t"),
        ("/t;jsessionid=A1.node2?f=1", "/t?f=1"),
        ("/t?PHPSESSID=abc;topic=3", "/t?topic=3"),
        ("/t?utm_source=x&id=2&fbclid=y", "/t?id=2"),
        ("/%7euser/%c3%a9?", "/~user/%C3%A9"),
        ("/t?&p=2", "/t?p=2"),
    ],
)
def test_spellings_of_one_page_share_an_identity(path, canonical):
    assert canonical_url("https://site.example" + path) == "https://site.example" + canonical


@pytest.mark.parametrize("path", ["/?sid=42", "/?s=boats", "/?b=1&a=2&a=1", "/a%2Fb?q=%26", "/Docs/", "/?flag", "/%25"])
def test_what_may_select_another_page_is_kept(path):
    assert canonical_url("https://site.example" + path) == "https://site.example" + path


@pytest.mark.parametrize("path", [f"/t?sid={TOKEN}", f"/?s={TOKEN}", f"/t?sessionid={TOKEN}", "/t;sid=5", "/t?cfid=7"])
def test_what_only_looks_like_a_session_id_is_kept(path):
    assert canonical_url("https://site.example" + path) == "https://site.example" + path


@pytest.mark.parametrize("query", [f"sid={TOKEN}&f=1", f"f=1&s={TOKEN}", "f=1&utm_source=x"])
def test_a_url_that_is_only_shown_hides_it(query):
    assert shown_url("https://site.example/t?" + query) == "https://site.example/t?f=1"


def test_no_parsed_url_outlives_the_program():
    """Its library would list each on stderr as a leak."""
    program = (
        "import gc, trotline; page = trotline.Page('https://a.example/', b'<a href=b>'); page.links(); "
        "page.oddities.append(page); gc.freeze()"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stderr == b""
