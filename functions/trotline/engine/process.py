"""One page's way through the stages."""

from collections.abc import Callable

from trotline.authoring.errors import TooLarge
from trotline.engine import files, recall
from trotline.engine.batch import Batch, Fate, Task
from trotline.engine.check import check, fate_of
from trotline.engine.context import Crawl
from trotline.engine.detect import detect
from trotline.engine.extract import extract
from trotline.engine.wire import Response


def process(batch: Batch, task: Task, fetch: Callable[[Task], Response | Fate]) -> Fate:
    """Fetch a page, detect its kind of site, check it and extract from it. The first stage with an outcome ends it."""
    answer = fetch(task)
    if not isinstance(answer, Response):
        return answer
    task.response = answer
    with batch.room.parsing:
        try:
            if deferred := detect(batch, task):
                return deferred
            if outcome := check(batch.crawl, task):
                return outcome
            return _extract(batch.crawl, task, answer)
        except TooLarge as error:
            return fate_of(error, task)
        finally:
            task.page = None  # a parsed tree is many times the size of its page


def _extract(crawl: Crawl, task: Task, response: Response) -> Fate:
    if task.page is None:
        return files.identify(task.entry.job, response)
    try:
        return extract(crawl.setup, task.entry.request, task.page, recall.version_of(crawl, task), task.secrets)
    except Exception as error:
        return fate_of(error, task)
