"""A deployed stack, from the operator's side."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError, NoRegionError
from pynamodb.exceptions import PynamoDBException

from trotline.authoring.errors import TrotlineError
from trotline.authoring.session import Credentials
from trotline.aws import secrets
from trotline.aws.store import AwsStore
from trotline.engine.store import StoreError


class Stack:
    def __init__(self, name: str) -> None:
        self.name = name
        with explained(name):
            # The CDK reads AWS_REGION and boto3 does not.
            self._session = session = boto3.Session(region_name=os.environ.get("AWS_REGION"))
            try:
                described = session.client("cloudformation").describe_stacks(StackName=name)["Stacks"][0]
            except ClientError as error:
                if error.response["Error"]["Code"] != "ValidationError":
                    raise
                region = session.region_name
                raise TrotlineError(f"there is no stack named {name} in {region}; deploy it with cdk deploy") from None
            self._outputs = {output["OutputKey"]: output["OutputValue"] for output in described.get("Outputs", [])}
            if "TrotlineTable" not in self._outputs:
                raise TrotlineError(f"the stack {name} holds no Trotline, or has not finished deploying")
            self.store = AwsStore(self._outputs["TrotlineTable"], self._outputs["TrotlineBucket"], session.region_name)
            self.store.check_format()

    def command(self, command: str, spider: str, **arguments: Any) -> Any:
        """Have the scheduler function do something: it has the deployed spiders."""
        # No retries, since a command that timed out may have taken effect.
        client = self._session.client("lambda", config=Config(read_timeout=150, retries={"total_max_attempts": 1}))
        payload = json.dumps({"command": command, "spider": spider, **arguments})
        reply = client.invoke(FunctionName=self._outputs["TrotlineScheduler"], Payload=payload)
        answer = json.load(reply["Payload"])
        if "FunctionError" in reply:
            raise StoreError(f"the scheduler function of {self.name} failed: {answer.get('errorMessage')}")
        if "error" in answer:
            raise TrotlineError(answer["error"])
        return answer

    def set_secret(self, spider: str, credentials: Credentials) -> str:
        return secrets.write(self._session, self.name, spider, credentials)


@cache
def stack_named(name: str) -> Stack:
    return Stack(name)


@contextmanager
def explained(stack: str) -> Iterator[None]:
    """Turn what AWS's libraries raise into a message."""
    try:
        yield
    except NoCredentialsError:
        raise TrotlineError("no AWS credentials were found; log in, or set AWS_PROFILE") from None
    except NoRegionError:
        raise TrotlineError("no AWS region is set; set AWS_REGION, or a region in your profile") from None
    except (BotoCoreError, ClientError, PynamoDBException) as error:
        raise StoreError(f"the stack {stack} cannot be used: {error}") from None
