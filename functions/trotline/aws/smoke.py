"""The smoke test's spider. Its run is kept apart from the current runs, so no tick, alert, status or export sees it."""

from collections.abc import Iterable
from dataclasses import replace

from trotline import Entity, Page, Request, Results, Spider, field, follow
from trotline.authoring.follow import Follow
from trotline.engine.core.context import Engine
from trotline.engine.core.ports import Notifier
from trotline.engine.model.runs import Run
from trotline.engine.storage.data import Data
from trotline.engine.storage.store import Store
from trotline.engine.storage.table import Table

NAME = "_smoke_test"  # which neither a file nor a URL gives a spider


class Puff(Entity):
    text: str = field(key=True)


class Smoke(Spider):
    name = NAME
    delay = 0
    robots = False

    def start(self) -> Iterable[Follow]:
        """Ask for each page as vital, so that the missing one fails and goes through triage."""
        return [follow(Request(url, vital=True), self.parse) for url in self.url]

    def parse(self, page: Page) -> Results:
        yield Puff(text=page.text("p"))


def data_in(store: Store) -> Data:
    data = Data(store)
    data.current_runs = Table(store, "smoke", Run)
    return data


def engine_beside(engine: Engine) -> Engine:
    """Return an engine for the smoke test's spider, which uses the stack's queues and announces nothing."""
    return replace(engine, data=data_in(engine.data.store), notifier=Notifier(), find_spider=lambda _: Smoke())
