"""Main content: its quality and CPU beside trafilatura, and the default crawl beside the crawlers that store Markdown.

    python benchmarks/content.py [--pages FOLDER] [--site FOLDER]... [--only quality|crawl]

--pages has annotated pages from Murrough Foley's web-content-extraction-benchmark (CC-BY-4.0), each a .json.xz file
with `html` and `main_content`. Every third was kept aside while the rules were tuned. The score is the pages' mean
F1 on the bag of lower-cased words that a reader sees: the text of links counts, and URLs and images do not.
A site needs an index.html; the default is two of Debian's manuals.
"""

import argparse
import json
import lzma
import re
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import material
import server
from markdown_it import MarkdownIt
from measure import AT_FULL_SPEED, TROTLINE, row, table, timed

from trotline import Page

PAGES = material.HERE.parent.parent / "shared" / "data" / "content"
SITES = "python-django-doc", "python3.11-doc"  # Crawl4AI cannot read PostgreSQL's, which has XML declarations
OURS, PEER = "Trotline", "trafilatura"
_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_HTML = {"content-type": "text/html; charset=utf-8"}


class Score(NamedTuple):
    f1: float
    precision: float
    recall: float
    cpu: float


def score(text: str, truth: str, cpu: float) -> Score:
    found, wanted = (Counter(re.findall(r"\w+", each.lower())) for each in (text, truth))
    right = (found & wanted).total()
    return Score(
        2 * right / (found.total() + wanted.total()), right / (found.total() or 1), right / wanted.total(), cpu
    )


def ours(html: str) -> tuple[str, float]:
    """Return the words of a page's content, and the CPU that it took from the page's bytes to its Markdown."""
    body = html.encode(errors="ignore")
    began = time.process_time()
    markdown = Page("https://example.com/page", body, headers=_HTML).main_content()
    cpu = time.process_time() - began
    return Page("https://example.com/", _MARKDOWN.render(markdown).encode(), headers=_HTML).text(), cpu


def quality(folder: Path) -> None:
    groups: dict[str, dict[str, list[Score]]] = {name: {} for name in ("all", "kept aside", "tuned on")}
    with subprocess.Popen(material.trafilatura(), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:

        def theirs(html: str) -> tuple[str, float]:
            print(json.dumps(html), file=peer.stdin, flush=True)
            return json.loads(peer.stdout.readline())

        tools = {OURS: ours, PEER: theirs}
        for extract in tools.values():
            extract("<p>What is loaded on first use does not count.")
        for number, path in enumerate(sorted(folder.glob("*.json.xz"))):
            page = json.loads(lzma.decompress(path.read_bytes()))
            if not page["main_content"]:
                continue  # nothing was annotated
            for tool, extract in tools.items():
                text, cpu = extract(page["html"])
                for group in ("all", "kept aside" if number % 3 == 2 else "tuned on", page["type"]):
                    groups.setdefault(group, {}).setdefault(tool, []).append(score(text, page["main_content"], cpu))
    table("Main content", "pages", "number", "tool", "F1", "precision", "recall", "CPU ms a page", "ratio")
    for group, by_tool in groups.items():
        means = {tool: Score(*map(fmean, zip(*scores, strict=True))) for tool, scores in by_tool.items()}
        for tool, mean in means.items():
            first = [group, len(by_tool[tool])] if tool == OURS else ["", ""]
            figures = (f"{each:.3f}" for each in mean[:3])
            row(*first, tool, *figures, f"{1000 * mean.cpu:.1f}", f"{mean.cpu / means[OURS].cpu:.2f}")


def crawls(sites: dict[str, Path]) -> None:
    peers = material.content_peers()
    headings = "site", "crawler", "pages", "with content", "CPU ms a page", "ratio", "peak MB"
    table("The default crawl, which stores each page as Markdown", *headings)
    for name, folder in sites.items():
        with server.serving(server.folder(folder)) as [host], tempfile.TemporaryDirectory() as place:
            url, log, output = f"{host.origin}/index.html", Path(place, "log"), Path(place, "records.jsonl")
            cost = timed([*TROTLINE, "crawl", url, *AT_FULL_SPEED], log)
            timed([*TROTLINE, "export"], output)
            base = None
            for crawler in (OURS, *peers):
                if crawler != OURS:
                    cost = timed([*peers[crawler], url, str(output)], log)
                with output.open() as file:
                    filled = [bool(json.loads(line)["content"]) for line in file]
                cpu = cost.cpu / len(filled)
                base = base or cpu
                figures = f"{1000 * cpu:.2f}", f"{cpu / base:.2f}", f"{cost.megabytes:.0f}"
                row(name * (crawler == OURS), crawler, f"{len(filled):,}", f"{sum(filled):,}", *figures)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pages", type=Path, default=PAGES)
    parser.add_argument("--site", type=Path, action="append", default=[])
    parser.add_argument("--only", choices=("quality", "crawl"))
    options = parser.parse_args(arguments)
    if options.only != "crawl":
        if any(options.pages.glob("*.json.xz")):
            quality(options.pages)
        else:
            print(f"\nThere are no annotated pages in {options.pages}, so quality is not measured.")
    if options.only != "quality":
        crawls({str(each): each for each in options.site} or {name: material.site(name) for name in SITES})


if __name__ == "__main__":
    main()
