"""The start of a recrawl: deciding from the page index which pages it can skip, and which it must come to.

A page that is due may lie behind trusted ones. Those lose their trust, so that the run walks through them, without a
request, and finds the page just as a first crawl would.
"""

from collections.abc import Collection

from msgspec.structs import replace

from trotline.engine.core.context import RunContext
from trotline.engine.core.transitions import transition
from trotline.engine.fetch import reuse
from trotline.engine.frontier.skew import is_ahead
from trotline.engine.model.hosts import Login
from trotline.engine.model.runs import Plan, Run
from trotline.engine.storage import journal
from trotline.engine.storage.data import Data

_SHARDS_AT_A_TIME = 100


def plan(context: RunContext) -> bool:
    """Make a run's plan as far as time allows. Return False if another worker is making it."""
    engine = context.engine
    with engine.lease(f"close/{context.name}") as mine:
        while mine and engine.has_time() and (run := engine.data.current_runs.get(context.name)):
            if run.state != "seeding" or run.plan.cursor is None or run.revision != context.run.revision:
                break
            with engine.data.store.atomic():
                transition(engine.data, run, plan=_step(RunContext(engine, run, context.loaded), run.plan.cursor))
        return mine


def distrust(data: Data, run: Run, ids: Collection[str]) -> None:
    """Take the trust from pages that the run has not visited. The journal must have them as doubted."""
    data.pages(run.spider).update_many(
        ids, lambda _, page: replace(page, trust=None) if page and not run.visited(page) else None
    )


def _step(context: RunContext, cursor: str) -> Plan:
    data, run = context.data, context.run
    trusted_at = run.plan.trusted_at
    if not cursor:
        journal.forget_earlier(data, run)
        reuse.note_code(context)
        trusted_at = context.now() if _can_skip(context) else 0
    shards = data.page_index(run.spider).first(_SHARDS_AT_A_TIME, cursor)
    # A page from before the account last changed was another account's view.
    account_since = (data.logins.get(run.spider) or Login()).since
    due = {
        id: entry.parent
        for shard in shards.values()
        for id, entry in shard.items()
        if not (0 < trusted_at < entry.until and entry.checked > account_since)
    }
    journal.note(data, run, {"doubted": due})
    new = replace(run.plan, trusted_at=trusted_at)
    parents = {parent for parent in due.values() if parent and parent not in due} if trusted_at else set()
    while in_the_way := {id: page for id, page in data.pages(run.spider).these(parents) if new.trusts(page)}:
        journal.note(data, run, {"doubted": in_the_way})
        distrust(data, run, in_the_way)
        parents = {page.parent for page in in_the_way.values() if page.parent} - in_the_way.keys()
    if len(shards) == _SHARDS_AT_A_TIME:
        return replace(new, cursor=next(reversed(shards)))
    return replace(new, cursor=None, traversal=run.traversal)


def _can_skip(context: RunContext) -> bool:
    """Whether the pages that are trusted would give this run what they gave the last one."""
    run, settings, now = context.run, context.settings, context.now()
    is_limited = settings.max_items or settings.max_depth is not None or "max_pages" in run.spec.options
    if is_limited or run.spec.full or run.spec.only or run.revision != run.traversal or run.requeue.replay:
        return False
    if is_ahead(run.index.settled, now) or is_ahead(run.index.until, now + settings.max_age.most):
        return False
    is_same_code = not run.code.is_unsure and run.code.since < run.traversal
    return is_same_code and bool(run.index.settled) and run.index.until > now
