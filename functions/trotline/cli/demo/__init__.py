"""`demo`: crawl a small bookshop on loopback, faults and all, and show the result."""

from argparse import Namespace
from pathlib import Path

from trotline.cli.demo.site import serving
from trotline.cli.output import note, say
from trotline.cli.runs import locally
from trotline.cli.targets import from_file
from trotline.engine.loader import configure
from trotline.engine.results import Reader
from trotline.reader import open_store

_SPIDER = Path(__file__).with_name("shop.py")


def demo(options: Namespace) -> int:
    with serving() as url:
        note(f"An invented bookshop is open at {url}")
        note("One page fails twice, one asks for a pause, robots.txt forbids one, a link and a cover are dead,")
        note(f"and one date is no date. The spider is {_SPIDER}")
        target = from_file(_SPIDER)
        target.spider = configure(target.spider, {"url": url})
        code = locally(options, "crawl", target, path=target.path)
    if not options.json:
        _show(open_store(options.data), target.name)
    return code


def _show(reader: Reader, spider: str) -> None:
    row = "{:>2}  {:<28}{:<12}{:>5}  {:<10}{}".format
    say("", row("id", "title", "published", "price", "cover", "flagged"))
    for book in reader.entities(spider, "book"):
        flags = "; ".join(f"{name}: {flag['raw']}" for name, flag in book["_flags"].items())
        cover = book["cover"]["sha256"][:8] if book["cover"] and book["cover"]["sha256"] else "-"
        say(row(book["id"], book["title"], book["published"] or "-", book["price"], cover, flags).rstrip())
