"""How many fields are right on a site's other page, after one example: `trotline new` beside AutoScraper.

    python benchmarks/examples.py FOLDER [--tuning] [--alone]

FOLDER has a `.json.xz` file for each site, with two pages, `example` and `other`, each with its `html` and the `values`
that it shows. Every third site in the order of their names was kept aside while the rules were tuned, and those are
measured. Each site is served on loopback as those two pages and nothing else, to the commands `new` and `try`.
"""

import argparse
import io
import json
import lzma
import re
import subprocess
import tempfile
import threading
import time
from collections import Counter
from contextlib import chdir, redirect_stderr, redirect_stdout
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import material

from trotline.cli.main import main as trotline

_JSON_LD = re.compile(r"<script[^>]*ld\+json[^>]*>.*?</script>", re.DOTALL | re.IGNORECASE)
Values = dict[str, Any]
Case = tuple[str, Values, str]
"""The example's page, its values, and the other page."""


def command(*words: str) -> Any:
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()):
        code = trotline([*words, "--json"])
    return json.loads(out.getvalue()) if code == 0 else None


def ours(case: Case) -> tuple[Values, float]:
    """Return the other page's values that are not flagged, and the CPU seconds that `new` took."""
    pages = {"/example": case[0].encode(), "/other": case[2].encode()}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200 if self.path in pages else 404)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(pages.get(self.path, b""))

        def log_message(self, *_: Any) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server, tempfile.TemporaryDirectory() as folder, chdir(folder):
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url, started = f"http://127.0.0.1:{server.server_port}", time.process_time()
        Path("examples.json").write_text(json.dumps(case[1]))
        made = command("new", f"{url}/example", "--examples", "examples.json", "--delay", "0")
        spent = time.process_time() - started
        Path("other.html").write_bytes(pages["/other"])
        tried = made and command("try", made["path"], "other.html", "--url", f"{url}/other")
        server.shutdown()
    item = tried["entities"][0] if tried and tried["entities"] else {}
    return {name: value for name, value in item.items() if name not in item["_flags"]}, spent


def autoscraper(cases: list[Case]) -> list[Values]:
    peer = [material.python_of("autoscraper"), str(material.HERE / "peers" / "autoscraper_peer.py")]
    lines = "".join(json.dumps(case) + "\n" for case in cases)
    return list(map(json.loads, subprocess.check_output(peer, input=lines, text=True).splitlines()))


def squeezed(value: object) -> object:
    return list(map(squeezed, value)) if isinstance(value, list) else "".join(str(value).split())


def score(answers: list[Values], truths: list[Values]) -> str:
    counts = Counter(
        "empty" if not got.get(name) else "right" if squeezed(got[name]) == squeezed(value) else "wrong"
        for got, truth in zip(answers, truths, strict=True)
        for name, value in truth.items()
    )
    return " | ".join(f"{counts[each] / counts.total():.1%}" for each in ("right", "wrong", "empty"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tuning", action="store_true", help="measure the other two thirds")
    parser.add_argument("--alone", action="store_true", help="without AutoScraper")
    options = parser.parse_args()
    files = [it for at, it in enumerate(sorted(options.folder.glob("*.json.xz"))) if (at % 3 == 2) != options.tuning]
    sites = [json.loads(lzma.decompress(each.read_bytes())) for each in files]
    truths = [site["other"]["values"] for site in sites]
    print(f"{len(sites)} sites, {sum(map(len, truths))} fields\n")
    print("| pages | tool | right | wrong without a flag | empty or flagged |\n|---|---|---|---|---|")
    whole = [(site["example"]["html"], site["example"]["values"], site["other"]["html"]) for site in sites]
    bare = [(_JSON_LD.sub("", example), values, _JSON_LD.sub("", other)) for example, values, other in whole]
    large: list[float] = []
    for label, cases in (("as they are", whole), ("without JSON-LD", bare)):
        results = list(map(ours, cases))
        large += [spent for case, (_, spent) in zip(cases, results, strict=True) if len(case[0]) > 400_000]
        print(f"| {label} | Trotline | {score([got for got, _ in results], truths)} |", flush=True)
        if not options.alone:
            print(f"| {label} | AutoScraper | {score(autoscraper(cases), truths)} |", flush=True)
    if large := sorted(large):
        print(f"\nCPU for `new` on {len(large)} pages over 400 KB, without start-up:", end=" ")
        print(f"median {large[len(large) // 2]:.2f} s, most {large[-1]:.2f} s")


if __name__ == "__main__":
    main()
