"""Finds the repair for a spider's latest run."""

from collections.abc import Callable

from trotline.authoring.spider import Spider
from trotline.engine.model.runs import Run
from trotline.engine.query.redaction import redactor_for
from trotline.engine.storage.data import Data
from trotline.repair import report, samples
from trotline.repair.report import Repair
from trotline.repair.samples import Limits
from trotline.repair.search import Search
from trotline.repair.tracing import Program

THOROUGH = Limits(pages=40, size=6_000_000)
QUICK = Limits(pages=6, size=1_000_000)


def find_repair(
    data: Data, run: Run, spider: Spider, limits: Limits = THOROUGH, check: Callable[[], None] = lambda: None
) -> Repair:
    """Return the edits with which a spider gives its last good values on the latest pages. `check` may raise."""
    program = Program(spider, run.spec.options)
    with program.loaded() as copy:
        drawn = samples.draw(data, run, copy.starts, limits, check)
    repair = Repair(run.spider, run.number, pages=sum(each.role == "changed" for each in drawn))
    ended = (data.last_ended(run) if run.is_open else None) or run
    search = Search(program, drawn, ended.result.findings, check)
    search.go()
    report.fill(repair, search, program.sources)
    if search.has_mended_links:
        repair.hidden = ended.result.stats.absent
        repair.can_reparse = search.reads_hidden_pages()
    hide = redactor_for(data, run).message
    repair.changes = [each._replace(evidence=hide(each.evidence)) for each in repair.changes]
    repair.left = [each._replace(reason=hide(each.reason)) for each in repair.left]
    return repair
