"""Controlling a local run without crawling it."""

from contextlib import closing
from pathlib import Path
from typing import Any

from trotline.authoring.errors import SpiderError
from trotline.authoring.spider import Spider
from trotline.browser import Chromium
from trotline.engine.core.context import Engine
from trotline.engine.core.coordination import FileLocks
from trotline.engine.model.runs import Run
from trotline.engine.operations.commands import carry_out
from trotline.engine.privacy.secrets import Secrets
from trotline.engine.runs import lifecycle
from trotline.engine.storage.data import Data
from trotline.loading.loader import READY_KINDS
from trotline.local import secrets
from trotline.local.locks import locked, spider_lock
from trotline.local.queue import InProcess


def hand_over(data: Data, spider: Spider, command: str, name: str, /, **arguments: Any) -> Run:
    """Carry out a command whose work is left to another process."""
    with closing(Chromium()) as browser:
        engine = Engine(
            data, InProcess(), lambda _: spider, READY_KINDS, browser=browser, secrets=Secrets(secrets.value_of)
        )
        return carry_out(engine, command, name, **arguments)


def without_spiders(data: Data) -> Engine:
    """Return an engine that loads no spider, for pausing and ending a run whose spider's code may be broken."""
    return Engine(data, InProcess(), _no_spider, READY_KINDS, coordinator=FileLocks())


def finish(data: Data, folder: Path, spider: str, *, wait: float) -> None:
    """Close a run that has been cancelled or accepted. Raises `Taken` if another process has it, and so will."""
    with locked(folder, spider_lock(spider), wait=wait):
        lifecycle.advance(without_spiders(data), spider)


def _no_spider(run: Run) -> Spider:
    raise SpiderError("its spider is not loaded")
