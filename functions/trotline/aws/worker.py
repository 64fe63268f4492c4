"""The spider function: fetches and parses the pages that the jobs queue names."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from aws_lambda_powertools.utilities.batch.types import PartialItemFailureResponse
from aws_lambda_powertools.utilities.data_classes.sqs_event import SQSRecord
from aws_lambda_powertools.utilities.typing import LambdaContext

from trotline.aws import records
from trotline.aws.delivery import Message, message_in
from trotline.aws.runtime import begin, logger, metrics
from trotline.engine.rows import Lane
from trotline.engine.runs import advance
from trotline.engine.work import work


@logger.inject_lambda_context
@metrics.log_metrics
def handler(event: dict[str, Any], context: LambdaContext) -> PartialItemFailureResponse:
    engine = begin(context).engine

    def work_on_host(group: Sequence[SQSRecord]) -> None:
        redelivered = any(int(record.attributes.approximate_receive_count) > 1 for record in group)
        lanes: dict[Lane, list[Message]] = defaultdict(list)
        for record in group:
            message = message_in(record.body)
            lanes[message.lane].append(message)
        for lane, messages in lanes.items():
            keys = {message.key for message in messages}
            if work(engine, lane, keys, share=messages[0].share, redelivered=redelivered):
                advance(engine, lane.spider)
            logger.info(
                "worked", extra={"spider": lane.spider, "run": lane.run, "host": lane.host, "jobs": len(messages)}
            )

    return records.process(event, work_on_host)
