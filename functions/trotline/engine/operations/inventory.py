"""Everything that a store holds of one spider. A new kind is listed here, or `copy` and `drop` miss it."""

from typing import Any

from trotline.authoring.errors import TrotlineError
from trotline.engine.model.runs import Run
from trotline.engine.query.records import Record
from trotline.engine.storage import format1
from trotline.engine.storage.data import Data, sizes
from trotline.engine.storage.table import Table

BLOB_KINDS = ("archive", "claims", "history", "videos")


def tables(data: Data, spider: str) -> list[Table[Any]]:
    """Return a spider's own partitions.

    Each comes before the one whose rows name it, so that the rest can be found again after an interruption.
    """
    plain = (
        data.host_queues,
        data.seen,
        data.waiting_links,
        data.families,
        data.pages,
        data.page_index,
        data.journal,
        data.uncounted,
        data.requests,
        data.roll,
        data.changed,
        data.rewritten,
        data.delivery_leases,
        data.files,
        data.staged_types,
        data.past_types,
        data.api_keys,
        data.listings,
        data.types,
        data.counted,
        data.removal_candidates,
        data.quotas,
        data.cookies,
        data.samples,
        data.problem_index,
        data.archived,
        data.pruned,
        data.pruning,
        data.forgotten,
        data.kept_out,
        data.runs,
    )
    return [
        *(data.frontier(row.host_queue).rows for _, row in data.host_queues(spider).items()),
        *(data.entities(spider, kind) for kind, _ in data.types(spider).items()),
        *(data.admitted(spider, limit) for limit in limits(data, spider)),
        *(table(spider) for table in plain),
        *(Table(data.store, f"{name}/{spider}", object) for name in format1.PARTITIONS),
    ]


def limits(data: Data, spider: str) -> list[str]:
    """Return the names of the limits that a spider has quotas for."""
    return list(dict.fromkeys(key.partition("/")[2] for key, _ in data.quotas(spider).items()))


def shared_rows(data: Data, spider: str) -> list[tuple[Table[Any], str]]:
    """Return a spider's rows in the partitions that all spiders share, apart from the current runs.

    What is known of a host belongs to no spider.
    """
    leases = [(data.leases, f"{lease}/{spider}") for lease in ("close", "events", "login")]
    return [
        (data.healthy, spider),
        (data.logins, spider),
        (data.url_lists, spider),
        (data.alert_states, spider),
        (data.deliveries, spider),
        *leases,
    ]


def counter_sets(data: Data, spider: str) -> list[str]:
    """Return the names of a spider's counter sets, including that of the run after the last one to have ended."""
    numbers = [run.number for _, run in data.runs(spider).items()] or [0]  # a prune has erased those before
    return [sizes(spider), *(f"{spider}/{number}" for number in range(max(numbers[0], 1), numbers[-1] + 2))]


def refuse_twin(data: Data, spider: str) -> None:
    """Refuse a new spider whose name differs from a stored one's only by case.

    On a disk that ignores case, the two would share their folders.
    """
    for other, _ in data.current_runs.items():
        if other != spider and other.casefold() == spider.casefold():
            raise TrotlineError(f"the store has a spider named {other}, and {spider} must differ by more than its case")


def blob_folders(spider: str) -> list[str]:
    """Return a spider's blob folders.

    Its files are not in them: they are stored by hash, for every spider that has them.
    """
    return [f"{kind}/{spider}" for kind in BLOB_KINDS]


def is_partial(blob: str) -> bool:
    """Whether a blob is what a killed process left of a write."""
    return blob.rpartition("/")[2].startswith(".")


def stored(data: Data, run: Run) -> Record:
    """Return how much a spider stores, from totals that are kept up anyway. Rows are counted whenever a run ends."""
    ended = (data.last_ended(run) or Run(run.spider, 0, "done", 0, 0)) if run.is_open else run
    totals = data.store.counts(sizes(run.spider))
    return {
        "entities": sum(counts.stored for counts in ended.result.stats.entities.values()),
        "files": totals.get("file_count", 0),
        "bytes": {"rows": ended.result.row_bytes} | {kind: totals.get(kind, 0) for kind in (*BLOB_KINDS, "files")},
    }
