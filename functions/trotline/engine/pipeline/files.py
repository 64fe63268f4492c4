"""Images and files: which ones entities ask for, and what a download turns out to be."""

import hashlib
import mimetypes
import re
from collections.abc import Iterator

from trotline.authoring.entity import fields_of
from trotline.authoring.media import is_html, is_pdf, media_type
from trotline.authoring.spider import Spider
from trotline.engine.fetch.batch import Done
from trotline.engine.model.jobs import ASSETS, Job, file_job, urls_in
from trotline.engine.model.pages import StoredFile
from trotline.engine.model.response import Response

_SVG = re.compile(rb"<svg[\s>]")


def jobs_for(result: Done) -> Iterator[Job]:
    for kind, claims in (result.claims or {}).items():
        for field in fields_of(result.classes[kind]).values():
            if field.file:
                for claim in claims.values():
                    for url in urls_in(claim.values.get(field.name)):
                        job = file_job(url, field.file)
                        job.has_secrets = url in result.files_with_secrets
                        yield job


def is_kept(spider: Spider, job: Job, response: Response) -> bool:
    """Whether a request for a web page has brought a file, which is to be stored and given to the job's step."""
    if not (job.html_only and 200 <= response.status < 300 and response.body):
        return False
    if is_pdf(response.body):
        return bool(spider.keeps_file("application/pdf"))
    declared = response.headers.get("content-type", "")
    return not is_html(declared, response.body) and bool(spider.keeps_file(media_type(declared)))


def describe(response: Response) -> StoredFile:
    return StoredFile(hashlib.sha256(response.body).hexdigest(), _real_type(response), len(response.body))


def identify(job: Job, response: Response) -> Done:
    """Return a downloaded file's outcome, with its hash and real type.

    A file is stored whatever it is; one that is not what its field expects counts as missing.
    """
    file = describe(response)
    if job.step in ASSETS and file.type == "text/html":
        return Done("missing", "a web page in place of an asset", file=file)
    if job.step == ":image" and not file.type.startswith("image/"):
        return Done("missing", f"not an image but {file.type}", file=file)
    expected = mimetypes.guess_type(job.url.partition("?")[0])[0] or ""
    # The name of a script, such as download.php, says nothing of what it sends.
    if file.type == "text/html" and re.fullmatch(
        r"(?:application|image|audio|video)/(?!.*(?:xml|php|httpd)).*", expected
    ):
        return Done("missing", f"a web page in place of {expected}", file=file)
    return Done("stored", file=file)


def _real_type(response: Response) -> str:
    import filetype  # many crawls store no file

    start, declared = response.body[:8192], media_type(response.headers.get("content-type", ""))
    if not start:
        return "application/x-empty"
    if is_pdf(start):
        return "application/pdf"
    if sniffed := filetype.guess_mime(start):
        # Many formats are zip archives inside, and the server knows which.
        more_exact = sniffed == "application/zip" and re.match(r"application/(?:vnd\.|.*\+zip|java)", declared)
        return declared if more_exact else str(sniffed)
    if is_html("", start):
        return "text/html"
    if start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        if _SVG.search(start):
            return "image/svg+xml"
        if declared.startswith("image/") and "xml" not in declared:
            return "text/html"  # such as a script's error message
    if declared in ("image/png", "image/jpeg", "image/gif", "image/webp"):
        return "application/octet-stream"  # any of these would have been recognised
    return declared or "application/octet-stream"
