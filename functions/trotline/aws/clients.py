"""The clients of AWS's services: metered, and in a function quick to give up on a connection that hangs."""

import os
import threading
from typing import Any

import boto3
from botocore.config import Config

from trotline.aws import meter

_CONFIG = Config(
    retries={"mode": "standard", "total_max_attempts": 8}, max_pool_connections=32, parameter_validation=False
)
# botocore waits 60 s, which suits a laptop's slow line, but a worker keeps only 15 s for its whole commit.
_IN_LAMBDA = {"connect_timeout": 3, "read_timeout": 5}
_making = threading.Lock()  # a session is not safe among threads, though its clients are


def in_lambda() -> bool:
    return "AWS_LAMBDA_FUNCTION_NAME" in os.environ


def client(service: Any, region: str | None = None, **config: Any) -> Any:
    """Return a metered client of a service. All come from one session, since each session loads megabytes."""
    if in_lambda():
        config = _IN_LAMBDA | config
    with _making:
        made = boto3.client(service, region, config=_CONFIG.merge(Config(**config)))
    meter.watch(made)
    return made
