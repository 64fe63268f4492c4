"""Time and peak memory of the commands that read a store, on a generated forum of any size.

    python benchmarks/large_store.py [ENTITIES] [--keep FOLDER] [--only "export csv" ...]

The store is as two runs would leave it. It has ten posts on a page, each of about 60 words in HTML and as text. In the
second run one post in 100 changed and one page in 100 failed; one post in 1,000 is flagged. The rows are written
directly, and the engine closes the run. With --keep, the store stays in that folder and is used again.
"""

import argparse
import itertools
import random
import sys
import tempfile
import time
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from measure import TROTLINE, row, table, timed

from trotline.authoring.entity import type_of
from trotline.engine.core.context import Engine, RunContext
from trotline.engine.entities.columns import columns_of
from trotline.engine.entities.merge import Change, merge
from trotline.engine.model.entities import Claim, EntityRow, Flag
from trotline.engine.model.jobs import Job
from trotline.engine.model.keys import key_of
from trotline.engine.model.pages import Fetched, Output, PageRow
from trotline.engine.model.response import Response
from trotline.engine.model.runs import Run, RunSpec
from trotline.engine.runs import lifecycle
from trotline.engine.storage import archive
from trotline.engine.storage.data import Data
from trotline.loading.loader import READY_KINDS, for_url
from trotline.local.queue import InProcess
from trotline.local.store import LocalStore
from trotline.sites.forums import schema

COMMANDS = {
    "status": "status",
    "errors": "errors",
    "review": "review",
    "changes": "changes",
    "changes, all": "changes --since 0 --json",
    "export jsonl": "export",
    "export csv": "export --type post --format csv",
    "export json": "export -o forum.json",
    "export jsonl.gz": "export -o forum.jsonl.gz",
    "export parquet": "export --type post -o forum.parquet",
    "export xlsx": "export -o forum.xlsx",
    "export sqlite": "export -o forum.db",
    "export warc": "export -o forum.warc.gz",
    "export site": "export --format site -o site",
    "copy": "copy --to copy",
}
READINGS = {
    "python entities": "sum(1 for _ in run.entities('post'))",
    "python pandas": "run.to_pandas('post')",
    "python polars": "run.to_polars('post')",
}
_NAME, _URL, _BEGAN = "forum", "http://forum.invalid/", 1_700_000_000
_POSTS_ON_A_PAGE, _PAGES_OF_A_THREAD, _PAGES_IN_A_BATCH, _BOARDS = 10, 2, 64, 20
_POSTS_OF_A_USER = 50


def report(entities: int = 1_000_000, keep: Path | None = None, only: Collection[str] = ()) -> None:
    """What each of `COMMANDS` and `READINGS` costs as a whole process, on a store of at least that many entities."""
    with tempfile.TemporaryDirectory() as scratch:
        data = (keep or Path(scratch, "data")).resolve()
        if not LocalStore.exists(data):
            generate(data, entities)
        table(f"A store of {entities:,} entities", "command", "CPU s", "seconds", "peak MB")
        for name in only or COMMANDS | READINGS:
            if name in READINGS:
                program = f"import trotline; run = trotline.latest_run({_NAME!r}, data={str(data)!r}); {READINGS[name]}"
                command = [sys.executable, "-c", program]
            else:
                command = [*TROTLINE, *COMMANDS[name].split(), "--data", str(data)]
            with tempfile.TemporaryDirectory() as out:
                cost = timed(command, Path(out, "printed"))
            row(name, f"{cost.cpu:.2f}", f"{cost.wall:.2f}", f"{cost.megabytes:.0f}")


def generate(folder: Path, entities: int) -> None:
    store, spider = LocalStore(folder), for_url(_URL, _NAME)
    engine = Engine(Data(store), InProcess(), lambda _: spider, READY_KINDS)
    run = Run(
        _NAME,
        2,
        "closing",
        time.time(),
        _BEGAN,
        revision=2,
        traversal=2,
        data_version=2,
        counts_from=2,
        spec=RunSpec(_URL, kind="website"),
    )
    kinds = schema.Site, schema.Board, schema.Thread, schema.Post, schema.User
    engine.data.types(_NAME).put({type_of(kind): columns_of(kind) for kind in kinds})
    forum = _Forum(engine.context(run))
    for first in itertools.count(0, _PAGES_IN_A_BATCH):
        with store.atomic():
            forum.batch(range(first, first + _PAGES_IN_A_BATCH))
        if forum.count >= entities:
            break
    engine.data.current_runs.put({_NAME: run})
    lifecycle.advance(engine, _NAME)
    store.close()


