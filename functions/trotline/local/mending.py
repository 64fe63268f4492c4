"""Writing to a project's own files: a repair, and a page as a test."""

import json
import os
import re
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from trotline.authoring.errors import TrotlineError
from trotline.authoring.page import Page
from trotline.authoring.urls import canonical_url
from trotline.engine.model.jobs import Job
from trotline.engine.model.response import page_of
from trotline.engine.query import review
from trotline.engine.storage.data import Data
from trotline.loading import helpers
from trotline.local import targets
from trotline.local.targets import Target
from trotline.testing import Case, run_step

if TYPE_CHECKING:
    from trotline.repair.report import Repair

_TEST = """\
from pathlib import Path

import pytest
from trotline.testing import cases


@pytest.mark.parametrize("case", cases(Path(__file__).parent / "pages" / {name}), ids=str)
def test_saved_page(case):
    assert case.actual() == case.expected
"""
_SAVED_HEADERS = ("content-type", "x-robots-tag", "link")
_PAGES = Path("tests/pages")


class Applied(NamedTuple):
    test: Path | None
    """The test that runs the saved pages, if any could be saved."""
    outdated: list[Path]
    """The cases that were saved earlier, and that the mended spider does not pass."""


def apply(data: Data, target: Target, repair: "Repair") -> Applied:
    """Write a repair to the spider's files, and save a page of each mended step as a test."""
    for path, (old, _) in repair.files.items():
        if helpers.content_of(path) != old:
            raise TrotlineError(f"{path} has been edited since the repair was found, so nothing was changed")
        if not os.access(path, os.W_OK):
            raise TrotlineError(f"{path} cannot be written, so nothing was changed")
    for path, (_, new) in repair.files.items():
        _write(path.resolve(), new)
    mended, test = targets.today(target) or target, None
    for id in repair.examples:
        job, response = review.archived_page(data, target.name, id)
        page = page_of(response)
        try:
            result = run_step(mended.spider, job.step, page, **job.args)
        except Exception:  # a saved page lacks its stamp, its account and its session ids
            continue
        test = save_case(mended, job, page, result)
    return Applied(test, [path for path in sorted((_PAGES / target.name).glob("*.case.json")) if not _passes(path)])


def save_case(target: Target, job: Job, page: Page, result: dict[str, Any]) -> Path:
    """Save a page and what its step gave as a pytest case, and return the test that runs it."""
    folder = _PAGES / target.name
    place = re.sub(r"[^A-Za-z0-9]+", "-", canonical_url(page.url).split("/", 3)[3]).strip("-")[:40]
    name = "-".join(filter(None, (job.step, place, job.identity()[:6])))
    saved = name + (".html" if page.is_html else ".body")
    origin = (
        {"file": Path(os.path.relpath(target.path, folder)).as_posix()}
        if target.path
        else {"start": target.url, "kind": target.kind}
    )
    case = {"spider": target.name, **origin, "step": job.step, "args": job.args, "url": page.url, "page": saved}
    case |= {"headers": {each: page.headers[each] for each in _SAVED_HEADERS if each in page.headers}}
    case |= {"fetched": page.fetched.isoformat(), "expected": result}
    _write(folder / saved, page.body)
    _write(folder / f"{name}.case.json", json.dumps(case, indent=2, ensure_ascii=False).encode() + b"\n")
    test = Path("tests") / f"test_{re.sub(r'[^A-Za-z0-9]', '_', target.name)}_pages.py"
    if not test.exists():
        _write(test, _TEST.format(name=json.dumps(target.name)).encode())
    return test


def _passes(path: Path) -> bool:
    try:
        return Case(path).actual() == Case(path).expected
    except Exception:
        return False


def _write(path: Path, content: bytes) -> None:
    """Replace a file at once, so that a full disk or a kill leaves it whole."""
    partial = path.with_name(f".{path.name}.new")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content)
            if path.exists():
                shutil.copymode(path, partial)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise TrotlineError(f"{path} cannot be written: {error.strerror}") from None
