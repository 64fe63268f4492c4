"""Jobs and dead letters, through the stack's two SQS queues."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import msgspec
from botocore.exceptions import BotoCoreError, ClientError

from trotline.aws import clients, turns
from trotline.engine.batch import Share
from trotline.engine.context import Crawl
from trotline.engine.rows import Failure, Lane, Letter
from trotline.engine.table import chunks_of, digest

if TYPE_CHECKING:
    from mypy_boto3_sqs import SQSClient

_ATTEMPTS = 3


class Message(msgspec.Struct, omit_defaults=True):
    """Names one row of the frontier, and holds nothing of the job itself."""

    lane: Lane
    key: str
    share: Share = Share()  # frozen
    failure: Failure | None = None

    @property
    def letter(self) -> Letter:
        return Letter(self.lane, self.key, self.failure)


def message_in(body: str) -> Message:
    return msgspec.json.decode(body, type=Message)


class Queues:
    def __init__(self, jobs: str, dead_letters: str) -> None:
        self._jobs = jobs
        self._dead_letters = dead_letters
        self._sqs: SQSClient = clients.client("sqs")
        self.salt = ""
        """Makes SQS take offers that it has seen in the last five minutes."""

    def offer(self, crawl: Crawl, lane: Lane) -> None:
        """Name the first rows of each turn. SQS drops the messages that it already has."""
        messages = [Message(lane, key, turn.share) for turn in turns.due(crawl, lane) for key in turn.named]
        self._send(self._jobs, messages)

    def release(self, receipts: Sequence[str]) -> None:
        """Acknowledge jobs now. Lambda would once the invocation ends, and their host would wait for a slower one."""
        entries: list[Any] = [{"Id": str(position), "ReceiptHandle": each} for position, each in enumerate(receipts)]
        with suppress(BotoCoreError, ClientError):
            self._sqs.delete_message_batch(QueueUrl=self._jobs, Entries=entries)

    def dead_letters(self, crawl: Crawl, letters: Sequence[Letter]) -> None:
        self._send(self._dead_letters, [Message(each.lane, each.key, failure=each.failure) for each in letters])

    def is_empty(self) -> bool:
        """Whether the jobs queue holds nothing, waiting or being worked on."""
        names: Any = ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"]
        counts = self._sqs.get_queue_attributes(QueueUrl=self._jobs, AttributeNames=names)["Attributes"]
        return all(counts[name] == "0" for name in names)

    def _send(self, queue: str, messages: Sequence[Message]) -> None:
        for chunk in chunks_of(messages, turns.BATCH):
            entries: list[Any] = [
                {
                    "Id": str(position),
                    "MessageBody": json.dumps(msgspec.to_builtins(message)),  # ASCII, since SQS refuses some characters
                    "MessageGroupId": group_of(message),
                    "MessageDeduplicationId": digest((message.lane, message.key, self.salt), 16),
                }
                for position, message in enumerate(chunk)
            ]
            for _ in range(_ATTEMPTS):
                failed = self._sqs.send_message_batch(QueueUrl=queue, Entries=entries).get("Failed", [])
                entries = [entry for entry in entries if any(each["Id"] == entry["Id"] for each in failed)]
                if not entries:
                    break
            else:
                raise RuntimeError(f"SQS refused {len(entries)} messages: {failed[0]['Code']}")


def group_of(message: Message) -> str:
    """The host, whichever spider or run the job is from: SQS then lets one worker at a time onto it."""
    lane = message.lane
    host = f"{digest(lane.spider)}{lane.host}" if lane.is_archive else lane.host
    return f"{host if len(host) <= 120 else digest(host, 16)}/{message.share.index}"
