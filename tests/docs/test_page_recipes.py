"""The recipes that read a feed and a table, run as they stand in the manual."""

import re

from tests.cli.conftest import cli  # noqa: F401
from tests.docs.test_manual import ROOT, blocks
from tests.site import Reply

# ruff: noqa: F811


def saved(recipe, url, path):
    [code] = blocks(ROOT / f"docs/recipes/{recipe}.md", "python")
    path.write_text(re.sub(r"https://\w+\.example", url, code))
    return str(path)


def test_a_feed_is_kept_for_ever(cli, serve, tmp_path):
    item = (
        "<item><title>No. {0}</title><link>https://news.example/{0}</link><pubDate>Mon, 0{0} Feb 2027 10:00:00 GMT"
        "</pubDate><description><![CDATA[<p>All <b>about</b> {0}]]></description></item>"
    )
    site = serve({})
    spider = saved("feed", site.url, tmp_path / "news.py")
    for latest in (1, 3, 7):
        items = "".join(map(item.format, range(latest, latest + 3)))
        site.routes["/feed.xml"] = Reply(f"<rss><channel>{items}</channel></rss>", type="application/rss+xml")
        assert cli("crawl", spider, "--delay", "0").code == 0
    assert [(each["link"], each["published"], each["text"]) for each in cli("export").lines()] == [
        (f"https://news.example/{n}", f"2027-02-0{n}T10:00:00+00:00", f"All **about** {n}")
        for n in (1, 2, 3, 4, 5, 7, 8, 9)
    ]


def test_a_wikis_table_is_read_with_its_spans(cli, serve, tmp_path):
    table = (
        "<table><tr><td>A notice</table><table class='wikitable sortable'>"
        "<tr><th rowspan=2>Region<th rowspan=2>Town<th colspan=2>Population<sup class=reference>[1]</sup>"
        "<tr><th>2000<th>2020<tr><td rowspan=2>North<td>Aby<td>900<td>1,200<sup class=reference>[2]</sup>"
        "<tr><td>Bex<td colspan=2>40<tr><td>South<td>Cor<td>5<td></table>"
    )
    site = serve({"/wiki/List_of_towns": table})
    assert cli("crawl", saved("table", site.url, tmp_path / "towns.py"), "--delay", "0").code == 0
    assert [(each["name"], each["region"], each["population"]) for each in cli("export").lines()] == [
        ("Aby", "North", 1200),
        ("Bex", "North", 40),
        ("Cor", "South", None),
    ]
