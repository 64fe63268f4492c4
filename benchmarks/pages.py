"""The ways to read a page, each with its parse, beside Scrapy's parsel.

python benchmarks/pages.py
"""

import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import material
from measure import row, table

ROW = (
    '<tr class="row"><td rowspan="1"><a href="/item/{0}">Item {0}</a></td><td>{0}.50</td><td>In <b>stock</b></td></tr>'
)
ITEM = (
    "<item><title>No. {0}</title><link>https://a.example/{0}</link><pubDate>Mon</pubDate><description><![CDATA[{1}]]>"
)
SIZES = (20, 10_000)


def sources(rows: int) -> dict[str, bytes]:
    html = "<table><tr><th>Name<th>Price<th>State" + "".join(map(ROW.format, range(rows)))
    items = "".join(ITEM.format(number, "<p>Some words. " * 20) + "</description></item>" for number in range(rows))
    return {"text/html": html.encode(), "text/xml": f"<rss><channel>{items}</channel></rss>".encode()}


def ours() -> dict[str, tuple[str, Callable[[Any], object]]]:
    return {
        "CSS, three fields a row": ("text/html", lambda page: [each.texts("td") for each in page.all("tr.row")]),
        "XPath, the same": (
            "text/html",
            lambda page: [each.xpath("./td//text()") for each in page.xpath("//tr[@class='row']")],
        ),
        "`:contains()` in each row": (
            "text/html",
            lambda page: [each.text("td:contains('stock')") for each in page.all("tr.row")],
        ),
        "a feed's titles and links": (
            "text/xml",
            lambda page: [(each.text("title"), each.text("link")) for each in page.all("item")],
        ),
        "`table()`": ("text/html", lambda page: page.table()),
    }


def theirs() -> dict[str, tuple[str, Callable[[Any], object]]]:
    cases: list[Callable[[Any], object]] = [
        lambda page: [each.css("td ::text").getall() for each in page.css("tr.row")],
        lambda page: [each.xpath("./td//text()").getall() for each in page.xpath("//tr[@class='row']")],
        lambda page: [each.css("td:contains('stock') ::text").getall() for each in page.css("tr.row")],
        lambda page: [(each.css("title::text").get(), each.css("link::text").get()) for each in page.css("item")],
    ]
    return {name: (type, case) for (name, (type, _)), case in zip(ours().items(), cases, strict=False)}


def measure(is_ours: bool) -> None:
    if is_ours:
        from trotline import Page
    else:
        from parsel import Selector
    for type, read in (ours() if is_ours else theirs()).values():
        for rows in SIZES:
            body, times = sources(rows)[type], []
            for _ in range(max(2000 // rows, 3)):
                began = time.process_time()
                if is_ours:
                    read(Page("https://a.example/", body, headers={"content-type": type}))
                else:
                    read(Selector(body=body, type=type.partition("/")[2]))
                times.append(time.process_time() - began)
            print(1000 * min(times))


def main() -> None:
    own, peer = (
        iter(subprocess.run([python, __file__, who], capture_output=True, check=True, text=True).stdout.split())
        for python, who in ((sys.executable, "ours"), (material.python_of("scrapy"), "theirs"))
    )
    table(
        "Reading a page", "", *(f"{what}, {rows:,} rows" for rows in SIZES for what in ("CPU ms", "parsel's over ours"))
    )
    for name in ours():
        pairs = [(float(next(own)), float(next(peer, 0))) for _ in SIZES]
        row(name, *(cell for ms, other in pairs for cell in (f"{ms:.2f}", f"{other / ms:.1f}" if other else "")))


if __name__ == "__main__":
    measure(sys.argv[1] == "ours") if sys.argv[1:] else main()
