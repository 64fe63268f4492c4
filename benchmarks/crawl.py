"""CPU a page for a whole-site crawl, against a peer, on folders of HTML served from loopback.

    python benchmarks/crawl.py FOLDER... [--peer "PYTHON scrapy_peer.py tuned"] [--repeats 3]

Each folder needs an index.html. The peer is called with the start URL and a JSON-lines file to write.
Times are of the whole process, start-up included; each is the median of the repeats.
"""

import argparse
import functools
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

TROTLINE = [sys.executable, "-m", "trotline"]


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


class Handler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request: object, client_address: object) -> None:
        """Crawlers hang up on what is not HTML."""


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    with Server(("127.0.0.1", 0), functools.partial(Handler, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/index.html"
        server.shutdown()


def timed(command: list[str], output: Path) -> Cost:
    with output.open("wb") as file:
        began = time.perf_counter()
        process = subprocess.Popen(command, stdout=file, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{shlex.join(command)} failed:\n{output.read_text()}")
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - began, usage.ru_maxrss / 1024)


def lines_in(path: Path) -> int:
    with path.open("rb") as file:
        return sum(1 for _ in file)


def once(url: str, peer: list[str]) -> dict[str, tuple[Cost, int]]:
    """Each command's cost, and the pages that it covered."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        data, log, records = ["--data", str(scratch / "data")], scratch / "log", scratch / "records.jsonl"
        crawl = [*TROTLINE, "crawl", url, "--delay", "0", "--concurrency", "16", *data]
        costs = {"crawl": timed(crawl, log), "crawl again": timed(crawl, log)}
        costs["export"] = timed([*TROTLINE, "export", *data], records)
        found = {command: (cost, lines_in(records)) for command, cost in costs.items()}
        if peer:
            found["peer's crawl"] = timed([*peer, url, str(records)], log), lines_in(records)
        return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--peer", type=shlex.split, default=[])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    for folder in options.folders:
        with serving(folder) as url:
            repeats = [once(url, options.peer) for _ in range(options.repeats)]
        print(f"{folder}\n{'':14}{'pages':>7}{'CPU ms/page':>13}{'pages/s':>9}{'peak MB':>9}")
        per_page = {}
        for command, (_, pages) in repeats[0].items():
            cost = Cost(*map(statistics.median, zip(*(each[command][0] for each in repeats), strict=True)))
            per_page[command] = 1000 * cost.cpu / pages
            print(f"{command:14}{pages:7}{per_page[command]:13.2f}{pages / cost.wall:9.0f}{cost.megabytes:9.0f}")
        if options.peer:
            ratio = per_page["peer's crawl"] / per_page["crawl"]
            print(f"The peer takes {ratio:.2f} times the CPU a page.")


if __name__ == "__main__":
    main()
