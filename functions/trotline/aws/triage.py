"""The triage function: takes the dead letters, which workers send with a cause and SQS moves there without."""

from typing import Any

from aws_lambda_powertools.utilities.batch.types import PartialItemFailureResponse
from aws_lambda_powertools.utilities.typing import LambdaContext

from trotline.aws import records
from trotline.aws.queues import message_in
from trotline.aws.runtime import begin, logger, metered
from trotline.engine.pipeline.work import take_dead_letter
from trotline.engine.query.redaction import Redactor
from trotline.engine.runs.lifecycle import advance
from trotline.engine.storage.data import counters


@logger.inject_lambda_context
def handler(event: dict[str, Any], context: LambdaContext) -> PartialItemFailureResponse:
    runtime = begin(context, films=False)  # its role may neither call the browser function nor read a password to hide

    def take(group: records.Group) -> None:
        for record in group:
            letter = message_in(record.body).letter
            engine = runtime.engine_for(letter.host_queue.spider)
            with meter.charging(counters(letter.host_queue)):
                if take_dead_letter(engine, letter):
                    advance(engine, letter.host_queue.spider, sample=False)
            cause = letter.failure.cause if letter.failure else "the queue gave up on it"
            logger.info(
                "dead letter",
                extra={
                    "spider": letter.host_queue.spider,
                    "host": letter.host_queue.host,
                    "cause": Redactor().message(cause),
                },
            )

    with metered(context, from_queue=True) as meter:
        return records.process(event, take)
