"""How many selectors that real redesigns broke are right after `repair --apply`, and how long a large store takes.

    python benchmarks/repair.py FOLDER [--part tuning|aside|all] [--without-json-ld] [--no-peer] [-v]
    python benchmarks/repair.py --store PAGES

FOLDER has an .xz of JSON for each site: an `example` and an `other` page with their `values`, and as `before` the
example page years earlier, with the `selectors` that worked then. A spider with those selectors crawls the old page and
then the new one, on loopback. It is repaired from that one page, and judged on the other, which it has never seen.
Every third site was kept aside while the search was tuned.
"""

import argparse
import io
import json
import lzma
import re
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from material import HERE, python_of
from measure import TROTLINE, row, table, timed

from trotline import Page
from trotline.cli.main import main
from trotline.testing import load_spiders, run_step

_JSON_LD = re.compile(r"<script[^>]*ld\+json[^>]*>.*?</script>", re.DOTALL | re.IGNORECASE)
_HTML = "text/html; charset=utf-8"
_RECIPE = """\
from trotline import Entity, Spider, field


class Recipe(Entity):
    url: str = field(key=True)
{fields}


class Recipes(Spider):
    url = "{url}"
    delay = 0

    def parse(self, page):
        yield Recipe(
            url=page.url,
{reads}
        )
"""
_SHOP = """\
from trotline import Spider, follow


class Shop(Spider):
    url = "{url}/list/0"
    delay = 0
    concurrency = 8
    max_pages = 10_000_000

    def parse(self, page):
        yield follow(page.links(".old-item a"), self.item)
        yield follow(page.links("a[rel=next]"), self.parse)

    def item(self, page):
        yield dict(url=page.url, title=page.text("h1.old-title"), price=page.text(".old-price"))
"""
Site = dict[str, Any]


def real_sites(sites: list[Site], peer: str | None, verbose: bool) -> None:
    """Print how many of the broken fields are right, wrong and empty on the other page."""
    results = {"Trotline": [_repaired(site, verbose) for site in sites]}
    if peer:
        results["Scrapling, adaptive"] = _relocated(sites, peer)
    table(f"Fields that a redesign broke, on {len(sites)} sites", "", "fields", "right", "wrong", "empty")
    for name, found in results.items():
        verdicts = Counter[str]()
        for site, values in zip(sites, found, strict=True):
            for field in site["before"]["broken"]:
                got, wanted = values.get(field), site["other"]["values"][field]
                got = got[0] if got and isinstance(got, list) and isinstance(wanted, str) else got
                verdicts[verdict := "empty" if not got else "right" if _bare(got) == _bare(wanted) else "wrong"] += 1
                if verbose and verdict != "right" and name == "Trotline":
                    print(f"{verdict}: {site['host']} {field}: {got!r:.150} for {wanted!r:.150}", file=sys.stderr)
        shares = (f"{verdicts[it]} ({verdicts[it] / verdicts.total():.0%})" for it in ("right", "wrong", "empty"))
        row(name, str(verdicts.total()), *shares)


def large_store(pages: int) -> None:
    """Crawl a generated shop before and after a redesign, and time `repair` as a whole process."""
    design = ["old"]

    def shop(path: str) -> str:
        number, name = int(path.rpartition("/")[2]), design[0]
        if path.startswith("/list"):
            items = range(number * 100, min(number * 100 + 100, pages))
            rows = "".join(f'<li class="old-item"><a href="/item/{each}">Item {each}</a>' for each in items)
            return f"<ul>{rows}</ul>" + f'<a rel=next href="/list/{number + 1}">More</a>' * (items.stop < pages)
        text = "".join(f"<p class=note>Note {each} on item {number}, which is a fine thing.</p>" for each in range(40))
        price = f'<p class="{name}-price">${number % 997}.{number % 89:02d}</p>'
        return f'<title>Shop</title><main><h1 class="{name}-title">Item {number}</h1>{price}{text}</main>'

    with _serving(shop) as url, tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("shop.py").write_text(_SHOP.format(url=url))
        for design[0], code in (("old", 0), ("new", 3)):
            assert subprocess.run([*TROTLINE, "crawl", "shop.py"], capture_output=True, check=False).returncode == code
        cost = timed([*TROTLINE, "repair", "--json"], Path("printed"))
        assert len(json.loads(Path("printed").read_text())["changes"]) == 2
    table("`repair` on a generated shop", "pages", "CPU s", "seconds", "peak MB")
    row(f"{pages:,}", f"{cost.cpu:.2f}", f"{cost.wall:.2f}", f"{cost.megabytes:.0f}")


