"""The triage function: takes the dead letters, which workers send with a cause and SQS moves there without."""

from collections.abc import Sequence
from typing import Any

from aws_lambda_powertools.utilities.batch.types import PartialItemFailureResponse
from aws_lambda_powertools.utilities.data_classes.sqs_event import SQSRecord
from aws_lambda_powertools.utilities.typing import LambdaContext

from trotline.aws import records
from trotline.aws.delivery import message_in
from trotline.aws.runtime import begin, logger, metrics
from trotline.engine.runs import advance
from trotline.engine.work import take_dead_letter


@logger.inject_lambda_context
@metrics.log_metrics
def handler(event: dict[str, Any], context: LambdaContext) -> PartialItemFailureResponse:
    engine = begin(context).engine

    def take(group: Sequence[SQSRecord]) -> None:
        for record in group:
            letter = message_in(record.body).letter
            if take_dead_letter(engine, letter):
                advance(engine, letter.lane.spider)
            cause = letter.failure.cause if letter.failure else "the queue gave up on it"
            logger.info("dead letter", extra={"spider": letter.lane.spider, "host": letter.lane.host, "cause": cause})

    return records.process(event, take)
