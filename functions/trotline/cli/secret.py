"""The `secret` command. No value is ever an argument, since other users can see those."""

import getpass
import os
import sys

from trotline.authoring.errors import TrotlineError
from trotline.authoring.secrets import NAME
from trotline.authoring.session import Credentials
from trotline.cli.arguments import Options
from trotline.cli.output import say, say_json
from trotline.engine.privacy import vault
from trotline.local import credentials


def secret(options: Options) -> int:
    name, backend = options.name, options.backend
    is_login = options.login or not NAME.fullmatch(name)
    if "=" in name:
        raise TrotlineError("give only the secret's name; its value is asked for, or read from standard input")
    if is_login:
        login = credentials.from_environment(name) or _ask_for_login()
        place = backend.set_secret(vault.login_entry(name), vault.login_to_text(login))
    else:
        place = backend.set_secret(vault.secret_entry(name), _value(name))
    if options.json:
        say_json({"spider" if is_login else "secret": name, "parameter" if backend.is_stack else "file": place})
        return 0
    what = f"the login of {name}" if is_login else f"the secret {name}"
    if not backend.is_stack:
        say(f"Stored {what} in {place}, which only you can read.")
        return 0
    say(f"Stored {what} in the SSM parameter {place}. A run that waits for it goes on.")
    if is_login and name not in backend.reader.spiders():
        say(f"The stack has no spider named {name} so far.")
    return 0


def _value(name: str) -> str:
    value = os.environ.get(name) or (getpass.getpass(f"{name}: ") if sys.stdin.isatty() else sys.stdin.read())
    if not (value := value.removeprefix("\ufeff").strip()):
        raise TrotlineError(f"no value was given, so nothing was stored. Set the variable {name}, or pipe the value in")
    return value


def _ask_for_login() -> Credentials:
    if not sys.stdin.isatty():
        raise TrotlineError(
            "set TROTLINE_USERNAME and TROTLINE_PASSWORD, or run this on a terminal to be asked. "
            "If you meant a named secret, its name is in capitals"
        )
    given = Credentials(input("User name: ").strip(), getpass.getpass())
    if not (given.username and given.password):
        raise TrotlineError("both a user name and a password are needed; nothing was stored")
    return given
