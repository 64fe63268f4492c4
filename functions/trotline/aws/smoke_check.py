"""The smoke test, from the operator's side: a crawl of two objects in the stack's own bucket, of which one is missing.

The first is fetched, archived and parsed. The second fails for good, which only triage can record.
"""

import time
from secrets import token_hex

from botocore.config import Config

from trotline.authoring.errors import TrotlineError
from trotline.authoring.urls import host_of
from trotline.aws import smoke
from trotline.aws.stack import Stack
from trotline.engine.model.runs import Run
from trotline.engine.operations import dropping
from trotline.engine.query.records import record_of
from trotline.engine.storage import archive
from trotline.engine.storage.data import Data

_PAGE, _MISSING = "smoke/page.html", "smoke/missing.html"
_POLL = 0.5
_SPIDER_LOG = "read the spider function's log"


def check(stack: Stack, patience: float) -> None:
    """Run the smoke test.

    Raises an error that names the first part which did not do its work within `patience` seconds.
    """
    data, word, bucket = smoke.data_in(stack.store), token_hex(8), stack.outputs["TrotlineBucket"]
    # The region's own endpoint, since the global one redirects for a new bucket's first day.
    s3 = stack.session.client("s3", config=Config(signature_version="s3v4", s3={"addressing_style": "virtual"}))
    urls = [s3.generate_presigned_url("get_object", {"Bucket": bucket, "Key": key}) for key in (_PAGE, _MISSING)]
    host = host_of(urls[0])
    _clear(data, host)  # a test that was killed could not
    try:
        s3.put_object(Bucket=bucket, Key=_PAGE, Body=f"<p>{word}</p>".encode(), ContentType="text/html")
        stack.command("crawl", smoke.NAME, options={"url": urls})
        deadline = time.monotonic() + patience
        while not _has_ended(data) and time.monotonic() < deadline:
            time.sleep(_POLL)
        if fault := _fault(data, word, host):
            raise TrotlineError(f"the smoke test: {fault}")
    finally:
        _clear(data, host)


def _has_ended(data: Data) -> bool:
    run = data.current_runs.get(smoke.NAME)
    return run is not None and not run.is_open and not run.events


def _fault(data: Data, word: str, host: str) -> str | None:
    pages = {_PAGE if _PAGE in page.job.url else _MISSING: page for _, page in data.pages(smoke.NAME).items()}
    page, seen = pages.get(_PAGE), data.hosts.get(host)
    if page is None and seen and seen.reason:
        return f"the spider function could not fetch the page ({seen.reason}); in a VPC, see to its route out"
    if page is None and seen:
        return f"the spider function took the page and did not store it; {_SPIDER_LOG}"
    if page is None:
        return f"the page did not get through the jobs queue and the spider function; {_SPIDER_LOG}"
    if page.outcome != "parsed" or page.fetched is None:
        return f"the page was not parsed ({page.cause}); {_SPIDER_LOG}"
    columns = data.types(smoke.NAME).get("puff") or {}
    rows = data.entities(smoke.NAME, "puff").items()
    if [record_of(smoke.NAME, "puff", columns, row).get("text") for _, row in rows] != [word]:
        return "the table does not hold the page's entity"
    if word.encode() not in archive.read(data, page.fetched.place).body:
        return "the archive in the bucket does not hold the page"
    if _MISSING not in pages or pages[_MISSING].outcome != "failed":
        return "a failed page did not get through the dead-letter queue and triage; read the triage function's log"
    return None if _has_ended(data) else f"its run did not end; {_SPIDER_LOG}, and that of triage"


def _clear(data: Data, host: str) -> None:
    """Delete all that a smoke test has stored. A run that is still open is first taken from the workers."""
    data.current_runs.put({smoke.NAME: (nothing := Run(smoke.NAME, 0, "done", 0, 0))})
    dropping.drop(data, nothing, time.time())
    data.hosts.delete([host])
    data.store.delete_blobs([_PAGE])
