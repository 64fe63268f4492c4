"""The fetch stage: get a page from the cache, or from the site as politely as it asks."""

from trotline.authoring.urls import origin_of
from trotline.engine import challenges, logins, recall, robots, run_limits
from trotline.engine.batch import Batch, Done, Fate, Later, NotNow, Task, refusal
from trotline.engine.connections import PrivateAddress
from trotline.engine.responses import setback_in
from trotline.engine.rows import Failure
from trotline.engine.visit import Visit
from trotline.engine.wire import NoAnswer, Response

_PRIVATE = "its address is private; add the host to `hosts` if you mean it"
_FORBIDDEN = "robots.txt forbids it"
_FAILURES_IN_A_ROW = 3


class Downloader:
    """Fetches a batch's pages, and learns from their outcomes whether their host is up and wants more."""

    def __init__(self, batch: Batch, visit: Visit) -> None:
        self._batch = batch
        self._visit = visit
        self._tasks: list[Task] = []
        self.width = max(batch.crawl.settings.concurrency // batch.share.of, 1)
        """How many pages may be fetched at once."""
        self._failures_in_a_row = 0
        self._up_at = 0.0
        """The latest time at which a request was begun that the host went on to answer properly."""

    def begin(self) -> list[Task]:
        """Read robots.txt, log in and apply `max_pages`. Return the tasks that are then left to fetch."""
        batch, visit = self._batch, self._visit
        try:
            for origin in dict.fromkeys(origin_of(task.entry.request.url) for task in batch.open()):
                _obey_robots(batch, visit, origin)
            _settle_doubts(batch, visit)
            if batch.open():
                logins.ensure(batch, visit)
            run_limits.hold_max_pages(batch)
        except PrivateAddress:
            for task in batch.open():
                task.fate = refusal(task.entry, "forbidden", _PRIVATE)
        except NotNow:
            for task in batch.open():
                task.response, task.fate = None, Later(doubt=task.entry.doubt)
        self._tasks = batch.open()
        return self._tasks

    def fetch(self, task: Task) -> Response | Fate:
        """Return a task's response, from the cache or the site, or else its outcome."""
        room = self._batch.room
        if room.is_full and task is not self._tasks[0]:  # every batch gets somewhere
            task.response = None
            return Later()
        answer = task.response or recall.take_on_trust(self._batch, task) or self._request(task)
        if response := answer if isinstance(answer, Response) else task.response:
            room.bytes += len(response.body)
        return answer

    def learn(self, task: Task) -> None:
        """Take in a task's outcome at once, so that a challenge or a lost session stops the batch there."""
        visit, room = self._visit, self._batch.room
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

    def end(self) -> None:
        """Revise the outcomes that depend on how the host behaved over the whole batch."""
        visit = self._visit
        for task in self._tasks:
            if isinstance(task.fate, Failure) and task.fate.kind == "transient" and task.fate.at >= self._up_at:
                # Nothing has been served since, so this may be an outage, which must cost the page no try.
                task.fate = Later(doubt=task.fate)
                visit.host.doubted = self._batch.crawl.now()
        for task in self._batch.tasks if visit.is_given_up else ():
            if isinstance(task.fate, Later):
                task.fate = Failure(f"its host was given up: {visit.host.reason}", "permanent")

    def _request(self, task: Task) -> Response | Fate:
        batch, visit = self._batch, self._visit
        begun, job, then = batch.crawl.now(), recall.conditional(batch, task), None
        if (actions := batch.crawl.setup.actions_for(job)) is not None:
            from trotline.engine import rendering

            if outcome := rendering.without_browser(batch.crawl, job):
                return outcome
            then = rendering.sequel(batch, visit, job, actions)
        try:
            response = task.response = visit.fetch(job, batch.crawl.settings.max_size, then=then)
        except NotNow:
            return Later()
        except PrivateAddress:
            return refusal(task.entry, "forbidden", _PRIVATE)
        except NoAnswer as error:
            return self._failure(str(error))
        if vendor := challenges.challenge(response):
            return self._challenged(task, vendor)
        if setback := setback_in(response, "page"):
            if setback.pauses_host:
                visit.pause(f"it answered {setback.cause}", told=setback.retry_after)
            return Later(rebuffed=True) if setback.is_throttled else self._failure(setback.cause)
        self._failures_in_a_row, self._up_at = 0, max(self._up_at, begun)
        if response.status == 304 and job.headers != task.entry.request.headers:
            return recall.not_modified(batch, task, response)
        task.secrets = visit.session_ids_in(response)
        return response

    def _challenged(self, task: Task, vendor: str) -> Fate:
        job = task.entry.job
        if job.optional or (job.is_file and not self._batch.crawl.setup.scope.is_start(self._batch.lane.host)):
            return refusal(task.entry, "forbidden", f"a challenge ({vendor})")
        return Later(rebuffed=True, blocked=vendor)

    def _failure(self, cause: str) -> Failure:
        self._failures_in_a_row += 1
        if self._failures_in_a_row >= _FAILURES_IN_A_ROW:
            self._visit.stop()
        return Failure(cause, at=self._batch.crawl.now())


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
