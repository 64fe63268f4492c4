"""Where each kind of row lives."""

import hashlib
from collections.abc import Mapping

from trotline.engine.model.entities import Column, EntityRow, PastColumns, RemovalCandidate, StagedColumns
from trotline.engine.model.hosts import Host, Jar, Login, Robots
from trotline.engine.model.jobs import HostQueue, HostQueueRow, Latest, Lease, Listed, PageRow, QueuedJob, Quota, Seen
from trotline.engine.model.runs import AlertState, Counted, Group, Profile, Run, Sample
from trotline.engine.storage import format1
from trotline.engine.storage.store import Store, damage_to
from trotline.engine.storage.table import Table


class Data:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.current_runs = Table(store, "agenda", Run, format1.run)
        """By spider: its latest run."""
        self.hosts = Table(store, "hosts", Host)
        self.robots = Table(store, "robots", Robots)
        """By origin."""
        self.logins = Table(store, "logins", Login)
        self.healthy = Table(store, "healthy", list[Profile])
        self.alert_states = Table(store, "told", AlertState)
        """These three by spider."""
        self.leases = Table(store, "leases", Lease)

    def runs(self, spider: str) -> Table[Run]:
        """By padded number: the runs that have ended."""
        return Table(self.store, f"runs/{spider}", Run, format1.run)

    def last_ended(self, latest: Run) -> Run | None:
        """The spider's latest run as it last ended, or else the one before."""
        ended = self.runs(latest.spider).get_many([run_key(latest.number - 1), run_key(latest.number)])
        return ended[max(ended)] if ended else None

    def samples(self, spider: str) -> Table[Sample]:
        """By padded number of the run, and time."""
        return Table(self.store, f"samples/{spider}", Sample)

    def problem_index(self, spider: str) -> Table[list[tuple[Group, list[str]]]]:
        """By chunk of pages or entities: the keys of those that needed a person when a run last closed."""
        return Table(self.store, f"leads/{spider}", list[tuple[Group, list[str]]])

    def host_queues(self, spider: str) -> Table[HostQueueRow]:
        return Table(self.store, f"lanes/{spider}", HostQueueRow)

    def awake(self, run: Run) -> list[HostQueueRow]:
        """The run's host queues that may hold jobs."""
        return [row for _, row in self.host_queues(run.spider).items(1000) if row.host_queue.run == run.number]

    def host_queues_of(self, run: Run) -> list[HostQueue]:
        return [row.host_queue for row in self.awake(run)]

    def frontier(self, host_queue: HostQueue) -> Table[QueuedJob]:
        """By due time and job."""
        return Table(self.store, f"frontier/{host_queue.spider}/{host_queue.run}/{host_queue.host}", QueuedJob)

    def seen(self, spider: str) -> Table[Seen]:
        """By job. Apart from the page rows, because any worker writes a mark and only the job's own writes its page."""
        return Table(self.store, f"marks/{spider}", Seen)

    def pages(self, spider: str) -> Table[PageRow]:
        """By job."""
        return Table(self.store, f"pages/{spider}", PageRow, format1.page)

    def requests(self, spider: str) -> Table[Latest]:
        """By request, whatever step it was for. Only a reparse writes and reads these."""
        return Table(self.store, f"requests/{spider}", Latest)

    def roll(self, spider: str) -> Table[int]:
        """By a digest of the id: the traversal that last saw it listed."""
        return Table(self.store, f"roll/{spider}", int)

    def listings(self, spider: str) -> Table[Listed]:
        """By job."""
        return Table(self.store, f"listings/{spider}", Listed)

    def files(self, spider: str) -> Table[int]:
        """By hash: the size of each file that the spider has ever stored. A blob stays while any spider has its row."""
        return Table(self.store, f"files/{spider}", int)

    def types(self, spider: str) -> Table[dict[str, Column]]:
        return Table(self.store, f"types/{spider}", dict[str, Column])

    def staged_types(self, spider: str) -> Table[StagedColumns]:
        return Table(self.store, f"staged-types/{spider}", StagedColumns)

    def past_types(self, spider: str) -> Table[PastColumns]:
        """By type and the data version that changed its columns."""
        return Table(self.store, f"past-types/{spider}", PastColumns)

    def entities(self, spider: str, kind: str) -> Table[EntityRow]:
        return Table(self.store, f"entities/{spider}/{kind}", EntityRow, format1.entity)

    def uncount_and_get_entities(self, spider: str, kind: str) -> Table[EntityRow]:
        """Whoever writes entities gets them here, so that they are counted again."""
        self.counted(spider).delete(self.counted(spider).get_many([kind]))
        return self.entities(spider, kind)

    def counted(self, spider: str) -> Table[Counted]:
        """By type."""
        return Table(self.store, f"counted/{spider}", Counted)

    def changed(self, spider: str) -> Table[list[str]]:
        """By type, data version and a digest: keys of the entities that it changed."""
        return Table(self.store, f"changed/{spider}", list[str])

    def removal_candidates(self, spider: str) -> Table[RemovalCandidate]:
        """By type and key."""
        return Table(self.store, f"doubts/{spider}", RemovalCandidate)

    def cookies(self, spider: str) -> Table[Jar]:
        """By host."""
        return Table(self.store, f"cookies/{spider}", Jar)

    def api_keys(self, spider: str) -> Table[list[str]]:
        """By the parameter's name: the keys that the spider has put into its requests, oldest first."""
        return Table(self.store, f"api-keys/{spider}", list[str])

    def quotas(self, spider: str) -> Table[Quota]:
        """By run and limit."""
        return Table(self.store, f"quotas/{spider}", Quota)

    def admitted(self, spider: str, limit: str) -> Table[int]:
        """By job or entity: the run whose quota it is in."""
        return Table(self.store, f"admitted/{spider}/{limit}", int)

    def file(self, sha256: str) -> bytes:
        content = self.store.get_blob(file_blob(sha256))
        if hashlib.sha256(content).hexdigest() != sha256:
            raise damage_to(file_blob(sha256))
        return content

    def keep_blob(self, spider: str, name: str, content: bytes) -> None:
        """Store a blob named KIND/SPIDER/..., and count it among what the spider stores."""
        self.store.put_blob(name, content)
        self.store.add(sizes(spider), {name.partition("/")[0]: len(content)})

    def keep_files(self, spider: str, files: Mapping[str, bytes]) -> None:
        """By hash. The rows come first, since they keep another spider's `drop` from deleting the blobs."""
        known = self.files(spider).get_many(files)
        if new := {sha256: len(content) for sha256, content in files.items() if sha256 not in known}:
            with self.store.atomic():
                self.files(spider).put(new)
                self.store.add(sizes(spider), {"files": sum(new.values()), "file_count": len(new)})
        for sha256, content in files.items():
            self.store.put_blob(file_blob(sha256), content)


def counters(run: Run | HostQueue) -> str:
    """The name of a run's counters. They show progress; a repeated batch can count twice."""
    return f"{run.spider}/{run.run if isinstance(run, HostQueue) else run.number}"


def run_key(number: int) -> str:
    return f"{number:08d}"


def sizes(spider: str) -> str:
    """The name of the counters of a spider's blobs."""
    return f"{spider}/stored"


def file_blob(sha256: str) -> str:
    return f"files/{sha256[:2]}/{sha256}"
