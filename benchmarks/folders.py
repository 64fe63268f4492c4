"""What the `markdown` and `files` exports cost, the first time and again, beside JSON lines.

    python benchmarks/folders.py [--pages 20 10000]

Each page has 8 KB of text and ten links, and every tenth has an image of its own.
"""

import argparse
import tempfile

import server
from measure import row, table
from recrawl import Shop, Store

GIF = b"GIF89a\x01\x00\x01\x00"


def measure(count: int) -> None:
    shop = Shop(count)

    def pages(path: str) -> bytes | None:
        if path.endswith(".gif"):
            return GIF + path.encode() * 500
        page = shop(path)
        has_image = page and path.endswith("0.html")
        return page.replace(b"</main>", f'<img src="{path}.gif"></main>'.encode()) if has_image else page

    with tempfile.TemporaryDirectory() as folder, server.serving(pages) as [host]:
        store = Store(folder, host.origin, "/")
        store.crawl("--assets")

        def exports() -> list[float]:
            return [store.run("export", "--format", name, "-o", name) for name in ("jsonl", "markdown", "files")]

        first, again = exports(), exports()
        shop.edit_a_hundredth()
        store.crawl("--assets")
        for label, costs in {"first": first, "again": again, "one page in 100 edited": exports()}.items():
            row(f"{count:,}", label, *(f"{cost:.2f} ({cost / first[0]:.1f})" for cost in costs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, nargs="+", default=[20, 10_000])
    table("CPU s of an export (times that of JSON lines)", "pages", "export", "jsonl", "markdown", "files")
    for count in parser.parse_args().pages:
        measure(count)


if __name__ == "__main__":
    main()
