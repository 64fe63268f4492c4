"""Trying each family of links a few at a time, and giving up those that keep bringing nothing new.

A round begins only when the frontier is empty. What has been reached by then, which links wait and which of them come
first depend on the site alone, and not on the order of the crawl. So every run of a site tries the same links.
"""

from collections import Counter
from collections.abc import Mapping

from msgspec.structs import replace

from trotline.engine.core.context import RunContext
from trotline.engine.frontier.enqueue import Enqueuer, Found
from trotline.engine.frontier.waiting import prefix_of
from trotline.engine.model.pages import FAULTS, PageRow
from trotline.engine.model.runs import Run
from trotline.engine.model.trials import Family, WaitingLink
from trotline.engine.storage import outputs
from trotline.engine.storage.data import Data, counters
from trotline.engine.util.log import log

_FAMILIES_AT_A_TIME = 20
_MOST_EARNED = 200  # tries, on top of a family's patience
_GISTS = 100
_CHUNK = 250


def release(context: RunContext, cursor: str) -> tuple[str | None, bool]:
    """Queue the next round's links for some of the families after a key. This can be repeated.

    Return the key to go on from, or None at the end, and whether any link was queued.
    """
    table, enqueuer = context.data.waiting_links(context.name), Enqueuer(context)
    after: str | None = cursor or prefix_of(context.run)
    any_released = False
    for _ in range(_FAMILIES_AT_A_TIME):
        if not (after and (rows := table.first(1, after))):
            after = None
            break
        ((key, link),) = rows.items()
        start = key.rpartition("/")[0] + "/"
        assert link.job.trial
        released = table.these(_next_round(context, start, link.job.trial.patience).released)
        found = [Found(each.job, each.depth, each.referrer, each.parent) for _, each in released]
        enqueuer.take(found)
        after, any_released = start + "~", any_released or bool(found)
    if any_released:
        context.data.store.add(counters(context.run), {"commits": 1, "queued": enqueuer.queued})
    return after, any_released


def count_untried(data: Data, run: Run, links: Mapping[str, WaitingLink]) -> None:
    """Count the links that are still waiting after the last round, and delete those of earlier traversals."""
    own = {_id_in(key): link for key, link in links.items() if key.startswith(prefix_of(run))}
    data.waiting_links(run.spider).delete([key for key in links if not key.startswith(prefix_of(run))])
    visited = {id for id, page in data.pages(run.spider).these(own) if run.visited(page)}
    for link in (link for id, link in own.items() if id not in visited):
        count, example = run.result.stats.not_followed.get("repeats", (0, link.job.label[:500]))
        run.result.stats.not_followed["repeats"] = count + 1, example
        log.debug(
            "not followed (repeats: others like it brought nothing new): %s, on %s", link.job.label, link.referrer
        )


def _id_in(key: str) -> str:
    return key.rpartition("/")[2][1:]


def _next_round(context: RunContext, start: str, patience: int) -> Family:
    """Return the family whose keys have this start, with the links that it gets in the next round."""
    run, families, name = context.run, context.data.families(context.name), start.split("/")[1]
    family = families.get(name)
    if family is None or family.traversal != run.traversal:
        family = Family(run.traversal)
    if family.round > run.plan.trial_round:
        return family
    if family.is_barren:
        return replace(family, released=[])
    waiting = _still_waiting(context, start, family, patience + _MOST_EARNED)
    if not waiting:
        return replace(family, released=[])
    if len(family.tried) >= _allowance(family, patience):
        family = _judged(context, family)
    released = [] if family.is_barren else waiting[: _allowance(family, patience) - len(family.tried)]
    tried = family.tried + [_id_in(key) for key in released]
    families.put({name: (family := replace(family, round=run.plan.trial_round + 1, released=released, tried=tried))})
    return family


def _allowance(family: Family, patience: int) -> int:
    """Return how many pages in a row may bring nothing new."""
    return patience + min(2 * family.fruitful, _MOST_EARNED)


def _still_waiting(context: RunContext, start: str, family: Family, most: int) -> list[str]:
    """Return the keys of a family's first links that the run has not come to, and delete the others on the way."""
    table, waiting, after = context.data.waiting_links(context.name), list[str](), start
    while len(waiting) < most and (keys := [key for key in table.peek(_CHUNK, after) if key.startswith(start)]):
        pages = context.data.pages(context.name).these([_id_in(key) for key in keys])
        visited = {id for id, page in pages if context.run.visited(page)}
        done = {key for key in keys if key in family.released or _id_in(key) in visited}
        table.delete(done)
        waiting += [key for key in keys if key not in done]
        after = keys[-1]
    return waiting


def _judged(context: RunContext, family: Family) -> Family:
    """Count the tried pages that said something which no other did; or else those that led to a new page."""
    pages = {id: page for id, page in context.data.pages(context.name).these(family.tried) if context.run.visited(page)}
    gists = Counter(gist for id, page in pages.items() if (gist := _gist_of(id, page)))
    fruitful = sum(count == 1 and gist not in family.gists for gist, count in gists.items())
    fruitful = fruitful or _leading_to_news(context, pages)
    latest = list(dict.fromkeys([*family.gists, *gists]))[-_GISTS:]
    return replace(family, tried=[], fruitful=family.fruitful + fruitful, gists=latest, is_barren=not fruitful)


def _gist_of(id: str, page: PageRow) -> str:
    """Return what a page has of its own. A page that could not be read gets the benefit of the doubt."""
    if page.outcome in (*FAULTS, "unfetched") or (page.is_unseen and page.published):
        return id
    return page.output.gist if page.outcome == "parsed" and page.output else ""


def _leading_to_news(context: RunContext, pages: Mapping[str, PageRow]) -> int:
    """Return how many of these pages lead to a page that no earlier round had reached, and that is not on trial."""
    data, run = context.data, context.run
    stored = outputs.read_links(data, {id: it.output for id, it in pages.items() if it.output and not it.outdated})
    targets = {id: {link[0] for link in links.to} for id, links in stored.items()}
    targets |= {id: {page.leads_to.identity()} for id, page in pages.items() if page.leads_to}
    rounds = {
        id: page.trial_round
        for id, page in data.pages(run.spider).these(set().union(*targets.values()))
        if run.visited(page) and page.outcome in ("parsed", *FAULTS) and not page.job.trial
    }
    return sum(any(rounds.get(link) == pages[id].trial_round for link in links) for id, links in targets.items())
