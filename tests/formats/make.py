"""Keep a small store of today's format, in a folder named after it. Never make a released format's again.

python -m tests.formats.make
"""

import base64
import json
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import boto3
from moto import mock_aws

from tests import offline
from tests.formats.story import Library, Shelf, readings
from tests.moto_stack import make_store
from trotline.engine.frontier import open_jobs
from trotline.engine.operations import control
from trotline.engine.pipeline.work import work
from trotline.engine.query import review
from trotline.engine.reader import Reader
from trotline.engine.runs import lifecycle
from trotline.engine.storage.store import FORMAT
from trotline.local.store import LocalStore


def live_through(store):
    """Five runs of `shelf` with a correction, and one of `halfway` that stops after its first page."""
    with patch("trotline.engine.entities.history._MOST_BYTES", 10):
        for day in range(1, 6):
            library = Library(store, day)
            library.crawl(Shelf, "shelf")
    review.correct(
        library.data, library.reader.run("shelf"), "volume", ["3"], "published", "1603-03-03", library.clock.now()
    )
    engine = library.engine_with(Shelf, "halfway")
    control.crawl(engine, "halfway")
    while not library.data.pages("halfway").first(1):
        crawl = engine.context(lifecycle.advance(engine, "halfway"))
        (host_queue,) = library.data.host_queues_of(crawl.run)
        library.clock.sleep(5)
        work(engine, host_queue, open_jobs.outlook(crawl, host_queue, 1).keys)


def stack_contents():
    """The table's items and the bucket's objects, as AWS gives them, with bytes in Base64."""
    s3 = boto3.client("s3")
    names = [each["Key"] for each in s3.list_objects_v2(Bucket="bucket")["Contents"]]
    return {
        "items": boto3.client("dynamodb").scan(TableName="table")["Items"],
        "objects": {name: s3.get_object(Bucket="bucket", Key=name)["Body"].read() for name in names},
    }


def write_json(path, value):
    path.write_text(json.dumps(value, default=lambda data: base64.b64encode(data).decode()) + "\n")


def make(folder):
    with closing(LocalStore(folder / "local")) as store:
        live_through(store)
        write_json(folder / "local.expected.json", readings(Reader(store)))
    shutil.rmtree(folder / "local/locks")
    with closing(sqlite3.connect(folder / "local/trotline.db")) as db:
        db.execute("VACUUM")
    # Some rows are to be in the bucket. moto is not safe among threads.
    with mock_aws(), patch("trotline.aws.store._SPILL_ABOVE", 400), patch("trotline.aws.store.AwsStore.width", 1):
        store = make_store()
        store.check_format(upgrade=True)
        live_through(store)
        write_json(folder / "stack.expected.json", readings(Reader(store)))
        write_json(folder / "stack.json", stack_contents())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        # moto answers in place of AWS's own host names, before any socket is opened.
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            del os.environ[name]
        os.environ |= {name: value for name, value in offline.environment("", Path(scratch)).items() if value}
        make(Path(scratch, "made"))
        shutil.rmtree(kept := Path(__file__).with_name(str(FORMAT)), ignore_errors=True)
        shutil.move(Path(scratch, "made"), kept)
    print(f"Wrote {kept}")
