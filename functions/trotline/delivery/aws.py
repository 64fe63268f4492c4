"""What the destinations on AWS share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from trotline.delivery.sink import ANSWER_TIMEOUT, CONNECT_TIMEOUT, Undeliverable

CONFIG = Config(
    connect_timeout=CONNECT_TIMEOUT,
    read_timeout=ANSWER_TIMEOUT,
    retries={"mode": "standard", "total_max_attempts": 3},
    parameter_validation=False,
)


def region() -> str | None:
    return os.environ.get("AWS_REGION") or None  # which the CDK reads, and boto3 does not


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError) as error:
        raise Undeliverable(str(error)) from None
