"""Fetching one page for `try`, by a crawl of that page alone into a store that is thrown away."""

from copy import copy
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from trotline.authoring.errors import NotFetched
from trotline.engine.core import browser_needs
from trotline.engine.model.hosts import Login
from trotline.engine.model.jobs import Job
from trotline.engine.model.response import Response
from trotline.engine.model.runs import RunSpec
from trotline.engine.query import review
from trotline.engine.query.waits import waits
from trotline.engine.runs import lifecycle
from trotline.engine.storage.data import Data
from trotline.local import passwords
from trotline.local.reloading import Spiders
from trotline.local.runner import Runner
from trotline.local.scratch import open_delay, trial_store
from trotline.local.targets import Target

_STEP = "_only_archive"


def fetch(target: Target, job: Job, known: Data | None) -> Response:
    """Fetch one job's page as a crawl would, with robots.txt, redirects and a login.

    The spider's session is borrowed from `known`. A refused password is noted there, so nothing tries it again.
    """
    name, spider = target.name, copy(target.spider)
    vars(spider)[_STEP] = lambda page: None
    job = replace(job, step=_STEP, args={}, html_only=False, optional=False)
    with TemporaryDirectory() as folder:
        store = trial_store(Path(folder), known, name)
        runner = Runner(store, Spiders([Target(spider)]))
        engine, data = runner.engine, runner.engine.data
        if known:
            data.logins.put(known.logins.get_many([name]))
            data.cookies(name).put(dict(known.cookies(name).items()))
        passwords.keep(data, name, target.userinfo)
        options = {"retries": 0, "max_time": None, "capture": False} | open_delay(known, name)
        data.current_runs.put(
            {name: lifecycle.next_run(engine, None, name, RunSpec(options=options, only=job), engine.clock.now())}
        )
        try:
            with runner:
                if spider.render is not False and job.render is not False:
                    browser_needs.require(engine, spider)
                (run,) = runner.drain([name])
            if known and (login := data.logins.get(name)) and login.refused:
                known.logins.update(name, lambda row: replace(row or Login(), refused=login.refused))
            if run.is_open:
                why = run.suspension.reason if run.suspension else waits(data, run)[0].why
                raise NotFetched(f"{job.url} cannot be had now: {why}")
            pages = [page for _, page in data.pages(name).items() if page.outcome != "redirect"]
            if pages[0].fetched is None:
                raise NotFetched(f"{job.url} cannot be had: {pages[0].cause}")
            return review.archived_page(data, name, pages[0].fetched.url)[1]
        finally:
            store.close()
