"""The memory that a forum with one very large attachment takes to crawl, export and copy.

    python benchmarks/large_file.py [--megabytes N] [--local]

`--local` leaves out the stack, which runs on the emulator.
"""

import argparse
import os
import random
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from measure import TROTLINE, row, table, timed
from server import serving

from tests.deployed.emulator import deployed

SPIDER = """
from trotline import Spider
from trotline.sites.forums.schema import Attachment, Board, Post, Site, Thread

class Club(Spider):
    url = "{origin}/"
    delay = 0
    timeout = 300
    max_size = 2**31

    def parse(self, page):
        yield Site(id=1, url=self.url, name="Club")
        yield Board(id=1, name="Films", public=True, public_files=True)
        yield Thread(id=1, board_id=1, title="A film")
        yield Post(id=1, thread_id=1, html="Here it is")
        yield Attachment(id=1, post_id=1, filename="film.raw", file="/film.raw")
"""
EXPORTS = {"SQLite": "club.db", "WARC": "club.warc", "WARC, gzipped": "club.warc.gz", "site": "site"}
EXPORTS |= {"files": "files"}


def measure(scratch: Path, what: str, *words: str) -> None:
    cost = timed([*TROTLINE, *words], scratch / "output")
    row(what, f"{cost.megabytes:.0f}", f"{cost.cpu:.1f}")


def export_and_copy(scratch: Path, size: int, where: str, *store: str) -> None:
    for format, name in EXPORTS.items():
        with tempfile.TemporaryDirectory(dir=scratch) as out:
            chosen = ["--format", format] if format == name else []
            measure(scratch, f"export as {format}, {where}", "export", "club", "-o", f"{out}/{name}", *chosen, *store)
            assert sum(path.stat().st_size for path in Path(out).rglob("*")) > size
    with tempfile.TemporaryDirectory(dir=scratch) as out:
        measure(scratch, f"copy to a folder, {where}", "copy", "club", "--to", out, *store)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--local", action="store_true")
    options = parser.parse_args()
    # No compressor looks back as far as this repeats.
    pages = {"/": b"<p>Club", "/film.raw": random.Random(0).randbytes(2**20) * options.megabytes}
    table(f"A file of {options.megabytes} MB", "command", "peak MB", "CPU s")
    with tempfile.TemporaryDirectory() as folder:
        scratch, size = Path(folder), len(pages["/film.raw"])
        with serving(pages.get) as (host,):
            (scratch / "club.py").write_text(spider := SPIDER.format(origin=host.origin))
            measure(scratch, "crawl", "crawl", "club.py")
        export_and_copy(scratch, size, "from a folder")
        if not options.local:
            with deployed(scratch, {"club.py": spider}) as stack:
                os.environ.clear()
                os.environ.update(stack.environment)
                measure(scratch, "copy to a stack", "copy", "club", "--to-stack", "Trotline")
                export_and_copy(scratch, size, "from a stack", "--stack", "Trotline")


if __name__ == "__main__":
    main()
