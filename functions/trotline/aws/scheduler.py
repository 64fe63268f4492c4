"""The scheduler function: the tick of each minute, and the commands that need the deployed spiders."""

import inspect
from pathlib import Path
from typing import Any

import msgspec
from aws_lambda_powertools.utilities.typing import LambdaContext

from trotline.authoring.errors import TrotlineError
from trotline.aws.meter import Meter
from trotline.aws.runtime import Runtime, begin, count, logger, metered
from trotline.engine.core.loaded_spider import LoadedSpider
from trotline.engine.model.runs import Run
from trotline.engine.model.timetable import timetable_of
from trotline.engine.operations import options, schedule_cache
from trotline.engine.operations.commands import carry_out
from trotline.engine.operations.schedule import next_start, tick
from trotline.engine.runs import lifecycle
from trotline.engine.storage.data import counters
from trotline.engine.util.digest import digest


@logger.inject_lambda_context(log_event=False)  # whatever the environment says: a command may carry cookies
def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    runtime = begin(context)
    if "command" in event:
        try:
            with metered(context) as meter:
                return _command(runtime, meter, **event)
        except TrotlineError as error:
            return {"error": str(error)}
    if runtime.queues.is_empty():
        # Whatever is due is not in the queue, though SQS may remember it: the queue may have been purged.
        runtime.queues.salt = context.aws_request_id
    with metered(context) as meter:
        tick(runtime.engine, runtime.settings, charging=meter.charging, schedule_cache=runtime.schedule_cache)
    count("Ticks")
    return {}


def _command(runtime: Runtime, meter: Meter, command: str, spider: str, **arguments: Any) -> dict[str, Any]:
    engine = runtime.engine_for(spider)
    if command == "list":
        return {"spiders": _listing(runtime)}
    if command == "missing logins":
        needy = [name for name, found in _listing(runtime).items() if found["needs_login"]]
        return {"spiders": [name for name in needy if engine.credentials(name) is None]}
    if command in ("crawl", "reparse") and spider in runtime.spiders:
        arguments["url"] = None
    if command == "crawl" and (latest := engine.data.current_runs.get(spider)):
        kept = {} if "url" in arguments else options.of_url(latest)
        arguments["options"] = kept | options.of_open_run(latest) | (arguments.get("options") or {})
        arguments.setdefault("url", latest.spec.url)
    schedule_cache.invalidate(engine)
    run = carry_out(engine, command, spider, **arguments)
    with meter.charging(counters(run)):
        lifecycle.advance(engine, spider, offer=True)
    logger.info(command, extra={"spider": spider, "run": run.number})
    return {"run": run.number}


def _listing(runtime: Runtime) -> dict[str, dict[str, Any]]:
    """Describe each deployed spider, by name.

    `every` is seconds or a cron expression. `next_run` is in Unix seconds, and is past if that run is due.
    """
    now, current_runs = runtime.engine.clock.now(), runtime.engine.data.current_runs.get_many(runtime.spiders)
    all_loaded = {name: LoadedSpider(spider) for name, spider in runtime.spiders.items()}
    return {
        name: {
            "every": loaded.settings.every,
            "timezone": loaded.settings.timezone.key,
            "min_interval": loaded.settings.min_interval,
            "timetable": msgspec.to_builtins(timetable_of(loaded.settings)),
            "next_run": next_start(loaded.settings, current_runs.get(name) or Run(name, 0, "done", now, now), now),
            # A forum has a login, and is content to be a guest unless it says otherwise.
            "needs_login": loaded.logs_in and getattr(loaded.spider, "needs_login", True),
            "source": digest(Path(inspect.getfile(type(runtime.spiders[name]))).read_bytes()),
        }
        for name, loaded in all_loaded.items()
    }
