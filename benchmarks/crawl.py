"""Whole-site crawls against the peers: CPU a page, pages a second, and whether the records are the same.

    python benchmarks/crawl.py [FOLDER...] [--repeats 5] [--tuned-only]

Every crawler stores each page's title, text and links, so Trotline runs peers/text_only.py. content.py has the default.
A folder needs an index.html; the default is four of Debian's manuals. Crawlers take turns, and each figure is a median.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import material
import server
from measure import AT_FULL_SPEED, TROTLINE, Cost, median, row, table, timed

OURS, TUNED = "Trotline", "Scrapy, tuned"
LATENCY = 0.05
Records = dict[str, tuple[str, str]]


def records_in(path: Path) -> Records:
    """Each page's title and text. The peers put spaces at the edges of all elements, so those do not count."""
    with path.open() as file:
        return {
            each["url"]: ("".join((each["title"] or "").split()), "".join((each["text"] or "").split()))
            for each in map(json.loads, file)
        }


def ours(url: str, again: bool) -> tuple[dict[str, Cost], Records]:
    with tempfile.TemporaryDirectory() as name:
        spider = Path(name) / "text_only.py"
        spider.write_text((material.HERE / "peers" / spider.name).read_text().replace("http://127.0.0.1/", url))
        log, crawl = Path(name) / "log", [*TROTLINE, "crawl", spider.name, *AT_FULL_SPEED]
        costs = {OURS: timed(crawl, log)}
        if again:
            costs["Trotline, unchanged"] = timed(crawl, log)
            costs["Trotline, reparse"] = timed([*TROTLINE, "reparse", spider.stem], log)
        timed([*TROTLINE, "export"], log)
        return costs, records_in(log)


def theirs(command: Sequence[str], url: str) -> tuple[Cost, Records]:
    with tempfile.TemporaryDirectory() as name:
        output = Path(name) / "records.jsonl"
        return timed([*command, url, str(output)], Path(name) / "log"), records_in(output)


def compare(name: str, folder: Path, peers: Mapping[str, Sequence[str]], repeats: int, latency: float = 0) -> None:
    costs, records = defaultdict(list), {}
    with server.serving(server.folder(folder), latency=latency) as [host]:
        url = f"{host.origin}/index.html"
        ours(url, again=False)  # so that the server has read its files
        for repeat in range(repeats):
            own, records[OURS] = ours(url, again=not latency)
            for label, cost in own.items():
                costs[label].append(cost)
            # The slow peers are far enough behind for one run to show it.
            for peer in peers.keys() if repeat == 0 else peers.keys() & {TUNED}:
                cost, records[peer] = theirs(peers[peer], url)
                costs[peer].append(cost)
    base, pages = median(costs[OURS]), records[OURS]
    for label, each in costs.items():
        cost, found = median(each), records.get(label, pages)
        cpu, rate = cost.cpu / len(found), len(found) / cost.wall
        same = f"{sum(pages.get(url) == record for url, record in found.items()):,}" if label in peers else ""
        figures = f"{1000 * cpu:.2f}", f"{cpu / (base.cpu / len(pages)):.2f}"
        rates = f"{rate:,.0f}", f"{rate / (len(pages) / base.wall):.2f}"
        row(name * (label == OURS), label, f"{len(found):,}", same, *figures, *rates, f"{cost.megabytes:.0f}")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--tuned-only", action="store_true", help="leave out the slower peers, and the latency")
    options = parser.parse_args(arguments)
    sites = {str(each): each for each in options.folders} or {name: material.site(name) for name in material.SITES}
    peers = material.peers()
    tuned = {name: peers[name] for name in peers.keys() & {TUNED}}
    headings = "site", "crawler", "pages", "same", "CPU ms a page", "ratio", "pages a second", "ratio", "peak MB"
    table("A whole site", *headings)
    for name, folder in sites.items():
        compare(name, folder, tuned if options.tuned_only else peers, options.repeats)
    if not options.tuned_only:
        table(f"With {LATENCY * 1000:.0f} ms of latency", *headings)
        for name, folder in sites.items():
            compare(name, folder, tuned, min(options.repeats, 3), LATENCY)


if __name__ == "__main__":
    main()
