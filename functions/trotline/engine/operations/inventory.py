"""Everything that a store holds of one spider. `copy` and `drop` know of nothing else, so a new kind is listed here."""

from typing import Any

from trotline.authoring.errors import TrotlineError
from trotline.engine.model.runs import Run
from trotline.engine.query.records import Record
from trotline.engine.storage import format1
from trotline.engine.storage.data import Data, sizes
from trotline.engine.storage.table import Table

_BLOB_KINDS = ("archive", "claims", "history", "videos")


def tables(data: Data, spider: str) -> list[Table[Any]]:
    """Its own partitions. Each comes before the one whose rows name it, so that half of them can be found again."""
    limits = dict.fromkeys(key.partition("/")[2] for key, _ in data.quotas(spider).items())
    plain = (
        *(data.host_queues, data.seen, data.pages, data.requests, data.roll, data.changed, data.files),
        *(data.staged_types, data.past_types, data.api_keys, data.listings),
        *(
            data.types,
            data.counted,
            data.removal_candidates,
            data.quotas,
            data.cookies,
            data.samples,
            data.problem_index,
            data.runs,
        ),
    )
    return [
        *(data.frontier(row.host_queue) for _, row in data.host_queues(spider).items()),
        *(data.entities(spider, kind) for kind, _ in data.types(spider).items()),
        *(data.admitted(spider, limit) for limit in limits),
        *(table(spider) for table in plain),
        *(Table(data.store, f"{name}/{spider}", object) for name in format1.PARTITIONS),
    ]


def shared_rows(data: Data, spider: str) -> list[tuple[Table[Any], str]]:
    """Its rows in partitions that all spiders share, apart from the agenda. What is known of a host is nobody's."""
    leases = [(data.leases, f"{turn}/{spider}") for turn in ("close", "events", "login")]
    return [(data.healthy, spider), (data.logins, spider), (data.alert_states, spider), *leases]


def counter_sets(data: Data, spider: str) -> list[str]:
    """With that of the run after the last one to have ended."""
    last = max((run.number for _, run in data.runs(spider).items()), default=0)
    return [sizes(spider), *(f"{spider}/{number}" for number in range(1, last + 2))]


def refuse_twin(data: Data, spider: str) -> None:
    """For a spider that is new to a store. On a disk that ignores case, two such would share their folders."""
    for other, _ in data.current_runs.items():
        if other != spider and other.casefold() == spider.casefold():
            raise TrotlineError(f"the store has a spider named {other}, and {spider} must differ by more than its case")


def blob_folders(spider: str) -> list[str]:
    """Its files are not among these: they are stored by hash, for every spider that has them."""
    return [f"{kind}/{spider}" for kind in _BLOB_KINDS]


def stored(data: Data, run: Run) -> Record:
    """How much the spider stores, from totals that are kept up anyway. Rows are counted whenever a run ends."""
    ended = (data.last_ended(run) or Run(run.spider, 0, "done", 0, 0)) if run.is_open else run
    totals = data.store.counts(sizes(run.spider))
    return {
        "entities": sum(entity_counts.stored for entity_counts in ended.result.stats.entities.values()),
        "files": totals.get("file_count", 0),
        "bytes": {"rows": ended.result.row_bytes} | {kind: totals.get(kind, 0) for kind in (*_BLOB_KINDS, "files")},
    }
