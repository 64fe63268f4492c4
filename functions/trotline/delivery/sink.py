"""What a kind of destination must do."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal, TypeVar

from trotline.authoring.errors import TrotlineError
from trotline.authoring.settings import Settings
from trotline.engine.model.deliveries import Progress, QueuedAlert, Transfer
from trotline.engine.model.entities import Columns
from trotline.engine.query.span import Batch
from trotline.engine.util.digest import digest

T = TypeVar("T")

CONNECT_TIMEOUT, ANSWER_TIMEOUT = 10, 30


class Undeliverable(TrotlineError):
    """Raised when a destination does not take what it is sent."""


class CopyLost(Exception):
    """Raised by a copy that no longer has what it was sent, and so needs everything again."""


@dataclass(frozen=True)
class Shipment:
    """One transfer, as a sink sees it."""

    settings: Settings
    transfer: Transfer
    """The transfer's row, with the sink's notes. It is stored after each batch and each step of `Sink.finish`."""
    progress: Progress
    columns: Mapping[str, Columns]

    @property
    def spider(self) -> str:
        return self.settings.name

    @property
    def load(self) -> int:
        return self.progress.load

    @property
    def is_full(self) -> bool:
        return not self.transfer.start

    def refuse_others(self, loads: Iterable[int]) -> None:
        """Refuse to replace a copy that has other loads than this store's, as a trial on a laptop would a stack's."""
        if not self.progress.takes_over and set(loads) - {self.load, *self.progress.earlier_loads}:
            raise Undeliverable(
                f"it holds {self.spider} from another store, or from before a drop. "
                f"To replace that with what is here: trotline deliver {self.spider} --from-start"
            )


class Sink:
    """A connection to one destination. Any call may be repeated after a crash, and must then do no harm."""

    takes: ClassVar[Literal["each run", "net changes", "states"]]
    """What it is sent after missing several runs: each one's changes, their sum, or the entities as they are."""
    most_rows: ClassVar[int] = 2_000
    most_bytes: ClassVar[int] = 4 * 2**20

    def __init__(self, url: str) -> None:
        self.url = url

    def send(self, shipment: Shipment, batch: Batch) -> None:
        raise NotImplementedError

    def finish(self, shipment: Shipment) -> Iterator[None]:
        """End a transfer that had changes or was full, and yield wherever the work can stop and go on later."""
        return iter(())

    def alert(self, spider: str, alert: QueuedAlert) -> None:
        raise NotImplementedError

    def close(self) -> None:
        pass


def id_of(stored_key: str) -> str:
    """Return an entity's `_id`, which stays apart from every other's also while a spider's key is being changed."""
    return digest(stored_key, 16)


def joined(entity: Mapping[str, T], added: Mapping[str, T]) -> dict[str, T]:
    """Return an entity with a destination's own attributes. A field of the same name gets an underscore at its end."""
    return {**entity, **{f"{name}_": entity[name] for name in added if name in entity}, **added}
