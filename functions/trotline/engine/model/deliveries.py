"""What is stored about a spider's destinations. None of it holds a destination's URL."""

from typing import NamedTuple

from trotline.engine.model.jobs import Row


class Position(NamedTuple):
    """A place among the changes between two data versions, which are read in the order of their positions."""

    type: str = ""
    stage: int = 0
    key: str = ""


class Transfer(Row):
    """The sending of the changes between two data versions, and how far it has come."""

    start: int
    """The data version that the destination has, or 0 if it is being sent everything."""
    end: int
    began: float
    position: Position = Position()
    batches: int = 0
    changes: int = 0
    is_read: bool = False
    """Whether every batch has been sent, so that only the destination's last step is left."""
    swept: tuple[str, str] = ("", "")
    """The type and key up to which a copy has been cleared of what an earlier load left in it."""
    counts: dict[str, int] = {}
    """How many changes of each kind a person's digest has so far."""
    lines: list[str] = []
    """The first of those changes, in words."""


class Progress(Row):
    """What a destination has been sent. Only the worker that has the destination's lease writes this."""

    cursor: int = 0
    """The data version that the destination has in full."""
    load: int = 0
    """The number of the last transfer of everything. A later one has a higher number."""
    earlier_loads: list[int] = []
    takes_over: bool = False
    """Whether the load was asked for, and so may replace what another store has sent."""
    transfer: Transfer | None = None
    sent_at: float = 0
    sent: int = 0
    """How many changes or alerts the last transfer had that had any."""
    sent_up_to: int = 0
    """The data version that those changes led up to."""


class Failure(Row):
    error: str
    since: float
    tries: int
    retry_at: float


class QueuedAlert(Row):
    subject: str
    text: str
    at: float


class Delivery(Row):
    """The state of one destination of one spider."""

    label: str
    """The destination as it may be shown."""
    for_alerts: bool = False
    is_retired: bool = False
    """Whether the spider no longer names the destination. Its cursor is kept, in case it is put back."""
    progress: Progress | None = None
    from_start: bool = False
    """Whether everything is to be sent again."""
    outbox: list[QueuedAlert] = []
    failure: Failure | None = None
    is_announced: bool = False
    """Whether the operator believes the destination to be failing."""


Deliveries = dict[str, Delivery]
"""A spider's deliveries, by the ids of their destinations."""
