"""The delivery function, which the scheduler invokes for the spiders whose destinations have something waiting."""

import random
from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from trotline.authoring.destinations import Destination
from trotline.authoring.settings import Settings
from trotline.aws.runtime import begin, logger, metered
from trotline.delivery.courier import AT_ONCE, Courier
from trotline.engine.operations import deliveries
from trotline.engine.storage.data import counters
from trotline.engine.util.threads import run_parallel

_FOR_THE_LAST_BATCH = 0.4  # of the function's time


@logger.inject_lambda_context
def handler(event: dict[str, Any], context: LambdaContext) -> None:
    runtime = begin(context)
    engine, data, clock = runtime.engine, runtime.engine.data, runtime.engine.clock
    last_start = clock.now() + context.get_remaining_time_in_millis() / 1000 * (1 - _FOR_THE_LAST_BATCH)
    engine.secrets.forget()  # one may have been put right a moment ago

    def has_time() -> bool:
        return clock.now() < last_start

    def send(pair: tuple[Settings, Destination]) -> None:
        settings, destination = pair
        if not (has_time() and (run := data.current_runs.get(settings.name))):
            return
        courier, leases = Courier(data, settings, destination, engine.secrets, clock, has_time), data.delivery_leases
        with (
            meter.charging(counters(run)),
            engine.coordinator.lease(f"{run.spider}/{destination.id}", leases(run.spider), clock, deadline) as is_mine,
        ):
            failure = courier.deliver() if is_mine else None
        about = {"spider": run.spider, "destination": destination.label, "sent": courier.sent}
        if failure:
            logger.warning("not delivered", extra=about | {"error": failure.error})
        elif is_mine:
            logger.info("delivered", extra=about)

    deadline = engine.invocation.deadline
    due = deliveries.due(
        data, {name: runtime.settings[name] for name in event["spiders"] if name in runtime.settings}, clock.now()
    )
    random.shuffle(due)  # so that those which take all the time do not always come first
    with metered(context) as meter:
        run_parallel(send, due, AT_ONCE)
