"""A batch's dealings with its host: the delay, pauses and cookies that the whole fleet shares."""

import threading
from collections.abc import Callable
from typing import Self

from trotline.authoring.urls import host_of
from trotline.engine import pauses
from trotline.engine.batch import Batch, NotNow
from trotline.engine.context import Crawl
from trotline.engine.cookies import Jars
from trotline.engine.host_rows import Host
from trotline.engine.rows import Job
from trotline.engine.seat import Seat
from trotline.engine.skew import is_ahead
from trotline.engine.wire import Response, Stale, Terms

_WINDOW = 60  # a batch starts no request later than this, so that others get their turn at the host
_LEAST_TIME = 5
_HEEDS_WITHIN = 10
_LOOKS_EVERY = 1  # at a host that another worker has

Sequel = Callable[[Response, float], Response]
"""Goes on from a response, within the seconds that its request has left. It keeps the delay by `present.last`."""


def can_start(crawl: Crawl) -> bool:
    """Whether a request that starts now would be over in the time that the worker has."""
    return crawl.now() < _last_start(crawl)


def _last_start(crawl: Crawl) -> float:
    return crawl.engine.invocation.deadline - min(crawl.settings.timeout, crawl.engine.invocation.longest_request)


class Visit:
    """Only one visit to a host is under way at a time, unless nothing asks for a delay there."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._crawl = crawl = batch.crawl
        self._name = batch.lane.host
        self._seat = Seat(crawl, self._name)
        self._away: Seat | None = None
        """At another host, to which a login or robots.txt has led."""
        self.host = self._seat.host
        self.jars = Jars(crawl.data, crawl.name, batch.login.generation, batch.session_ids)
        self.storage = batch.login.storage
        """The session's `localStorage`, which a login in the browser changes."""
        self._timeout = min(crawl.settings.timeout, crawl.engine.invocation.longest_request)
        self._until = min(crawl.now() + _WINDOW, _last_start(crawl), crawl.run.deadline or 1e18)
        self._gate = threading.Lock()
        self._struck = self._stopped = False
        self._heeded = crawl.now()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._away:
            self._away.leave()
        self._seat.leave()
        self.jars.save()
        self._tell_the_run()

    @property
    def delay(self) -> float:
        return (self._away or self._seat).delay

    @property
    def present(self) -> Host:
        """The host of the latest request."""
        return (self._away or self._seat).host

    @property
    def is_paused(self) -> bool:
        return self._struck or self.host.paused_until > self._crawl.now()

    def ask_for(self, delay: float) -> None:
        self._seat.ask_for(delay)

    def fetch(self, job: Job, max_size: int, *, urgent: bool = False, then: Sequel | None = None) -> Response:
        """Make a request when the delay allows. Raises `NotNow`, `NoAnswer` or `PrivateAddress`.

        An `urgent` one may take all the time that the worker has, since a login cannot go on in the next batch.
        While there is a delay, no other request starts until `then` is over.
        """
        try:
            return self._fetch(job, max_size, urgent, then, new_connection=False)
        except Stale:  # which is no fault of the page's or the host's
            return self._fetch(job, max_size, urgent, then, new_connection=True)

    def _fetch(self, job: Job, max_size: int, urgent: bool, then: Sequel | None, *, new_connection: bool) -> Response:
        crawl, host = self._crawl, host_of(job.url)
        scope, jar = crawl.setup.scope, self.jars.for_a_guest() if job.guest else self.jars.of(host)
        headers, guarded = scope.headers(job.url, guest=job.guest), not scope.names(host)
        terms = Terms(headers, jar, self._timeout, max_size, crawl.settings.proxy, guarded, self._make_room)
        terms.new_connection, holding = new_connection, True

        def let_next_in() -> None:
            nonlocal holding
            if holding:
                holding = False
                self._gate.release()

        def on_sent() -> None:
            # The delay counts from here, or a slow handshake would bring two requests closer together.
            if holding or not self.delay:
                seat.host.last, seat.host.gap = crawl.now(), seat.delay
            if then is None:
                let_next_in()

        self._gate.acquire()
        try:
            seat = self._seat_at(host)
            self._wait_for_turn(seat, crawl.engine.invocation.deadline - _LEAST_TIME if urgent else self._until)
            terms.timeout = min(terms.timeout, crawl.engine.invocation.deadline - crawl.now())
            if not self.delay:
                let_next_in()
            until = crawl.now() + terms.timeout
            try:
                response = crawl.engine.wire.send(job, terms, on_sent)
            finally:
                if holding:
                    on_sent()
            if then:
                response = then(response, until - crawl.now())
        finally:
            let_next_in()
        response.at, response.account = crawl.now(), None if job.guest else self._batch.login.username
        seat.host.answered = True
        return response

    def await_turn(self, job: Job) -> None:
        """Wait until an urgent request could start at once. Raises `NotNow`."""
        self._wait_for_turn(self._seat_at(host_of(job.url)), self._crawl.engine.invocation.deadline - 2 * _LEAST_TIME)

    def pause(self, reason: str, *, told: float | None = None, down: bool = False, blocked: bool = False) -> None:
        """Leave the host alone: for as long as it `told` us to, and for longer each time that it happens again."""
        host, now = self.host, self._crawl.now()
        if not self._struck:
            self._struck = True
            host.strikes += 1
        host.down, host.blocked = down, blocked
        if down:
            host.down_at = now
        wait = pauses.wait_after(self._crawl, self._batch.lane, host, at_length=blocked)
        if told and told > pauses.LONGEST_PAUSE:
            reason += f", with a Retry-After of {told:.0f} s that was cut to {pauses.LONGEST_PAUSE // 3600} hours"
        until = now + max(wait, min(told or 0, pauses.LONGEST_PAUSE))
        if until > host.paused_until:
            host.paused_until, host.reason, host.told = until, reason, (told or 0) >= wait

    def block(self, what: str) -> None:
        self.pause(f"it blocks the crawl ({what})" if what else "it blocks the crawl", blocked=True)

    def stop(self) -> None:
        """Start no more requests in this batch."""
        self._stopped = True

    def session_ids_in(self, response: Response) -> list[str]:
        given = self._crawl.setup.scope.headers(response.url).get("cookie", "")
        return self.jars.session_ids_in(response, given)

    def served(self) -> None:
        """The host has dealt with a request in the ordinary way."""
        if not self.is_paused:
            self.host.strikes, self.host.reason = 0, None
        elif self._struck and not (self.host.down or self.host.blocked):
            self.host.strikes = 1  # as if this answer had come before the 429 that overtook it

    @property
    def is_given_up(self) -> bool:
        return pauses.is_given_up(self._crawl, self._batch.lane, self.host)

    def _make_room(self) -> None:
        if (room := self._crawl.engine.invocation.room) and not room.large.acquire(blocking=False):
            self.stop()
            raise NotNow

    def _seat_at(self, host: str) -> Seat:
        """One host at a time, or two workers could each wait for the other's."""
        if host != (self._away or self._seat).name:
            (self._away or self._seat).leave()
            self._away = None if host == self._name else Seat(self._crawl, host, is_caller=True)
        return self._away or self._seat

    def _wait_for_turn(self, seat: Seat, until: float) -> None:
        clock = self._crawl.engine.clock
        self._heed_the_run()
        while True:
            now, beside_a_delay = clock.now(), self._seat.delay and self._batch.share.index
            if seat is self._away and seat.host.paused_until > now:
                self.pause(f"it needs {seat.name}, which is paused: {seat.host.reason}")
            if self.is_paused or self._stopped or beside_a_delay or now > until or clock.stopping.is_set():
                raise NotNow
            if is_ahead(self._heeded, now):  # the clock has been set back during this batch
                raise NotNow
            if not seat.is_taken():
                if not seat.take(min(until, now + _WINDOW) + self._timeout):
                    clock.sleep(_LOOKS_EVERY)
            elif now >= seat.turn:
                return
            elif seat.turn > until:
                raise NotNow
            else:
                clock.sleep(seat.turn - now)

    def _heed_the_run(self) -> None:
        """A long batch stops soon after its run is paused or cancelled."""
        crawl = self._crawl
        if crawl.now() - self._heeded >= _HEEDS_WITHIN:
            self._heeded, run = crawl.now(), crawl.data.agenda.get(crawl.name)
            if run is None or run.held or run.halted:
                self.stop()

    def _tell_the_run(self) -> None:
        crawl, name, host = self._crawl, self._name, self.host
        if not pauses.tell_the_run(crawl, self._batch.lane, host) and name in crawl.run.paused and not host.strikes:
            crawl.amend(lambda run: run.paused.pop(name, None))
