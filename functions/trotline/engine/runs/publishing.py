"""Showing readers what a run has found, once it is judged and is not suspect.

Until then a batch only stages each page's output in the page's own row, so a suspect run has nothing to undo.
"""

from collections.abc import Mapping

from msgspec.structs import replace

from trotline.engine.entities.merge import Change
from trotline.engine.entities.writing import Writer
from trotline.engine.model.pages import PageRow
from trotline.engine.model.runs import Run
from trotline.engine.runs.shields import Shields
from trotline.engine.storage import outputs, page_index
from trotline.engine.storage.data import Data, unsettle
from trotline.engine.util.chunks import chunks_of

Pages = Mapping[str, PageRow]
_IN_MEMORY = 1024 * 1024  # bytes of compressed outputs
_FEW_PAGES = 10
LOST = "what was read from it has been lost from the store"


def publish_pages(data: Data, run: Run, change: Change, shields: Shields, pages: Pages) -> Pages:
    """Publish the outputs that the run staged for these pages, and retire those that are no more.

    Return the pages whose staged outputs could not be read, which have now failed.
    """
    due = {id: page for id, page in pages.items() if run.has_staged(page) or (change.removes and _is_left(run, page))}
    largest = max((page.staged.place.length for page in due.values() if page.staged and page.staged.place), default=1)
    parts = chunks_of(due.items(), max(_IN_MEMORY // largest, 1))
    return {id: page for part in parts for id, page in _publish(data, run, change, shields, dict(part)).items()}


def _is_left(run: Run, page: PageRow) -> bool:
    return run.misses(page) or run.is_stray(page)


def _publish(data: Data, run: Run, change: Change, shields: Shields, pages: Pages) -> Pages:
    """Publish one chunk of pages, and return those whose outputs are lost.

    The entities are written first, so that a page's row goes on saying what is left to do.
    """
    staged = {id: page.staged for id, page in pages.items() if page.staged and run.has_staged(page)}
    contents, writer = outputs.read(data, staged), Writer(data, run.spider, change)
    lost = {id for id, output in staged.items() if output.place and id not in contents}
    rows = {}
    for id, page in pages.items():
        if id in lost:
            page = replace(page, outcome="failed", cause=LOST, staged=replace(staged[id], run=0), trust=None)
        elif id in staged:
            page = _published(run, writer, page, contents.get(id, outputs.Contents()).claims)
        if change.removes and run.misses(page) and not shields.cause(id, page):
            writer.replace(page.entities, {}, {})
            page = replace(page, published=None, entities={}, retired=change.data_version)
        if change.removes and run.is_stray(page):
            page = replace(page, trust=None)
        if page != pages[id]:
            rows[id] = page
    writer.write(dict(data.types(run.spider).items()))
    _note_owners(data, run, [page for id, page in rows.items() if page.job.is_file and id in staged])
    if lost:
        unsettle(data, run)
    # Before the rows, which would no longer show after a crash that their entries are out of date.
    page_index.update(
        data, run, {id: page_index.entry_of(run, page) for id, page in rows.items() if page.trust is None}
    )
    data.pages(run.spider).put(rows)
    return {id: rows[id] for id in lost}


def _note_owners(data: Data, run: Run, files: list[PageRow]) -> None:
    """Note the entities of the pages that name these files, for the destinations that keep a copy of the export."""
    if files and data.deliveries.get(run.spider):
        parents = data.pages(run.spider).get_many({file.parent for file in files if file.parent}).values()
        for kind in {kind for page in parents for kind in page.entities}:
            keys = {key for page in parents for key in page.entities.get(kind, ())}
            data.note_rewritten(run.spider, kind, run.data_version, keys)


def _published(run: Run, writer: Writer, page: PageRow, claims: outputs.Claims) -> PageRow:
    if page.retired and not (run.reached(page) and not page.outdated):
        writer.amend_gone(claims)
        return replace(page, staged=None)
    listed = outputs.digests_of(claims)
    writer.replace(page.entities, listed, claims, all_anew=page.has_unknown_claims)
    if run.result.accepted or not (_has_lost_something(page) or _is_hard_to_judge(run, page)):
        page = replace(page, last_good=None)
    page = replace(page, published=page.staged, staged=None, entities=listed, retired=0)
    if run.result.accepted and page.fetched:  # it may have been a notice all the same
        page.fetched = replace(page.fetched, etag=None, modified=None, stamp=None)
        page.trust = page.quiet = None
    return page


def _is_hard_to_judge(run: Run, page: PageRow) -> bool:
    """Whether the site has changed the page, and is so small that a selector which now reads another element passes."""
    is_same_code = run.code.since < run.traversal and run.incident is None
    is_new = page.fetched is not None and page.fetched.run == run.number
    return is_same_code and is_new and run.result.stats.profile.pages <= _FEW_PAGES


def _has_lost_something(page: PageRow) -> bool:
    """Whether the staged output lacks a field or the links of the published one."""
    old, new = page.published, page.staged
    if page.outcome == "unparsed" or not (old and new):
        return True
    had = ((kind, name) for kind, counts in old.filled.items() for name, count in counts.items() if count)
    return bool(old.links and not new.links) or any(not new.filled.get(kind, {}).get(name) for kind, name in had)
