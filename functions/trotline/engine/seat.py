"""A worker's place at a host: its copy of the host's row, and its right to send requests there.

A message group or a file lock lets one worker at a time onto a host, but not always. A purge frees a group whose worker
is still at it, and a login or a redirect of robots.txt leads from one host to another. So the row says who has it.
"""

from collections.abc import Callable

from msgspec.structs import asdict, replace

from trotline.engine.context import Crawl
from trotline.engine.host_rows import Host, Wish

_WISH_LASTS = 600
_SHARED_FOR = 35  # without a delay, this is how often the row is written, and how long a newcomer with one waits
_TO_SEND = 5


class Seat:
    def __init__(self, crawl: Crawl, name: str, *, is_caller: bool = False) -> None:
        """A caller comes from another host's lane. It goes first, since the host's own workers never leave a gap."""
        self.name = name
        self._crawl = crawl
        self._is_caller = is_caller
        self._found = crawl.data.hosts.get(name) or Host()
        # The spider's own wish is made anew from its settings and robots.txt, which a caller does not read.
        self.host = replace(self._found, wishes=self._live(self._found.wishes, with_own=is_caller))
        self._claim = 0.0
        """The time that it wrote into the row, by which it knows the row for its own."""
        self._is_alone = False
        self.ask_for(crawl.settings.delay)

    @property
    def delay(self) -> float:
        return self.host.delay()

    @property
    def turn(self) -> float:
        return self.host.ready_at()

    def ask_for(self, delay: float) -> None:
        """Keep this delay at least, and have every other spider on the host keep it too."""
        crawl = self._crawl
        if delay:
            own = self.host.wishes.get(crawl.name)
            self.host.wishes[crawl.name] = Wish(max(delay, own.delay if own else 0), crawl.run.number, crawl.now())

    def is_taken(self) -> bool:
        """Whether a request may be sent now, as far as other workers go."""
        soon, found = self._crawl.now() + _TO_SEND, self._found
        if self._is_alone or self.delay:
            return self._is_alone and self._claim > soon
        return found.taken_until > soon and (found.taken_until == self._claim or not _has_delay(found))

    def take(self, until: float) -> bool:
        """Claim the host for requests that start by then. If another worker has it, only make this one's wish known."""
        now, previous, is_shared = self._crawl.now(), self._claim, not self.delay
        self._claim = claim = now + _SHARED_FOR if is_shared else max(until, now + _TO_SEND) + _TO_SEND
        # A file lock shows that whoever else had the host is dead, unless that was a caller.
        has_lock = self._crawl.engine.coordinator.locks_hosts and not self._is_caller

        def sit(row: Host) -> None:
            if row.called_until > now and row.called_until not in (previous, claim):
                return
            if self._is_caller and _has_delay(row):
                row.called_until = claim
            is_mine = row.taken_until and row.taken_until in (previous, claim)
            if is_mine or has_lock or row.taken_until <= now or not _has_delay(row):
                # Whoever had the host, or shared it until this worker learned of a delay, may have sent just now.
                if row.busy and not (is_mine and (self._is_alone or is_shared)):
                    row.last = self._crawl.now()
                row.busy, row.taken_until = True, claim
                row.gap = max(row.gap, self.delay)  # which outlasts its wish, should its run end meanwhile

        self._save(sit)
        self._is_alone = self._found.taken_until == claim and bool(self.delay)
        return self._found.taken_until == claim

    def leave(self) -> None:
        def rise(row: Host) -> None:
            if self._is_alone and row.taken_until == self._claim:
                row.busy, row.taken_until = False, 0
            if row.called_until == self._claim:
                row.called_until = 0

        if self._found.busy and not self.delay:
            # The time of each request is not worth a write, so the host just stays busy.
            self.host.last = self._found.last
        if self._is_alone or self._is_caller or self.host != self._found:
            self._save(rise)
        self._is_alone = False

    def _live(self, wishes: dict[str, Wish], *, with_own: bool = False) -> dict[str, Wish]:
        crawl = self._crawl
        recent = {name: wish for name, wish in wishes.items() if crawl.now() - wish.seen < _WISH_LASTS + wish.delay}
        runs = crawl.data.agenda.get_many(recent.keys() - {crawl.name})
        open_runs = [name for name, run in runs.items() if run.is_open] + [crawl.name] * with_own
        return {name: wish for name, wish in recent.items() if name in open_runs}

    def _save(self, amend: Callable[[Host], None]) -> None:
        """Write only what this worker changed, since others may be on the host as well, and learn what they did."""
        name, found, mine = self._crawl.name, self._found, replace(self.host, wishes=dict(self.host.wishes))
        changed = {field: value for field, value in asdict(mine).items() if value != getattr(found, field)}
        row = found

        def merge(stored: Host | None) -> Host:
            nonlocal row
            stored = stored or Host()
            row = replace(stored, **changed)
            if stored.paused_until > mine.paused_until:
                row.paused_until, row.reason, row.told = stored.paused_until, stored.reason, stored.told
            if stored.wishes != found.wishes:
                own = mine.wishes.get(name) or stored.wishes.get(name)
                row.wishes = self._live(stored.wishes) | ({name: own} if own else {})
            row.last = max(mine.last, stored.last)
            amend(row)
            return row

        self._crawl.data.hosts.update(self.name, merge)
        self._found = row  # not if that failed, or what others changed would pass for this worker's to undo
        for field, value in asdict(replace(row, wishes=dict(row.wishes))).items():
            if getattr(self.host, field) == getattr(mine, field):  # or else another thread has news of its own
                setattr(self.host, field, value)


def _has_delay(host: Host) -> bool:
    return bool(host.spacing())
