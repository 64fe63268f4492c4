"""The spider function: fetches and parses the pages that the jobs queue names."""

from collections import defaultdict
from functools import partial
from typing import Any

from aws_lambda_powertools.utilities.batch.types import PartialItemFailureResponse
from aws_lambda_powertools.utilities.typing import LambdaContext

from trotline.aws import batch_plans, records
from trotline.aws.queues import Message, message_in
from trotline.aws.runtime import begin, logger, metered
from trotline.engine.model.jobs import HostQueue
from trotline.engine.pipeline.work import work
from trotline.engine.runs.lifecycle import advance
from trotline.engine.storage.data import counters


@logger.inject_lambda_context
def handler(event: dict[str, Any], context: LambdaContext) -> PartialItemFailureResponse:
    runtime = begin(context)

    def work_on_host(group: records.Group) -> None:
        host_queues: dict[HostQueue, list[Message]] = defaultdict(list)
        for record in group:
            message = message_in(record.body)
            host_queues[message.host_queue].append(message)
        for host_queue, messages in host_queues.items():
            engine, keys = runtime.engine_for(host_queue.spider), {message.key for message in messages}
            shard, again = messages[0].shard, records.is_redelivered(group)
            with meter.charging(counters(host_queue)):
                if work(
                    engine,
                    host_queue,
                    keys,
                    shard=shard,
                    redelivered=again,
                    further=partial(batch_plans.rows, host_queue, shard),
                ):
                    advance(engine, host_queue.spider, sample=False)
            logger.info("worked", extra={"spider": host_queue.spider, "run": host_queue.run, "host": host_queue.host})

    def release(group: records.Group) -> None:
        with meter.charging(counters(message_in(group[0].body).host_queue)):
            runtime.queues.release([record.receipt_handle for record in group])

    with metered(context, from_queue=True) as meter:
        return records.process(event, work_on_host, release)
