"""What `trotline.fetch` and `trotline.crawl` cost beside the plainest way to do the same, on a site on loopback.

python benchmarks/from_python.py [PAGES]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from measure import TROTLINE, median, row, table, timed

_FETCH = "import trotline\nfor n in range({calls}): trotline.fetch(f'{url}{{n}}.html', delay=0).text('h1')"
_REQUESTS = """\
import requests
from selectolax.lexbor import LexborHTMLParser
for n in range({calls}): LexborHTMLParser(requests.get(f'{url}{{n}}.html').text).css_first('h1').text()"""
_CRAWL = "import trotline; trotline.crawl({url!r}, delay=0, max_pages={pages})"
_SERVER = """\
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
server = ThreadingHTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler)
print(server.server_port, flush=True)
server.serve_forever()"""


def report(url: str, pages: int) -> None:
    python = [sys.executable, "-c"]
    table("From Python, as whole processes", "work", "CPU s", "beside", "CPU s", "ratio")
    for calls in (1, 100):
        ours, theirs = ([*python, each.format(url=url, calls=calls)] for each in (_FETCH, _REQUESTS))
        _compare(f"fetch of {calls:,}", ours, "requests.get and selectolax", theirs)
    for most in (10, pages):
        command = [*TROTLINE, "crawl", url, "--delay=0", f"--max-pages={most}"]
        _compare(f"crawl of {most:,}", [*python, _CRAWL.format(url=url, pages=most)], "the command", command)


def _compare(work: str, ours: list[str], other: str, theirs: list[str]) -> None:
    def cpu(command: list[str]) -> float:
        with tempfile.TemporaryDirectory() as out:
            return median(timed(command, Path(tempfile.mkdtemp(dir=out), "printed")) for _ in range(3)).cpu

    own, beside = cpu(ours), cpu(theirs)
    row(work, f"{own:.2f}", other, f"{beside:.2f}", f"{own / beside:.2f}")


def main() -> None:
    pages = max(int(sys.argv[1]) if sys.argv[1:] else 1000, 100)
    with tempfile.TemporaryDirectory() as site:
        Path(site, "index.html").write_text("".join(f'<a href="{n}.html">{n}</a>' for n in range(pages)))
        for n in range(pages):
            words = "".join(f"<p>Paragraph {each} of page {n}, which has some words.</p>" for each in range(200))
            Path(site, f"{n}.html").write_text(f"<title>Page {n}</title><h1>Page {n}</h1>{words}")
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([sys.executable, "-c", _SERVER], cwd=site, **pipes) as server:
            try:
                report(f"http://127.0.0.1:{int(server.stdout.readline())}/", pages)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
