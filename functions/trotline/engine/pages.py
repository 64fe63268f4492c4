"""A job's page row: how it ended, where its response is archived, and what it gave."""

from collections.abc import Iterator

from msgspec.structs import replace

from trotline.engine import archive, outputs
from trotline.engine.batch import Batch, Done, Task
from trotline.engine.context import Crawl
from trotline.engine.cookies import session_ids_in_header
from trotline.engine.recall import content_digest, validators
from trotline.engine.rows import Entry, Fetched, Job, Output, PageRow
from trotline.engine.table import digest


def archive_responses(batch: Batch) -> None:
    """Archive what the site sent, unless the archive has it. Leaves each good response's place in `task.fetched`."""
    crawl = batch.crawl
    pack = archive.Pack(crawl.data, crawl.name, crawl.run.number, crawl.now())
    session_ids, files = _session_ids(batch), dict[str, bytes]()
    for aside in batch.asides:
        pack.add(archive.marked(aside, session_ids))
    for task in batch.tasks:
        response, fate, before = task.response, task.fate, task.before.get(task.page_id)
        if response is None or task.how != "fetched":
            continue
        content, known = content_digest(response), task.known
        response = archive.marked(response, session_ids)
        if isinstance(fate, Done) and fate.file:
            # A full run brings back a lost blob.
            if crawl.run.spec.full or not (before and before.file == fate.file):
                files[fate.file.sha256] = response.body
            response = replace(response, body=b"", file=fate.file.sha256)
        if not (
            isinstance(fate, Done)
            and fate.is_good
            and not response.cut
            and (response.status < 300 or fate.claims is not None)
        ):
            pack.add(response)
            continue
        run, place = (known.run, known.place) if known and known.digest == content else (crawl.run.number, None)
        # A job that was sent back may have been so because its archived page could not be read.
        where, when = (not task.entry.waits and place) or pack.add(response), (response.at, response.at)
        task.fetched = Fetched(
            response.url, run, *when, where, content, *validators(response), task.stamp, task.secrets
        )
        task.fetched.etag_ignored = task.asked_by_etag and place is not None
        if (actions := crawl.setup.actions_for(task.entry.job)) is not None:
            task.fetched.rendered = digest(actions)
    crawl.data.keep_files(crawl.name, files)
    pack.write()


def _session_ids(batch: Batch) -> set[str]:
    """Those that its pages showed, and the jar's: an error, a header or robots.txt may show one that no page did."""
    crawl, ids = batch.crawl, {id for task in batch.tasks for id in task.secrets}
    sent = [*batch.asides, *(task.response for task in batch.tasks if task.response and task.how == "fetched")]
    if sent:
        given = crawl.setup.scope.headers(sent[-1].url).get("cookie", "")
        ids |= batch.session_ids | session_ids_in_header(given)
    return ids


def ended(crawl: Crawl, entry: Entry, job: Job, result: Done, before: PageRow | None) -> PageRow:
    """A job's row with a new outcome, and what the job gave earlier still in place."""
    run = crawl.run
    row = PageRow(job, run.number, run.revision, result.outcome, entry.depth, result.cause, parent=entry.parent)
    row.blind, row.dead_at = result.blind, result.dead_at
    if result.outcome != "parsed":
        row.referrer, row.tries = entry.referrer, entry.tries
    if before:
        row.fetched, row.outdated = before.fetched, before.fetched is not None
        row.published, row.entities, row.retired = before.published, before.entities, before.retired
        row.staged = before.staged and replace(before.staged, run=0)  # it must not be published, nor trusted
        row.leads_to = before.leads_to if row.is_unseen else None
    if job.is_file and result.outcome in ("stored", "missing"):
        missing = result.cause if result.outcome == "missing" else None
        file = (missing and row.published and row.published.file) or result.file
        _stage(crawl, row, Output(run.number, digest((file, missing)), file=file, missing=missing))
    return row


def rows_for(crawl: Crawl, task: Task, result: Done, pack: outputs.Pack) -> Iterator[tuple[str, PageRow]]:
    entry, before = task.entry, task.before.get(task.page_id)
    if task.fetched is None or not result.is_good:
        row = ended(crawl, entry, entry.job, result, task.before.get(entry.id))
        yield entry.id, replace(row, leads_to=entry.hop) if result.outcome == "redirect" else row
        return
    if entry.replay == "old" and before:
        row = replace(before, revision=crawl.run.revision)
        if before.outcome in ("parsed", "unparsed") and result.outcome in ("parsed", "unparsed"):
            row.outcome, row.cause = result.outcome, result.cause
        row.staged = None
    else:
        row = ended(crawl, entry, entry.job if task.page_id == entry.id else entry.request, result, before)
        row.fetched, row.outdated, row.how, row.leads_to = task.fetched, False, task.how, None
        if task.page_id != entry.id:
            row.parent = entry.id  # whose row is the one that says so, should the site refuse this page one day
        # Under a renamed step the row is new, though the run has asked for its page.
        if entry.replay and before and (before.run == crawl.run.number or task.fetched.checked >= crawl.run.started):
            row.how = before.how  # a reparse learns nothing about the site
    if result.claims is not None:
        _stage_claims(crawl, row, result, pack)
    yield task.page_id, row
    if task.page_id != entry.id:
        redirect = ended(crawl, entry, entry.job, Done("redirect"), task.before.get(entry.id))
        yield entry.id, replace(redirect, leads_to=entry.hop)


def _stage_claims(crawl: Crawl, row: PageRow, result: Done, pack: outputs.Pack) -> None:
    claims = {kind: by_key for kind, by_key in (result.claims or {}).items() if by_key}
    links = sorted({*result.queued, *(job.identity() for job in result.jobs)})
    filled: dict[str, dict[str, int]] = {}
    kept = [(kind, claim) for kind, by_key in claims.items() for claim in by_key.values()]
    for kind, claim in kept + result.left_out:
        counts = filled.setdefault(kind, {})
        for name in claim.values | claim.flags:
            counts[name] = counts.get(name, 0) + (name in claim.values)
    listed = outputs.digests_of(claims)
    output = Output(crawl.run.number, digest((listed, links, filled, result.total)), None, filled, result.total)
    if _stage(crawl, row, output):
        output.place = pack.add(outputs.Contents(claims, links))
        if row.published is output:
            row.entities = listed


def _stage(crawl: Crawl, row: PageRow, output: Output) -> bool:
    """Put an output into its page's row, unless it is what readers see already. Gives whether it was new."""
    row.staged = None
    if row.published and row.published.digest == output.digest:
        return False
    if crawl.run.shows_as_it_goes:
        row.published = output
    else:
        row.staged = output
    return True