class _Forum:
    def __init__(self, context: RunContext) -> None:
        self._context, self._random = context, random.Random(1)
        letters = "etaoinshrdlucmfwypvbgk"
        self._words = [
            "".join(self._random.choices(letters, k=2 + min(rank // 20, rank % 8))) for rank in range(50_000)
        ]
        self._weights = list(itertools.accumulate(1 / rank for rank in range(1, 50_001)))  # as in a real language
        self.count = 0

    def batch(self, numbers: range) -> None:
        pack = archive.Pack(self._context.data, _NAME, self._context.run.number, self._context.now())
        pages, rows = {}, dict[str, dict[str, EntityRow]]()
        for number in numbers:
            job, found = Job(f"{_URL}viewtopic.php?t={number}", "parse"), list(self._entities(number))
            page = pages[id := job.identity()] = PageRow(job, 2, 2, "parsed", depth=2)
            page.published = Output(1, id[:16])
            for kind, values in found:
                key = key_of([values["id"]])
                rows.setdefault(kind, {})[key] = _entity(kind, Claim("parse", 1, id, job.url, values))
                page.entities.setdefault(kind, {})[key] = id[:16]
                page.published.filled[kind] = dict.fromkeys(values, len(page.entities[kind]))
            body = "".join(values.get("html", "") for _, values in found).encode()
            place = pack.add(Response(job.url, 200, {"content-type": "text/html"}, body, _BEGAN))
            page.fetched = Fetched(job.url, 1, _BEGAN, _BEGAN, place, id)
            if number % 100 == 99:
                page.outcome, page.cause, page.tries = "failed", "HTTP 503 Service Unavailable", 4
            self.count += len(found)
        pack.write()
        self._context.data.pages(_NAME).put(pages)
        for kind, own in rows.items():
            self._context.data.entities(_NAME, kind).put(own)

    def _entities(self, page: int) -> Iterator[tuple[str, dict[str, Any]]]:
        thread = page // _PAGES_OF_A_THREAD + 1
        if page == 0:
            yield "site", {"id": 1, "url": _URL, "name": "A large forum", "public_profiles": True}
            yield from (("board", {"id": id, "name": self._text(2), "public": True}) for id in range(1, _BOARDS + 1))
        if page % _PAGES_OF_A_THREAD == 0:
            yield "thread", {"id": thread, "board_id": thread % _BOARDS + 1, "title": self._text(6), "views": page}
        for id in range(page * _POSTS_ON_A_PAGE, (page + 1) * _POSTS_ON_A_PAGE):
            if id % _POSTS_OF_A_USER == 0:
                yield "user", {"id": id // _POSTS_OF_A_USER + 1, "name": f"member {id // _POSTS_OF_A_USER + 1}"}
            user, first, rest = self._random.randint(0, id // _POSTS_OF_A_USER) + 1, self._text(20), self._text(40)
            link = f'<a href="{_URL}viewtopic.php?t={thread}">see</a>' * (id % 5 == 0)
            post = {"id": id + 1, "thread_id": thread, "user_id": user, "author": f"member {user}"}
            post |= {"created": datetime.fromtimestamp(10**9 + 600 * id, UTC).isoformat()}
            yield "post", post | {"html": f"{first}<br><b>{rest}</b>{link}", "text": f"{first}\n{rest}"}

    def _text(self, words: int) -> str:
        return " ".join(self._random.choices(self._words, cum_weights=self._weights, k=words))


def _entity(kind: str, claim: Claim) -> EntityRow:
    id = claim.values["id"] if kind == "post" else None
    if id and id % 1000 == 1:
        claim.flags = {"edited": Flag("the other day", "not a date")}
    first = merge(None, [claim], Change(_BEGAN, 1))
    if id and id % 100 == 2:
        edited = Claim(claim.step, 2, claim.job, claim.url, claim.values | {"text": "edited"})
        return merge(first, [edited], Change(_BEGAN + 86400, 2))
    return first


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("entities", nargs="?", type=int, default=1_000_000)
    parser.add_argument("--keep", type=Path, metavar="FOLDER")
    parser.add_argument("--only", nargs="+", default=(), choices=COMMANDS | READINGS, metavar="NAME")
    options = parser.parse_args()
    report(options.entities, options.keep, options.only)


if __name__ == "__main__":
    main()
