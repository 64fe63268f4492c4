"""What is stored for keeping the archive small, for pruning, and about what has been forgotten."""

from typing import Any, NamedTuple

from trotline.engine.model.jobs import Row
from trotline.engine.model.pages import ArchiveRef


class Archived(Row, array_like=True):
    """An archived response that no page row refers to, and that stays until it is pruned for its age.

    It is a request's last error, redirect or robots.txt; or a page's former base, which older versions need.
    """

    place: ArchiveRef
    at: float
    digest: str = ""


class RunEnd(NamedTuple):
    """Where a spider stood when one of its runs ended."""

    number: int = 0
    data_version: int = 0
    finished: float = 0


class Pruned(Row):
    """How far a spider has been pruned."""

    at: float = 0
    """When a prune last ended, or was given up."""
    last: RunEnd = RunEnd()
    """The last run whose record has been deleted."""
    history: RunEnd = RunEnd()
    """The run up to which earlier values and gone entities have been deleted."""


class Pruning(Row):
    """A prune that is under way, and how far it has come."""

    cutoff: float
    """The time before which things are past the age."""
    history: bool
    automatic: bool
    position: str
    """A digest of the spider's state. All that is noted here holds only while that is the same."""
    lost: int = 0
    """How many bytes the archive had lost before the prune."""
    tries: int = 0
    """How many workers in a row have taken the prune up and not got any further."""
    limits: list[str] = []
    partitions: list[str] = []
    step: str = ""
    cursor: str = ""
    old: RunEnd = RunEnd()
    """The last run that is past the age, apart from the latest."""
    live: dict[str, int] = {}
    """How many bytes of each blob the rows refer to."""
    doomed: dict[str, int] = {}
    """The size of each blob that is to be deleted."""
    needed: bytearray = bytearray()
    """A Bloom filter of the hashes and job ids of the files that stay, and of the gone pages of kept entities."""
    has_spare_files: bool = False
    kept_files: int = 0
    kept_file_bytes: int = 0
    row_bytes: int = 0
    counts: dict[str, int] = {}
    freed: dict[str, int] = {}


class Forgotten(Row):
    """What one `forget` erased. It has the entities' keys, and of all else only hashes."""

    type: str
    key: str
    person: bool
    """Whether all that refers to the entity is kept out too."""
    data_version: int
    at: int
    entities: dict[str, dict[str, dict[str, Any]]] = {}
    """The values of each entity's key fields, for the change feed, by type and key."""
    phrases: list[tuple[int, int, str]] = []
    """The fingerprints of the text that only these entities had; see `privacy.phrases`."""
    urls: list[str] = []
    """Digests of the URLs of the pages and files that showed them."""
    pages: list[str] = []
    """The ids of the pages whose outputs had them."""
    file_jobs: list[str] = []
    files: list[str] = []
    lost: int = 0
    """How many bytes the archive had lost before."""
    living: dict[str, tuple[int, int]] = {}
    """How many of the entities were not gone, and how many of those had a flag, by type."""
    counts: dict[str, int] = {}
