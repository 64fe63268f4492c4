"""Archiving the responses of a batch."""

from msgspec.structs import replace

from trotline.engine.fetch.batch import Batch, Done
from trotline.engine.fetch.cache import content_digest, validators
from trotline.engine.http.cookies import session_ids_in_header
from trotline.engine.model.jobs import Fetched
from trotline.engine.storage import archive
from trotline.engine.util.digest import digest


def archive_responses(batch: Batch) -> None:
    """Archive what the site sent, unless the archive has it. Leaves each good response's place in `task.fetched`."""
    context = batch.context
    pack = archive.Pack(context.data, context.name, context.run.number, context.now())
    session_ids, files = _session_ids(batch), dict[str, bytes]()
    for extra in batch.extra_responses:
        pack.add(archive.with_secret_spans(extra, session_ids))
    for task in batch.tasks:
        response, disposition, before = task.response, task.disposition, task.before.get(task.page_id)
        if response is None or task.how != "fetched":
            continue
        content, known = content_digest(response), task.known
        response = archive.with_secret_spans(response, session_ids)
        if isinstance(disposition, Done) and disposition.file:
            # A full run brings back a lost blob.
            if context.run.spec.full or not (before and before.file == disposition.file):
                files[disposition.file.sha256] = response.body
            response = replace(response, body=b"", file=disposition.file.sha256)
        if not (
            isinstance(disposition, Done)
            and disposition.is_good
            and not response.cut
            and (response.status < 300 or disposition.claims is not None)
        ):
            pack.add(response)
            continue
        run, place = (known.run, known.place) if known and known.digest == content else (context.run.number, None)
        # A job that was sent back may have been so because its archived page could not be read.
        where, when = (not task.entry.times_throttled and place) or pack.add(response), (response.at, response.at)
        task.fetched = Fetched(
            response.url, run, *when, where, content, *validators(response), task.stamp, task.secrets
        )
        task.fetched.etag_ignored = task.asked_by_etag and place is not None
        if (actions := context.loaded.actions_for(task.entry.job)) is not None:
            task.fetched.rendered = digest(actions)
    context.data.keep_files(context.name, files)
    pack.write()


def _session_ids(batch: Batch) -> set[str]:
    """Return the session ids that a batch's pages showed, and those in its cookies.

    An error, a header or robots.txt may show one that no page did.
    """
    context, ids = batch.context, {id for task in batch.tasks for id in task.secrets}
    sent = [*batch.extra_responses, *(task.response for task in batch.tasks if task.response and task.how == "fetched")]
    if sent:
        given = context.loaded.scope.headers(sent[-1].url).get("cookie", "")
        ids |= batch.session_ids | session_ids_in_header(given)
    return ids