def _repaired(site: Site, verbose: bool) -> dict[str, Any]:
    shown, selectors = [site["before"]["html"]], site["before"]["selectors"]
    is_list = {name: isinstance(site["example"]["values"][name], list) for name in selectors}
    fields = [f"    {name}: {'list[str]' if is_list[name] else 'str'}" for name in selectors]
    reads = [f"{' ' * 12}{name}=page.text{'s' * is_list[name]}({json.dumps(it)})," for name, it in selectors.items()]
    with _serving(lambda _: shown[0]) as url, tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("spiders").mkdir()
        Path("spiders/site.py").write_text(_RECIPE.format(url=url, fields="\n".join(fields), reads="\n".join(reads)))
        _trotline("crawl", "site")
        shown[0] = site["example"]["html"]
        _trotline("crawl", "site")
        said = _trotline("repair", "site", "--apply")
        if verbose:
            print(
                site["host"],
                *re.findall(r"(?m)^(?:[-+] .*|Left alone:(?:\n  .*)+|Run .*)", said),
                sep="\n",
                file=sys.stderr,
            )
        page = Page(f"{url}/other", site["other"]["html"].encode(), headers={"content-type": _HTML})
        entity: dict[str, Any] = run_step(load_spiders("spiders")["site"], "parse", page)["entities"][0]
        return entity


def _relocated(sites: list[Site], python: str) -> list[dict[str, Any]]:
    lines = (
        json.dumps({it: site[it]["html"] for it in ("before", "example", "other")} | {"selectors": _broken(site)})
        for site in sites
    )
    command = [python, str(HERE / "peers" / "scrapling_adaptive.py")]
    done = subprocess.run(command, input="\n".join(lines), stdout=subprocess.PIPE, text=True, check=True)
    return list(map(json.loads, done.stdout.splitlines()))


def _broken(site: Site) -> dict[str, str]:
    return {name: site["before"]["selectors"][name] for name in site["before"]["broken"]}


def _bare(value: str | list[str]) -> object:
    return "".join(value.split()) if isinstance(value, str) else list(map(_bare, value))


def _trotline(*words: str) -> str:
    with redirect_stdout(io.StringIO()) as printed, redirect_stderr(io.StringIO()):
        main(words)
    return printed.getvalue()


@contextmanager
def _serving(page_at: Callable[[str], str]) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        wbufsize = -1
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            body = b"" if self.path == "/robots.txt" else page_at(self.path).encode()
            self.send_response_only(200)
            self.send_header("Content-Type", _HTML)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _read(folder: Path, part: str, without_json_ld: bool) -> list[Site]:
    every = (json.loads(lzma.decompress(path.read_bytes())) for path in sorted(folder.glob("*.json.xz")))
    sites = [site for site in every if site.get("before")]
    for page in (site[name] for site in sites for name in ("before", "example", "other") if without_json_ld):
        page["html"] = _JSON_LD.sub("", page["html"])
    return [site for number, site in enumerate(sites) if part == "all" or (number % 3 == 2) == (part == "aside")]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("folder", nargs="?", type=Path)
    what.add_argument("--store", type=int, metavar="PAGES")
    parser.add_argument("--part", choices=("tuning", "aside", "all"), default="aside")
    parser.add_argument("--without-json-ld", action="store_true")
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("-v", "--verbose", action="store_true")
    options = parser.parse_args()
    if options.store:
        large_store(options.store)
    else:
        chosen = _read(options.folder, options.part, options.without_json_ld)
        real_sites(chosen, None if options.no_peer else python_of("scrapling"), options.verbose)
