"""`retry`, `reparse`, `accept`, `pause`, `resume`, `cancel` and `secret`."""

import getpass
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import msgspec

from trotline.authoring.errors import TrotlineError
from trotline.authoring.session import Credentials
from trotline.cli import summary
from trotline.cli.cookie_files import read_cookies
from trotline.cli.output import hint, note, say, say_json
from trotline.cli.runs import Refusals, on_latest, on_stack
from trotline.engine import control
from trotline.engine.commands import carry_out
from trotline.engine.results import Reader, describe
from trotline.engine.run_rows import Run
from trotline.local import credentials, targets
from trotline.local.locks import Taken, is_crawling
from trotline.local.steering import finish, hand_over, without_spiders
from trotline.reader import open_store


def retry(options: Namespace) -> int:
    return on_latest(options, "retry")


def reparse(options: Namespace) -> int:
    return on_latest(options, "reparse", faults_only=options.failed, step=options.step)


def resume(options: Namespace) -> int:
    cookies = msgspec.to_builtins(read_cookies(Path(options.cookies))) if options.cookies else []
    arguments: dict[str, Any] = {
        "cookies": cookies,
        "agent": options.user_agent,
        "retry_password": options.retry_password,
    }
    if not options.stack:
        reader = open_store(options.data)
        name = reader.choose(options.spider)
        if is_crawling(Path(options.data), name):
            spider = targets.from_store(name, dict(reader.data.agenda.items())).spider
            run = hand_over(reader.data, spider, "resume", name, **arguments)
            return _done(options, reader, run, "goes on in the process that has it.")
    return on_latest(options, "resume", **arguments)


def pause(options: Namespace) -> int:
    reader = open_store(options.data, stack=options.stack)
    run = control.pause(reader.data, reader.choose(options.spider))
    return _done(options, reader, run, f"is paused. To go on: {hint(options, 'resume', run.spider)}")


def cancel(options: Namespace) -> int:
    code = _close(options, "cancel")
    return 0 if code == 3 else code


def accept(options: Namespace) -> int:
    return _close(options, "accept", number=options.run)


def secret(options: Namespace) -> int:
    if not options.stack:
        prefix = credentials.prefix_for(options.spider)
        raise TrotlineError(f"secrets are for a stack. Locally, set {prefix}_USERNAME and {prefix}_PASSWORD")
    from trotline.aws.stack import stack_named

    stack = stack_named(options.stack)
    given = credentials.from_environment(options.spider) or _ask()
    name = stack.set_secret(options.spider, given)
    if options.json:
        say_json({"spider": options.spider, "parameter": name})
    else:
        say(f"Stored the login of {options.spider} in the SSM parameter {name}. A run that waits for it goes on.")
        if options.spider not in Reader(stack.store).spiders():
            say(f"The stack has no spider named {options.spider} so far.")
    return 0


def _ask() -> Credentials:
    if not sys.stdin.isatty():
        raise TrotlineError("set TROTLINE_USERNAME and TROTLINE_PASSWORD, or run this on a terminal to be asked")
    given = Credentials(input("User name: ").strip(), getpass.getpass())
    if not (given.username and given.password):
        raise TrotlineError("both a user name and a password are needed; nothing was stored")
    return given


def _close(options: Namespace, command: str, **arguments: Any) -> int:
    """Neither of these needs the spider's code, which may be what is broken."""
    reader = open_store(options.data, stack=options.stack)
    name = reader.choose(options.spider)
    if options.stack:
        return on_stack(options, command, {name: arguments}, Refusals(several=False))
    run = carry_out(without_spiders(reader.data), command, name, **arguments)
    if command == "accept":
        note(f"Accepting run {run.number} of {name}")
    try:
        finish(reader.data, Path(options.data), name, wait=0)
    except Taken:
        return _done(options, reader, run, "is being ended by the process that has it.")
    return summary.report(options, reader, reader.run(name))


def _done(options: Namespace, reader: Reader, run: Run, words: str) -> int:
    if options.json:
        say_json(describe(reader.data, run))
    else:
        say(f"Run {run.number} of {run.spider} {words}")
    return 0
