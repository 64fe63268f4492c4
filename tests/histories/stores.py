"""The two stores. A stack's is the real class, over the simulation's table and bucket in memory."""

import random
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from unittest.mock import patch

from tests.simulation.clients import Client
from tests.simulation.dynamodb import S3, DynamoDB
from trotline.aws.store import AwsStore
from trotline.local.store import LocalStore


@contextmanager
def local():
    with TemporaryDirectory() as folder, patch("os.fsync"), closing(LocalStore(Path(folder))) as store:
        yield store


@contextmanager
def stack():
    services, undisturbed = {"dynamodb": DynamoDB(random.Random(0)), "s3": S3()}, SimpleNamespace(process=None)
    with patch("trotline.aws.clients.client", lambda name, *_: Client(undisturbed, None, services[name])):
        store = AwsStore("table", "bucket", "us-east-1")
    store.width = 1
    yield store


STORES = {"local": local, "stack": stack}
