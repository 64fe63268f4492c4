"""Delivering from a laptop. A file lock for each destination keeps processes apart, so no crawl has to wait."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from trotline.authoring.destinations import Destination
from trotline.authoring.settings import Settings
from trotline.delivery.courier import AT_ONCE, Courier
from trotline.engine.core.context import Engine
from trotline.engine.model.runs import Run
from trotline.engine.operations import alerts, deliveries
from trotline.engine.storage.store import StoreError
from trotline.engine.util.text import counted
from trotline.engine.util.threads import run_parallel
from trotline.local.locks import Taken, locked


class Couriers:
    def __init__(self, engine: Engine, folder: Path, note: Callable[[str], None]) -> None:
        self._engine, self._folder, self._note = engine, folder, note
        self._threads: dict[tuple[str, str], threading.Thread] = {}

    def finish(self, spiders: Mapping[str, Settings], runs: Mapping[str, Run] = {}) -> None:
        """Try each destination of these registered spiders now, and return when all are up to date or have failed.

        Alerts follow: those about the `runs`, and those about the destinations that have failed.
        """
        engine = self._engine
        for name, settings in spiders.items():
            deliveries.hurry(engine.data, name, [each.id for each in (*settings.deliver, *settings.alerts)])
        self._send_all([(settings, each) for settings in spiders.values() for each in settings.deliver])
        if alerting := {name: settings for name, settings in spiders.items() if settings.alerts}:
            about = {name: run for name, run in runs.items() if name in alerting}
            alerts.send_due(engine, about, dict.fromkeys(about, alerts.Expected("", None)))
            # Nothing tries again before the next command, so one failure is news.
            alerts.send_about_deliveries(engine, engine.data.deliveries.get_many(alerting), tries=1)
            self._send_all([(settings, each) for settings in alerting.values() for each in settings.alerts])

    def start(self, spiders: Mapping[str, Settings]) -> None:
        """Start the spiders' due deliveries in the background."""
        self._threads = {key: thread for key, thread in self._threads.items() if thread.is_alive()}
        for settings, each in deliveries.due(self._engine.data, spiders, self._engine.clock.now()):
            if (settings.name, each.id) not in self._threads and len(self._threads) < AT_ONCE:
                thread = threading.Thread(target=self._in_background, args=(settings, each), daemon=True)
                self._threads[settings.name, each.id] = thread
                thread.start()

    def _send_all(self, destinations: list[tuple[Settings, Destination]]) -> None:
        run_parallel(lambda pair: self._send(*pair, wait=86400), destinations, AT_ONCE)

    def _in_background(self, settings: Settings, destination: Destination) -> None:
        with suppress(Taken, StoreError):  # the crawl meets the same trouble with the store, and reports it
            self._send(settings, destination, wait=0)

    def _send(self, settings: Settings, destination: Destination, *, wait: float) -> None:
        engine, name, label = self._engine, settings.name, destination.label
        courier = Courier(engine.data, settings, destination, engine.secrets, engine.clock, engine.has_time)
        with locked(self._folder, f"delivery {destination.id} of {name}", wait=wait):
            failure = courier.deliver()
        if failure:
            self._note(f"{name}: delivery to {label} failed, and will catch up: {failure.error}")
        elif courier.sent:
            self._note(
                f"{name}: delivered {counted(courier.sent, 'alert' if destination.for_alerts else 'change')} to {label}"
            )
