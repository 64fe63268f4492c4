"""A batch of SQS records: its groups are worked side by side, and each is reported on its own."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from aws_lambda_powertools.metrics import MetricUnit
from aws_lambda_powertools.utilities.batch import BatchProcessor, EventType, process_partial_response
from aws_lambda_powertools.utilities.batch.types import PartialItemFailureResponse
from aws_lambda_powertools.utilities.data_classes.sqs_event import SQSEvent, SQSRecord

from trotline.aws.runtime import logger, metrics
from trotline.engine.threads import side_by_side


def process(event: dict[str, Any], handle: Callable[[Sequence[SQSRecord]], None]) -> PartialItemFailureResponse:
    """Hand each message group to `handle`. If that raises, the whole group comes again, as FIFO order demands."""
    groups: dict[str | None, list[SQSRecord]] = defaultdict(list)
    for record in SQSEvent(event).records:
        groups[record.attributes.message_group_id].append(record)
    errors: dict[str | None, Exception] = {}

    def attempt(group: str | None) -> None:
        try:
            handle(groups[group])
        except Exception as error:
            logger.exception("a message group failed, and will be delivered again", extra={"group": group})
            errors[group] = error

    def report(record: SQSRecord) -> None:
        if error := errors.get(record.attributes.message_group_id):
            raise error

    side_by_side(attempt, list(groups), len(groups))
    metrics.add_metric("Messages", MetricUnit.Count, sum(map(len, groups.values())))
    if errors:
        metrics.add_metric("FailedGroups", MetricUnit.Count, len(errors))
    processor = BatchProcessor(EventType.SQS, raise_on_entire_batch_failure=False)
    return process_partial_response(event, report, processor)
