import gzip

import pytest

from trotline import Page, TooLarge
from trotline.authoring import sitemaps

URL = "https://site.example/a?b=1&c=2"
ESCAPED = URL.replace("&", "&amp;")
PLAIN = f"<urlset><url><loc>{ESCAPED}</loc></url></urlset>"


def read(body):
    return list(Page("https://site.example/map", body.encode() if isinstance(body, str) else body).sitemap())


FORMS = {
    "gzip": gzip.compress(PLAIN.encode()),
    "utf-16": PLAIN.encode("utf-16"),
    "blank line first": f'\ufeff\n<?xml version="1.0"?>{PLAIN}',
    "footer": PLAIN + "<!-- cached --><p>0.1 s",
    "white space": PLAIN.replace(ESCAPED, f"\n  {ESCAPED}\n"),
    "bare ampersand": PLAIN.replace(ESCAPED, URL),
    "cdata": PLAIN.replace(ESCAPED, f"<![CDATA[{URL}]]>"),
    "undeclared prefix": PLAIN.replace("<url>", "<url><image:image><image:loc>/i.png</image:loc></image:image>"),
    "empty entry": PLAIN.replace("<url>", "<url><loc/></url><url>"),
    "comment": PLAIN.replace("<url>", "<!-- a -- b & <url><loc>/old</loc></url> --><url>"),
    "prefixed": PLAIN.replace("<", "<s:").replace("<s:/", "</s:"),
    "logo": f"<rss><channel><image><url>/i.png</url></image><item><link>{ESCAPED}</link></item></channel></rss>",
    "rss": f"<rss><channel><link>/</link><item><link>{ESCAPED}</link></item></channel></rss>",
    "atom": f'<feed><entry><link rel="edit" href="/edit"/><link href="{ESCAPED}"/></entry></feed>',
    "text": f"# pages\r\n\r\n {URL} \r\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_a_sitemap_is_read_in_each_form(form):
    assert read(FORMS[form]) == [sitemaps.Listed(URL)]


@pytest.mark.parametrize("body", ["", "Not found", f"<!doctype html><p>Try\n{URL}"])
def test_what_is_no_sitemap_lists_nothing(body):
    assert read(body) == []


def test_a_sitemap_that_unpacks_without_end_is_refused(monkeypatch):
    monkeypatch.setattr(sitemaps, "_MOST_BYTES", 1000)
    with pytest.raises(TooLarge, match="unpacks to more than"):
        read(gzip.compress(b" " * 2000))


def test_where_a_piece_ends_makes_no_difference(monkeypatch):
    entry = "<url><!-- <a> --><loc><![CDATA[/a?<b>&c]]>&d</loc></url>"
    for size in range(1, len(entry)):
        monkeypatch.setattr(sitemaps, "_PIECE", size)
        assert read(f"<urlset>{entry * 3}</urlset>") == [sitemaps.Listed("/a?<b>&c&d")] * 3


@pytest.mark.parametrize("form", ["<url><loc>{}</loc></url>", "{}\n"])
def test_gzip_that_breaks_off_gives_its_whole_entries_and_says_so(form):
    text = "<urlset>" * ("<" in form) + form.format("https://site.example/a") + form.format("https://site.example/cut")
    page = Page("https://site.example/map", gzip.compress(text.encode(), 0)[: -8 - len(form)])
    assert [each.url for each in page.sitemap()] == ["https://site.example/a"]
    assert "damage" in page.damage
