"""A worker's turn at a lane. A FIFO batch has ten messages at most, and committing so few pages would cost too much.

So messages name only a turn's first rows, and whoever gets them takes the rest as well.
"""

import math
from typing import NamedTuple

from trotline.engine import frontier
from trotline.engine.batch import Share
from trotline.engine.context import Crawl
from trotline.engine.rows import Entry, Lane

BATCH = 10
_MOST_ROWS = 100
_SECONDS = 45
_LEAD = 30  # how far ahead of a host's next request its jobs are offered; the worker sleeps for the rest
_PAGES_A_SECOND = 5  # for which a function with 256 MB has the CPU


class Turn(NamedTuple):
    share: Share
    rows: dict[str, Entry]
    named: list[str]
    """The keys to send messages for. The longer the delay the fewer, so that more hosts wait in one invocation."""


def due(crawl: Crawl, lane: Lane) -> list[Turn]:
    """One for each of the host's message groups. It has several only while nothing asks for a delay."""
    settings = crawl.settings
    groups = 1 if lane.is_archive or settings.delay else math.ceil(settings.concurrency / BATCH)
    # A reparse has no limit on its time or memory but the size of its batch.
    most = BATCH if lane.is_archive else length(settings.delay)
    outlook = frontier.outlook(crawl, lane, most * groups)
    if outlook is None or outlook.at > min(crawl.now() + _LEAD, crawl.run.deadline or math.inf):
        return []
    delay, named = outlook.host.spacing(outlook.delay), BATCH
    if delay or not outlook.host.answered:
        groups = 1
    if delay:
        most, named = min(most, length(delay)), min(math.ceil(BATCH / _PAGES_A_SECOND / delay), BATCH)
    turns = []
    for index in range(groups):
        keys = [key for key in outlook.rows if int(key[-6:], 16) % groups == index][:most]
        turns.append(Turn(Share(index, groups), {key: outlook.rows[key] for key in keys}, keys[:named]))
    return turns


def length(delay: float) -> int:
    """In pages."""
    return min(math.ceil(_SECONDS / delay), _MOST_ROWS) if delay else _MOST_ROWS


def rows(lane: Lane, share: Share, crawl: Crawl) -> dict[str, Entry]:
    """None if the host's groups have changed since the message was sent."""
    return next((turn.rows for turn in due(crawl, lane) if turn.share == share), {})
