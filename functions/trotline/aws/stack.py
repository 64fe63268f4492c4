"""A deployed stack, from the operator's side."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import (
    BotoCoreError,
    ClientError,
    NoCredentialsError,
    NoRegionError,
    PartialCredentialsError,
    ProfileNotFound,
    SSOError,
    TokenRetrievalError,
)
from pynamodb.exceptions import PynamoDBException

from trotline.authoring.errors import TrotlineError
from trotline.aws import secrets
from trotline.aws.store import AwsStore
from trotline.engine.storage.store import StoreError

_BAD_CREDENTIALS = {
    "ExpiredToken",
    "ExpiredTokenException",
    "InvalidClientTokenId",
    "SignatureDoesNotMatch",
    "UnrecognizedClientException",
}
_LOG_IN = "log in, as with `aws sso login`, or set AWS_PROFILE"


class NoStack(TrotlineError):
    pass


def session_in(region: str | None = None) -> boto3.Session:
    # The CDK reads AWS_REGION and boto3 does not.
    return boto3.Session(region_name=region or os.environ.get("AWS_REGION") or None)


class Stack:
    def __init__(self, name: str, region: str | None = None) -> None:
        self.name = name
        with explained(name):
            self.session = session = session_in(region)
            try:
                described = session.client("cloudformation").describe_stacks(StackName=name)["Stacks"][0]
            except ClientError as error:
                if error.response["Error"]["Code"] != "ValidationError":
                    raise
                remedy = f"deploy it with: trotline deploy --stack {name}"
                raise NoStack(f"there is no stack named {name} in {session.region_name}; {remedy}") from None
            self.outputs = {output["OutputKey"]: output["OutputValue"] for output in described.get("Outputs", [])}
            if "TrotlineTable" not in self.outputs:
                raise NoStack(f"the stack {name} holds no Trotline, or has not finished deploying")
            self.store = AwsStore(self.outputs["TrotlineTable"], self.outputs["TrotlineBucket"], session.region_name)
            self.store.check_format()

    def command(self, command: str, spider: str, **arguments: Any) -> Any:
        """Have the scheduler function do something: it has the deployed spiders."""
        # No retries, since a command that timed out may have taken effect.
        client = self.session.client("lambda", config=Config(read_timeout=150, retries={"total_max_attempts": 1}))
        payload = json.dumps({"command": command, "spider": spider, **arguments})
        reply = client.invoke(FunctionName=self.outputs["TrotlineScheduler"], Payload=payload)
        answer = json.load(reply["Payload"])
        if "FunctionError" in reply:
            raise StoreError(f"the scheduler function of {self.name} failed: {answer.get('errorMessage')}")
        if "error" in answer:
            raise TrotlineError(answer["error"])
        return answer

    def set_secret(self, entry: str, value: str) -> str:
        return secrets.write(self.session, self.name, entry, value)


@cache
def stack_named(name: str) -> Stack:
    return Stack(name)


@contextmanager
def explained(stack: str | None = None) -> Iterator[None]:
    """Turn what AWS's libraries raise into a message."""
    try:
        yield
    except NoCredentialsError:
        raise TrotlineError(f"no AWS credentials were found; {_LOG_IN}") from None
    except (PartialCredentialsError, ProfileNotFound, SSOError, TokenRetrievalError) as error:
        raise TrotlineError(f"the AWS credentials cannot be used ({error}); {_LOG_IN}") from None
    except NoRegionError:
        raise TrotlineError("no AWS region is set; set AWS_REGION, or a region in your profile") from None
    except (BotoCoreError, ClientError, PynamoDBException) as error:
        if isinstance(error, ClientError) and (code := error.response["Error"]["Code"]) in _BAD_CREDENTIALS:
            raise TrotlineError(f"AWS does not take these credentials ({code}); {_LOG_IN}") from None
        raise StoreError(f"{f'the stack {stack}' if stack else 'AWS'} cannot be used: {error}") from None
