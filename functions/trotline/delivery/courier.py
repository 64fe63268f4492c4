"""Bringing one destination up to date, for as long as there is time."""

import re
from collections.abc import Callable
from contextlib import closing
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from urllib.parse import unquote

from msgspec.structs import replace

from trotline.authoring.destinations import KINDS, Destination, kind_of
from trotline.authoring.secrets import names_in
from trotline.authoring.settings import Settings
from trotline.delivery.sink import CopyLost, Shipment, Sink, Undeliverable
from trotline.engine.core.ports import Clock
from trotline.engine.model.deliveries import Delivery, Failure, Progress, Transfer
from trotline.engine.model.runs import Run
from trotline.engine.operations import deliveries
from trotline.engine.privacy.secrets import Secrets, hide
from trotline.engine.query.span import Span
from trotline.engine.storage.data import Data
from trotline.engine.storage.points import pruned_of
from trotline.engine.util.text import error_text

AT_ONCE = 8
"""How many destinations one process sends to at a time."""
_FIRST_BACKOFF = 45  # so that a stack's next tick tries again
_LOADS_KEPT = 20


class Courier:
    """The sender for one destination. Its caller has that destination's lock or lease.

    Each batch is sent before the position is stored, so a crash can repeat one but not lose it.
    """

    def __init__(
        self,
        data: Data,
        settings: Settings,
        destination: Destination,
        secrets: Secrets,
        clock: Clock,
        has_time: Callable[[], bool],
    ) -> None:
        self._data, self._settings, self._spider, self._destination = data, settings, settings.name, destination
        self._secrets, self._clock, self._has_time = secrets, clock, has_time
        self.sent = 0
        """How many changes or alerts this courier has sent."""

    def deliver(self) -> Failure | None:
        """Send what is due. If that fails, store and return the failure."""
        if (row := self._row()) is None or self._due_at(row) > self._clock.now():
            return None
        try:
            with closing(self._sink) as sink:
                if self._destination.for_alerts:
                    self._send_alerts(sink, row)
                else:
                    while self._has_time() and self._transfer_next(sink):
                        pass
        except Exception as error:
            return self._failed(error)
        return None

    @cached_property
    def _url(self) -> str:
        return self._secrets.fill(self._destination.url, "url")

    @cached_property
    def _sink(self) -> Sink:
        try:
            kind = KINDS[kind_of(self._url, for_alerts=self._destination.for_alerts)]
        except ValueError as error:
            raise Undeliverable(f"its secret {error}") from None
        module, _, name = kind.sink.partition(":")
        if kind.library and find_spec(kind.library) is None:
            raise Undeliverable(f"it needs {kind.library}, which is missing. Run: pip install 'trotline[{kind.extra}]'")
        sink: Sink = getattr(import_module(f"trotline.delivery.{module}"), name)(self._url)
        return sink

    def _send_alerts(self, sink: Sink, row: Delivery) -> None:
        for alert in row.outbox:
            if not self._has_time():
                return
            sink.alert(self._spider, alert)
            self.sent += 1
            done = Progress(sent_at=self._clock.now(), sent=self.sent)
            self._amend(
                lambda now: replace(now, outbox=[it for it in now.outbox if it != alert], progress=done, failure=None)  # noqa: B023
            )

    def _transfer_next(self, sink: Sink) -> bool:
        """Go on with the transfer that is under way, or begin the next. Return whether there may be another."""
        row, run = self._row(), self._data.current_runs.get(self._spider)
        if not (row and run and deliveries.is_behind(self._data, run, row)) or run.is_held(self._clock.now()):
            return False
        progress = row.progress or Progress()
        if row.from_start or self._is_stranded(run, progress):
            self._start_over(progress)
            return True
        if row.failure and sink.takes == "net changes" and progress.transfer and progress.transfer.is_read:
            progress.transfer = None  # one message then covers the runs that have ended since
        if progress.transfer is None:
            self._begin(run, progress, sink)
        assert progress.transfer is not None
        transfer, is_copy = progress.transfer, sink.takes == "states"
        # A reader that starts from nothing has nothing to delete, and a copy is swept.
        with_gone = bool(transfer.start) or (bool(progress.earlier_loads) and sink.takes == "each run")
        span = Span(self._data, run, transfer.start, transfer.end, states=is_copy, with_gone=with_gone)
        try:
            if is_copy and transfer.start and span.has_new_columns:
                raise CopyLost
            shipment = Shipment(self._settings, transfer, progress, span.columns)
            if not self._ship(sink, span, shipment):
                return False
        except CopyLost:
            if not transfer.start and not transfer.batches:
                raise
            self._start_over(progress)
            return True
        if not self._is_stranded(run, progress):  # a prune may have overtaken the transfer
            if transfer.changes:
                progress.sent, progress.sent_at, progress.sent_up_to = transfer.changes, self._clock.now(), transfer.end
            self._keep(replace(progress, cursor=transfer.end, transfer=None, takes_over=False))
        return True

    def _begin(self, run: Run, progress: Progress, sink: Sink) -> None:
        start, end, now = progress.cursor, run.final_data_version, self._clock.now()
        if not start:
            progress.earlier_loads = [*filter(None, [*progress.earlier_loads, progress.load])][-_LOADS_KEPT:]
            progress.load, progress.sent_up_to = max(int(now * 1000), progress.load + 1), 0
        # Without the lists of changed keys, which a prune deletes, each run would take a scan.
        elif sink.takes == "each run" and start >= pruned_of(self._data, self._spider).last.data_version:
            end = start + 1
        progress.transfer = Transfer(start, end, now)
        self._amend(lambda row: replace(row, progress=progress))

    def _ship(self, sink: Sink, span: Span, shipment: Shipment) -> bool:
        """Send the rest of a transfer, and return whether it has ended."""
        transfer, progress = shipment.transfer, shipment.progress
        # A reader that has had changes needs to know that they are over, and one that had a load what is left of it.
        needs_end = shipment.is_full and bool(progress.earlier_loads)
        for batch in () if transfer.is_read else span.batches(transfer.position, sink.most_rows, sink.most_bytes):
            if batch.changes or (batch.is_last and (transfer.batches or needs_end)):
                sink.send(shipment, batch)
                transfer.batches += 1
                transfer.changes += len(batch.changes)
                self.sent += len(batch.changes)
            transfer.position, transfer.is_read = batch.position, batch.is_last
            if transfer.batches or not batch.is_last:
                self._keep(progress, has_worked=bool(batch.changes) and sink.takes != "net changes")
            if not (batch.is_last or self._goes_on()):
                return False
        for _ in sink.finish(shipment) if transfer.batches or shipment.is_full else ():
            self._keep(progress)
            if not self._goes_on():
                return False
        return True

    def _goes_on(self) -> bool:
        """Whether there is time, and no command has begun to erase or replace the spider's data."""
        run = self._data.current_runs.get(self._spider)
        return self._has_time() and run is not None and not run.unfinished

    def _is_stranded(self, run: Run, progress: Progress) -> bool:
        """Whether the store no longer has the history that leads on from where the destination is."""
        transfer = progress.transfer
        oldest = (transfer.start or transfer.end) if transfer else progress.cursor
        newest = transfer.end if transfer else progress.cursor
        return 0 < oldest < pruned_of(self._data, self._spider).history.data_version or newest > run.final_data_version

    def _start_over(self, progress: Progress) -> None:
        def emptied(row: Delivery) -> Delivery:
            anew = replace(progress, cursor=0, transfer=None, takes_over=progress.takes_over or row.from_start)
            return replace(row, progress=anew, from_start=False)

        self._amend(emptied)

    def _keep(self, progress: Progress, *, has_worked: bool = True) -> None:
        self._amend(lambda row: replace(row, progress=progress, failure=None if has_worked else row.failure))

    def _failed(self, error: Exception) -> Failure:
        now, before = self._clock.now(), (row := self._row()) and row.failure
        tries = before.tries + 1 if before else 1
        wait = min(_FIRST_BACKOFF * 2 ** min(tries - 1, 10), deliveries.LONGEST_BACKOFF)
        failure = Failure(error_text(error, self._censored), before.since if before else now, tries, now + wait)
        self._amend(lambda row: replace(row, failure=failure))
        return failure

    def _censored(self, text: str) -> str:
        """Take out of an error whatever the URL has and its label does not, since a library may quote any part."""
        if "_url" not in vars(self) or self._destination.kind in ("s3", "dynamodb"):  # which take no password
            return text
        text = hide(text, self._secrets.stand_ins(names_in(self._destination.url)))
        rest = self._url.partition("://")[2]
        parts = {part for each in (rest, unquote(rest)) for part in re.split(r"[/:@?&=#,;\s]", each)}
        for part in sorted(parts - set(re.split(r"[/:]", self._destination.label)) - {""}, key=len, reverse=True):
            text = re.sub(re.escape(part) if len(part) >= 8 else rf"(?<!\w){re.escape(part)}(?!\w)", "...", text)
        return text

    def _due_at(self, row: Delivery) -> float:
        return deliveries.due_at(self._data, self._data.current_runs.get(self._spider), row, self._clock.now())

    def _row(self) -> Delivery | None:
        return deliveries.active(self._data.deliveries.get(self._spider)).get(self._destination.id)

    def _amend(self, change: Callable[[Delivery], Delivery]) -> None:
        deliveries.amend(self._data, self._spider, self._destination.id, change)
