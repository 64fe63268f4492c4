"""Arguments, and the exit codes of errors."""

import argparse
import errno
import importlib
import io
import os
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from trotline import __version__
from trotline.authoring.errors import TrotlineError

_EXIT_CODES = """\
exit codes:
  0  complete, or stopped at a limit that you set
  1  the store or the stack could not be used
  2  wrong usage, or a broken spider
  3  incomplete: pages failed, or a default limit was met
  4  paused, or nothing is due for five minutes"""


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    options = parser().parse_args(arguments)
    module, _, function = options.handler.partition(":")
    try:
        with _explained(options):
            code: int = getattr(importlib.import_module(f"trotline.cli.{module}"), function)(options)
        sys.stdout.flush()
        return code
    except TrotlineError as error:
        print(f"trotline: {error}", file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        _drop_output()
        return 0
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        print(f"trotline: the output cannot be written: {error.strerror}", file=sys.stderr)
        _drop_output()
        return 1


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(prog="trotline", description="Keep a structured copy of websites up to date.")
    root.add_argument("--version", action="version", version=f"trotline {__version__}")
    commands = root.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, handler: str, purpose: str, example: str, *, stack: bool = True) -> argparse.ArgumentParser:
        epilog = f"example:\n  trotline {example}" + (f"\n\n{_EXIT_CODES}" if handler.startswith("crawl") else "")
        formatter = argparse.RawDescriptionHelpFormatter
        sub = commands.add_parser(name, help=purpose, description=purpose, epilog=epilog, formatter_class=formatter)
        sub.set_defaults(handler=handler, stack=None)
        place = sub.add_mutually_exclusive_group()
        folder = "trotline-data" if stack else "trotline-demo"
        place.add_argument("--data", metavar="DIR", default=folder, help=f"the local store (default: ./{folder})")
        if stack:
            place.add_argument("--stack", metavar="NAME", help="act on a deployed stack")
        sub.add_argument("--json", action="store_true", help="print the result as JSON")
        if stack and name != "crawl":
            sub.add_argument("spider", nargs="?", metavar="SPIDER", help="needed if the store has several")
        return sub

    crawl = command("crawl", "crawl:crawl", "run, or resume, a crawl", "crawl https://example.com/docs/ --max-pages 50")
    crawl.add_argument("target", metavar="TARGET", help="a URL, a spider's name, or a .py file")
    crawl.add_argument("--delay", metavar="S", help="seconds between requests to a host (default: 1)")
    crawl.add_argument("--concurrency", metavar="N", type=int, help="requests to a host at once (default: 4)")
    crawl.add_argument("--max-pages", metavar="N", type=int, help="stop after this many pages")
    crawl.add_argument("--max-items", metavar="[TYPE=]N", help="stop after this many entities")
    crawl.add_argument("--max-depth", metavar="N", type=int, help="follow this many links from the start")
    crawl.add_argument("--max-time", metavar="TIME", help="stop after this long, as in 90s or 2h")
    crawl.add_argument("--timeout", metavar="S", help="seconds for one whole request (default: 30)")
    crawl.add_argument("--retries", metavar="N", type=int, help="further tries for a failing page (default: 3)")
    crawl.add_argument("--user-agent", metavar="TEXT", help="how the crawler names itself")
    crawl.add_argument("--ignore-robots", action="store_true", help="do not obey robots.txt")

    export = command("export", "export:export", "write out entities", "export shop --type book -o books.csv")
    export.add_argument("--type", help="only entities of this type")
    export.add_argument("--format", choices=["jsonl", "csv"], help="default: by the output's extension, or jsonl")
    export.add_argument("-o", "--output", metavar="PATH", help="default: standard output")

    command("status", "reports:status", "show each spider's latest run", "status")
    command("errors", "reports:errors", "list the pages that the latest run did not get", "errors shop")
    command("retry", "crawl:retry", "try failed and unparsed pages, and missing files, again", "retry shop")
    command("demo", "demo:demo", "crawl a small bundled site, and show the result", "demo", stack=False)
    return root


def _drop_output() -> None:
    """Python would complain again as it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _explained(options: argparse.Namespace) -> AbstractContextManager[None]:
    if options.stack is None:
        return nullcontext()
    from trotline.aws.stack import explained

    return explained(options.stack)
