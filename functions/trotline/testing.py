"""Test a spider's steps on saved pages, with no site and no store. `trotline try --save` writes such cases.

@pytest.mark.parametrize("case", cases(Path(__file__).parent / "pages" / "shop"), ids=str)
def test_saved_page(case):
    assert case.actual() == case.expected
"""

import json
from dataclasses import dataclass
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any

from trotline.authoring.errors import Forbidden, Skip, SpiderError
from trotline.authoring.page import Page
from trotline.authoring.spider import Spider
from trotline.engine.core.loaded_spider import LoadedSpider, configure
from trotline.engine.entities.columns import columns_by_type
from trotline.engine.model.entities import EntityRow
from trotline.engine.model.jobs import Job
from trotline.engine.pipeline.extract import extract
from trotline.engine.query.records import record_of, with_files
from trotline.engine.util.text import error_text
from trotline.loading import loader

__all__ = ["Case", "cases", "load_spiders", "run_step"]


def load_spiders(folder: str | PathLike[str]) -> dict[str, Spider]:
    """Return a folder's spiders by name, as a stack loads them. A broken one raises an error that names its file."""
    if not Path(folder).is_dir():
        raise SpiderError(f"there is no folder {folder}")
    return loader.load_folder(Path(folder))


def run_step(spider: Spider | type[Spider], step: str, page: Page, /, **args: Any) -> dict[str, Any]:
    """Return what `check` and one step make of a page: `{"entities": [...], "jobs": [...]}`. Their errors are raised.

    Entities are as exported, first seen when the page was fetched, and with their files not yet downloaded.
    """
    spider = spider() if isinstance(spider, type) else spider
    setup = LoadedSpider(configure(spider, {"name": spider.name or type(spider).__name__.lower()}))
    if not callable(getattr(spider, step, None)):
        raise SpiderError(f"{setup.settings.name} has no step named {step}")
    try:
        setup.spider.check(page)
        result = extract(setup, Job(page.url, step, args), page, 0)
    except (Skip, Forbidden) as error:
        page.oddities.append(error_text(error))
        return {"entities": [], "jobs": []}
    if result.outcome == "unparsed":
        raise SpiderError(result.cause)
    name, at, entities = setup.settings.name, int(page.fetched.timestamp()), list[dict[str, Any]]()
    types = columns_by_type(result.all_classes)
    for kind, claims in (result.claims or {}).items():
        columns = types[kind]
        records = (record_of(name, kind, columns, EntityRow([claim], at, 0, at, 0)) for claim in claims.values())
        entities += with_files(None, name, columns, records)
    jobs = {job.identity(): job for job in result.jobs}.values()
    shown = ("url", "step", "args", "method", "body", "stamp")
    return {"entities": entities, "jobs": [{part: getattr(job, part) for part in shown} for job in jobs]}


@dataclass
class Case:
    """A JSON file that names a spider's file, a step and a saved page, and holds what the step should give."""

    path: Path

    def __str__(self) -> str:
        return self.path.name.removesuffix(".case.json")

    @property
    def expected(self) -> dict[str, Any]:
        expected: dict[str, Any] = self._described()["expected"]
        return expected

    def actual(self) -> dict[str, Any]:
        case, folder = self._described(), self.path.parent
        spider = loader.for_origin(case["spider"], case.get("start"), case.get("file") and str(folder / case["file"]))
        spider = loader.as_kind(spider, case["kind"]) if case.get("kind") else spider
        body, fetched = (folder / case["page"]).read_bytes(), datetime.fromisoformat(case["fetched"])
        page = Page(case["url"], body, headers=case["headers"], fetched=fetched)
        return run_step(spider, case["step"], page, **case["args"])

    def _described(self) -> Any:
        return json.loads(self.path.read_bytes())


def cases(folder: str | PathLike[str]) -> list[Case]:
    """Return the cases in a folder. It is an error if there are none, since a test of no cases cannot fail."""
    found = [Case(path) for path in sorted(Path(folder).glob("*.case.json"))]
    if not found:
        raise SpiderError(f"there are no saved cases in {folder}")
    return found
