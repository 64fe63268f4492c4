"""A batch of SQS records: its groups are worked on in parallel, and each is reported on its own."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from aws_lambda_powertools.utilities.batch import BatchProcessor, EventType, process_partial_response
from aws_lambda_powertools.utilities.batch.types import PartialItemFailureResponse
from aws_lambda_powertools.utilities.data_classes.sqs_event import SQSEvent, SQSRecord

from trotline.aws.runtime import count, logger
from trotline.engine.util.threads import run_parallel

Group = Sequence[SQSRecord]


def process(
    event: dict[str, Any], handle: Callable[[Group], None], release: Callable[[Group], None] = lambda _: None
) -> PartialItemFailureResponse:
    """Hand each message group to `handle`. If that raises, the whole group comes again, as FIFO order demands.

    `release` gets a group that is done while another is not.
    """
    groups: dict[str | None, list[SQSRecord]] = defaultdict(list)
    for record in SQSEvent(event).records:
        groups[record.attributes.message_group_id].append(record)
    errors: dict[str | None, Exception] = {}
    busy = set(groups)

    def attempt(group: str | None) -> None:
        try:
            handle(groups[group])
        except Exception as error:
            logger.exception("a message group failed, and will be delivered again", extra={"group": group})
            errors[group] = error
        busy.remove(group)
        if busy and group not in errors:
            release(groups[group])

    def report(record: SQSRecord) -> None:
        if error := errors.get(record.attributes.message_group_id):
            raise error

    # A page that kills the function must not take another host's in-progress page with it.
    run_parallel(attempt, list(groups), 1 if any(map(is_redelivered, groups.values())) else len(groups))
    if errors:
        count("FailedGroups", len(errors))
    processor = BatchProcessor(EventType.SQS, raise_on_entire_batch_failure=False)
    return process_partial_response(event, report, processor)


def is_redelivered(group: Group) -> bool:
    return any(int(record.attributes.approximate_receive_count) > 1 for record in group)
