"""The spider function: fetches and parses the pages that the jobs queue names."""

from collections import defaultdict
from functools import partial
from typing import Any

from aws_lambda_powertools.utilities.batch.types import PartialItemFailureResponse
from aws_lambda_powertools.utilities.typing import LambdaContext

from trotline.aws import records, turns
from trotline.aws.queues import Message, message_in
from trotline.aws.runtime import begin, logger, metered
from trotline.engine.data import counters
from trotline.engine.rows import Lane
from trotline.engine.runs import advance
from trotline.engine.work import work


@logger.inject_lambda_context
def handler(event: dict[str, Any], context: LambdaContext) -> PartialItemFailureResponse:
    runtime = begin(context)

    def work_on_host(group: records.Group) -> None:
        lanes: dict[Lane, list[Message]] = defaultdict(list)
        for record in group:
            message = message_in(record.body)
            lanes[message.lane].append(message)
        for lane, messages in lanes.items():
            engine, keys = runtime.engine_for(lane.spider), {message.key for message in messages}
            share, again = messages[0].share, records.is_redelivered(group)
            with meter.charging(counters(lane)):
                if work(engine, lane, keys, share=share, redelivered=again, further=partial(turns.rows, lane, share)):
                    advance(engine, lane.spider, sample=False)
            logger.info("worked", extra={"spider": lane.spider, "run": lane.run, "host": lane.host})

    def release(group: records.Group) -> None:
        with meter.charging(counters(message_in(group[0].body).lane)):
            runtime.queues.release([record.receipt_handle for record in group])

    with metered(context, from_queue=True) as meter:
        return records.process(event, work_on_host, release)
