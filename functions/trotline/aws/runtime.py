"""What the three handlers share: the environment, the deployed spiders and the engine."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Literal

from aws_lambda_powertools import Logger, single_metric
from aws_lambda_powertools.metrics import MetricUnit
from aws_lambda_powertools.utilities.typing import LambdaContext

import trotline
from trotline import memory
from trotline.authoring.errors import SpiderError
from trotline.authoring.settings import Settings, settings_of
from trotline.authoring.spider import Spider
from trotline.aws import clients, secrets, smoke
from trotline.aws.browser import BrowserFunction
from trotline.aws.delivery import Queues
from trotline.aws.meter import Meter
from trotline.aws.store import AwsStore
from trotline.engine import loader
from trotline.engine.attention import Attention
from trotline.engine.context import Engine
from trotline.engine.data import Data
from trotline.engine.room import Room
from trotline.engine.run_rows import Run

logger = Logger()

_TO_COMMIT = 15  # seconds kept back from the function's timeout
_LONGEST_REQUEST = 60


@dataclass(frozen=True)
class Runtime:
    engine: Engine
    queues: Queues
    spiders: dict[str, Spider]
    attention: Attention = field(default_factory=Attention)

    @cached_property
    def settings(self) -> dict[str, Settings]:
        return {name: settings_of(spider) for name, spider in self.spiders.items()}

    def engine_for(self, spider: str) -> Engine:
        return smoke.engine_beside(self.engine) if spider == smoke.NAME else self.engine


@cache
def load() -> Runtime:
    """Once for each execution environment."""
    env = os.environ
    if clients.in_lambda():
        memory.tune()
    stack = env["TROTLINE_STACK"]
    store = AwsStore(env["TROTLINE_TABLE"], env["TROTLINE_BUCKET"])
    store.check_format(upgrade=True)
    places = ("JOBS_QUEUE", "DEAD_LETTER_QUEUE", "ALERTS_TOPIC", "EVENTS_TOPIC")
    queues = Queues(stack, *(env[f"TROTLINE_{place}"] for place in places))
    spiders = loader.load_folder(Path(env.get("TROTLINE_SPIDERS") or Path(trotline.__file__).parents[1] / "spiders"))

    def find_spider(run: Run) -> Spider:
        if run.url:
            return loader.for_url(run.url, run.spider)
        if run.spider not in spiders:
            raise SpiderError(f"the stack has no spider named {run.spider}; it has {', '.join(spiders) or 'none'}")
        return spiders[run.spider]

    engine = Engine(Data(store), queues, find_spider, f"--stack {stack}", longest_request=_LONGEST_REQUEST)
    engine.browser = BrowserFunction(env.get("TROTLINE_BROWSER"), env["TROTLINE_BUCKET"])
    engine.title, engine.credentials = f"Stack {stack}", partial(secrets.read, stack)
    return Runtime(engine, queues, spiders)


def begin(context: LambdaContext) -> Runtime:
    """The runtime, set for one invocation."""
    runtime = load()
    runtime.engine.deadline = runtime.engine.clock.now() + context.get_remaining_time_in_millis() / 1000 - _TO_COMMIT
    runtime.engine.room, runtime.queues.salt = Room(), ""
    return runtime


@contextmanager
def metered(context: LambdaContext, *, from_queue: bool = False) -> Iterator[Meter]:
    engine = load().engine
    meter = Meter(engine.clock.now, int(context.memory_limit_in_mb), from_queue=from_queue)
    try:
        yield meter
    finally:
        try:
            meter.settle(engine.data.store)
        except Exception:  # an estimate is not worth having the batch delivered again
            logger.exception("this invocation's usage was not stored")


def count(name: Literal["Ticks", "FailedGroups"], value: int = 1) -> None:
    """Add to a metric that an alarm watches. Each is billed, so there is none for what AWS already counts."""
    with single_metric(name, MetricUnit.Count, value, namespace="Trotline") as metric:
        metric.add_dimension("stack", os.environ["TROTLINE_STACK"])
