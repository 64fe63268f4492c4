"""What a list of URLs and a table of sites cost, small and large.

    python benchmarks/inputs.py [--urls N] [--hosts N] [--sites N]

The first row is the yardstick: the same kind of page, reached by links. Between its two crawls, a list has one URL
replaced.
"""

import argparse
import resource
import tempfile
from pathlib import Path

from measure import TROTLINE, Cost, row, table, timed
from server import serving

SPIDER = """
from trotline import Entity, Spider, field, follow

class Item(Entity):
    url: str = field(key=True)
    title: str

class Items(Spider):
    {start}
    delay = 0

    def parse(self, page):
        yield Item(url=page.url, title=page.text("title"))
        yield follow(page.links(), self.parse)
"""
LINKED = 5000


def page(path: str) -> bytes | None:
    if path == "/":
        return ("<title>All</title>" + "".join(f'<a href="/{n}.html">item</a>' for n in range(LINKED))).encode()
    return f"<title>{path}</title><p>An item".encode() if path.endswith(".html") else None


def measure(what: str, start: str, pages: int, files: dict[str, str], edited: dict[str, str] | None = None) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        folder, costs = Path(scratch), []
        (folder / "items.py").write_text(SPIDER.format(start=start))
        for written in (files, edited or files):
            for name, text in written.items():
                (folder / name).write_text(text)
            costs.append(timed([*TROTLINE, "crawl", "items.py"], folder / "output"))
        status = timed([*TROTLINE, "status"], folder / "output")
    first, again = costs
    times = f"{first.cpu:.1f}", f"{1000 * first.cpu / pages:.2f}", f"{again.cpu:.1f}", f"{status.cpu:.1f}"
    row(what, *times, f"{max(first.megabytes, again.megabytes):.0f}")
    return first


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--urls", type=int, default=100_000)
    parser.add_argument("--hosts", type=int, default=2000)
    parser.add_argument("--sites", type=int, default=500)
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    table("Inputs", "input", "first crawl, CPU s", "ms a page", "recrawl, CPU s", "status, CPU s", "peak MB")
    with serving(page, hosts=max(options.hosts, options.sites)) as hosts:
        measure(f"{LINKED:,} pages by links, on one host", f'url = "{hosts[0].origin}/"', LINKED, {})
        for count in filter(None, (10, options.urls)):
            urls = [f"{hosts[n % options.hosts].origin}/{n}.html" for n in range(count + 1)]
            lists = ({"list.txt": "\n".join(each)} for each in (urls[:-1], urls[1:]))
            measure(f"{count:,} URLs on {min(count, options.hosts):,} hosts", 'urls = "list.txt"', count, *lists)
        for count in filter(None, (2, options.sites)):
            rows = "".join(f"site{n},{hosts[n].origin}/{n}.html\n" for n in range(count))
            measure(f"{count:,} sites of one page", 'sites = "sites.csv"', count, {"sites.csv": f"name,url\n{rows}"})


if __name__ == "__main__":
    main()
