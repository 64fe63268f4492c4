"""`demo`: archive a small forum on loopback, faults and all, and take it home in each form."""

from collections import Counter
from contextlib import closing, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path

from trotline.backends.local.runs import see_through
from trotline.cli.arguments import Options
from trotline.cli.demo.forum import riverbank
from trotline.cli.demo.site import serving
from trotline.cli.main import main
from trotline.cli.output import note, say
from trotline.cli.runs import Terminal
from trotline.engine.reader import Reader
from trotline.loading.loader import for_url
from trotline.local.store import LocalStore
from trotline.local.targets import Target

_NAME = "riverbank"
_EXPORTS = {"site": "site", "sqlite": f"{_NAME}.sqlite", "warc": f"{_NAME}.warc.gz"}


def demo(options: Options) -> int:
    with serving(riverbank()) as url:
        note(f"An invented forum is open at {url}")
        note("One page fails twice, one asks for a pause, a picture is dead, and one date is no date.")
        hurried = {"delay": 0.03, "retry_after": 0.2}
        terminal, target = Terminal(options), Target(for_url(url, _NAME), url)
        with closing(LocalStore(Path(options.data))) as store:
            runs = see_through(store, "crawl", [target], {"options": hurried}, terminal)
        code = terminal.finish(runs)
    folder = Path(options.data).resolve() / "exports"
    folder.mkdir(exist_ok=True)
    for kind, name in _EXPORTS.items():
        with redirect_stdout(said := StringIO()), redirect_stderr(said):
            failed = main(["export", _NAME, "--data", options.data, "--format", kind, "-o", str(folder / name)])
        if failed:
            note(said.getvalue().strip())
            return failed
    if not options.json:
        _show(options.backend.reader)
        say("", f"Read it in a browser: {(folder / 'site/index.html').as_uri()}")
        say(f"Beside it are {_EXPORTS['sqlite']}, with full-text search, and {_EXPORTS['warc']}")
    return code


def _show(reader: Reader) -> None:
    boards, users = ({each["id"]: each["name"] for each in reader.entities(_NAME, kind)} for kind in ("board", "user"))
    posts = Counter(post["thread_id"] for post in reader.entities(_NAME, "post"))
    row = "{:<18}{:<33}{:<10}{:>5}".format
    say("", row("board", "thread", "by", "posts"))
    for thread in reader.entities(_NAME, "thread"):
        say(row(boards[thread["board_id"]], thread["title"], users[thread["user_id"]], posts[thread["id"]]))
