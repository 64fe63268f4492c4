"""Stage 2: get the batch's responses: from the site, as politely as it asks, or from the archive."""

from collections.abc import Callable

from trotline.authoring.urls import origin_of
from trotline.engine import challenges, logins, recall, robots, run_limits
from trotline.engine.batch import Batch, Done, Later, NotNow, Task, refusal
from trotline.engine.connections import PrivateAddress
from trotline.engine.responses import setback_in
from trotline.engine.room import Room
from trotline.engine.rows import Failure
from trotline.engine.threads import side_by_side
from trotline.engine.visit import Visit
from trotline.engine.wire import NoAnswer, Response

_PRIVATE = "its address is private; add the host to `hosts` if you mean it"
_FORBIDDEN = "robots.txt forbids it"
_FAILURES_IN_A_ROW = 3


def download(batch: Batch, visit: Visit, then: Callable[[Task], None] = lambda _: None) -> None:
    """Leaves each open task with a response or a fate.

    `then` gets each response as it comes, one at a time, so that a challenge or a lost session stops the batch there.
    """
    try:
        for origin in dict.fromkeys(origin_of(task.entry.request.url) for task in batch.open()):
            _obey_robots(batch, visit, origin)
        _settle_doubts(batch, visit)
        if batch.open():
            logins.ensure(batch, visit)
        run_limits.hold_max_pages(batch)
        _Requests(batch, visit, then).make()
    except PrivateAddress:
        for task in batch.open():
            task.fate = refusal(task.entry, "forbidden", _PRIVATE)
    except NotNow:
        for task in batch.open():
            task.response, task.fate = None, Later(doubt=task.entry.doubt)
    if visit.is_given_up:
        for task in batch.tasks:
            if isinstance(task.fate, Later):
                task.fate = Failure(f"its host was given up: {visit.host.reason}", "permanent")


def _obey_robots(batch: Batch, visit: Visit, origin: str) -> None:
    found = robots.current(batch, visit, origin)
    if found is None:
        return
    rules = robots.Rules(found.text, batch.crawl.setup.scope.agent)
    visit.ask_for(rules.delay)
    for task in batch.open():
        url = task.entry.request.url
        if url == origin + "/robots.txt" and task.entry.request.method == "GET":
            # A spider that reads it for itself gets the copy at hand.
            headers = {"content-type": "text/plain; charset=utf-8"}
            task.response = Response(url, 200, headers, found.text.encode(), found.fetched)
        elif origin_of(url) == origin and not rules.allow(url):
            task.fate = refusal(task.entry, "forbidden", _FORBIDDEN)
            if isinstance(task.fate, Failure):
                task.fate.cause += ". If you have the site's permission, set `robots = False`, or give --ignore-robots"


def _settle_doubts(batch: Batch, visit: Visit) -> None:
    """robots.txt has just answered, so a failure in doubt was the page's own, unless an outage was found since."""
    for task in batch.open():
        if task.entry.doubt and task.entry.doubt.at > visit.host.down_at:
            task.fate = task.entry.doubt
            visit.served()


class _Requests:
    def __init__(self, batch: Batch, visit: Visit, then: Callable[[Task], None]) -> None:
        self._batch = batch
        self._visit = visit
        self._then = then
        self._tasks = batch.open()
        self._room = batch.crawl.engine.room or Room()
        self._failures_in_a_row = 0
        self._up_at = 0.0
        """The latest time at which a request was begun that the host went on to answer properly."""

    def make(self) -> None:
        batch, tasks = self._batch, self._tasks
        side_by_side(self._answer, tasks, max(batch.crawl.settings.concurrency // batch.share.of, 1), as_needed=True)
        for task in tasks:
            if isinstance(task.fate, Failure) and task.fate.kind == "transient" and task.fate.at >= self._up_at:
                # Nothing has been served since, so this may be an outage, which must cost the page no try.
                task.fate = Later(doubt=task.fate)
                self._visit.host.doubted = batch.crawl.now()

    def _answer(self, task: Task) -> None:
        visit, room = self._visit, self._room
        if room.is_full and task is not self._tasks[0]:  # every batch gets somewhere
            task.response, task.fate = None, Later()
        elif task.response is None and not recall.take_on_trust(self._batch, task):
            self._request(task)
        room.bytes += len(task.response.body) if task.response else 0
        if task.fate is None:
            with room.parsing:
                self._then(task)
        if isinstance(task.fate, Done):
            room.entities += len(task.fate.jobs_before)
            room.jobs += len(task.fate.jobs)
            if room.is_full:
                visit.stop()  # for the requests that are waiting out the delay
        if isinstance(task.fate, Later) and task.fate.blocked is not None:
            visit.block(task.fate.blocked)
        elif isinstance(task.fate, Later) and task.fate.logged_out:
            visit.stop()
        elif self._up_at and not self._failures_in_a_row:
            visit.served()

    def _request(self, task: Task) -> None:
        batch, visit = self._batch, self._visit
        begun, job, then = batch.crawl.now(), recall.conditional(batch, task), None
        if (actions := batch.crawl.setup.actions_for(job)) is not None:
            from trotline.engine import rendering

            task.fate, then = rendering.without_browser(batch.crawl, job), rendering.sequel(batch, visit, job, actions)
            if task.fate:
                return
        try:
            response = task.response = visit.fetch(job, batch.crawl.settings.max_size, then=then)
        except NotNow:
            task.fate = Later()
            return
        except PrivateAddress:
            task.fate = refusal(task.entry, "forbidden", _PRIVATE)
            return
        except NoAnswer as error:
            self._fail(task, str(error))
            return
        if vendor := challenges.challenge(response):
            self._challenged(task, vendor)
        elif setback := setback_in(response, "page"):
            if setback.pauses_host:
                visit.pause(f"it answered {setback.cause}", told=setback.retry_after)
            if setback.is_throttled:
                task.fate = Later(rebuffed=True)
            else:
                self._fail(task, setback.cause)
        else:
            self._failures_in_a_row, self._up_at = 0, max(self._up_at, begun)
            if response.status == 304 and job.headers != task.entry.request.headers:
                recall.not_modified(batch, task, response)
            else:
                task.secrets = visit.session_ids_in(response)

    def _challenged(self, task: Task, vendor: str) -> None:
        job = task.entry.job
        if job.optional or (job.is_file and not self._batch.crawl.setup.scope.is_start(self._batch.lane.host)):
            task.fate = refusal(task.entry, "forbidden", f"a challenge ({vendor})")
        else:
            task.fate = Later(rebuffed=True, blocked=vendor)

    def _fail(self, task: Task, cause: str) -> None:
        self._failures_in_a_row += 1
        if self._failures_in_a_row >= _FAILURES_IN_A_ROW:
            self._visit.stop()
        task.fate = Failure(cause, at=self._batch.crawl.now())
