"""Finds the command that was asked for, and turns errors into messages and exit codes."""

import errno
import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from trotline.authoring.errors import TrotlineError
from trotline.cli.arguments import Options, parse

if TYPE_CHECKING:
    from trotline.backends.base import Backend


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    options = parse(sys.argv[1:] if arguments is None else arguments)
    module, _, function = options.handler.partition(":")
    try:
        options.backend = _backend(options)
        with options.backend.explained():
            code: int = getattr(importlib.import_module(f"trotline.cli.{module}"), function)(options)
        sys.stdout.flush()
        return code
    except TrotlineError as error:
        from trotline.cli.output import note
        from trotline.engine.query.redaction import Redactor

        note(Redactor().message(f"trotline: {error}"))
        return error.exit_code
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        _drop_output()
        return 0
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        print(f"trotline: the output cannot be written: {error.strerror}", file=sys.stderr)
        _drop_output()
        return 1


def _drop_output() -> None:
    """Send standard output to the null device, or Python would complain again as it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _backend(options: Options) -> "Backend":
    # Imported here, so that `--help` does not wait for the engine.
    from trotline.backends import backend_for
    from trotline.backends.base import DEFAULT_DATA

    return backend_for(getattr(options, "data", DEFAULT_DATA), options.stack)
