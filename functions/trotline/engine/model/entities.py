"""What is stored about entities."""

from collections.abc import Mapping
from typing import Any

from msgspec import field

from trotline.authoring.shapes import Shape
from trotline.engine.model.jobs import Row


class Flag(Row):
    raw: Any
    cause: str


class Claim(Row, array_like=True):
    """What one page says about one entity. Claims rank by their step, and then by their job."""

    step: str
    run: int
    """The run that brought this version of the page."""
    job: str
    url: str
    values: dict[str, Any] = {}
    flags: dict[str, Flag] = {}
    unchecked: bool = False
    """Whether the last run could not confirm the claim, which then ranks below the other claims of its step."""


class Earlier(Row, array_like=True):
    """A value that a field, `_flags` or `_gone` had until a change."""

    name: str
    value: Any
    until: int
    data_version: int


class Correction(Row):
    """A value that an operator set, and what the pages said then."""

    value: Any
    raw: Any
    source: str
    lapsed: int = 0
    """The data version in which the pages said something else.

    Another page of that data version may yet bring the correction back.
    """


class EntityRow(Row, array_like=True, tag=2):
    """A stored entity. The row omits its fields' names, which would often cost a second write unit."""

    claims: list[Claim]
    """One claim for each page that lists the entity, highest rank first. A gone entity keeps its last claims."""
    first_seen: int
    first_data_version: int
    changed: int
    data_version: int
    crowded: bool = False
    """Whether more pages list the entity than the row has claims of. The claims left out decide nothing."""
    earlier: list[Earlier] = []
    gone: int | None = None
    kept: dict[str, Any] = {}
    """Earlier values that no claim gives: beside a flag, in a gone entity, or until a run of the whole site."""
    older: list[str] = []
    """The blobs that hold the history from before `earlier`, oldest first."""
    corrections: dict[str, Correction] = {}
    pending: list[Claim] = []
    """The claims that format 1 had held back. A run that is not suspect takes them in."""


class RemovalCandidate(Row):
    """An entity that a sweep must check against its pages: it may be gone, or have a value that no page gives."""

    data_version: int = field(default=0, name="edition")
    """The latest data version that gave a reason to check the entity."""
    rebuild: bool = False
    """Whether the entity is crowded, and a claim that its row lacks may have come to decide a field."""


class Column(Row):
    """What a reader needs to know about a field, without the spider's code."""

    type: str
    default: Any = None
    file: str | None = None
    key: bool = False
    required: bool = False
    volatile: bool = False
    refers_to: str | None = None
    shape: Shape | None = None
    """The field's full type, where the name in `type` does not say all. Columns of format 1 have none."""
    keep: bool = False
    """Whether this is a key field of a type that is never marked gone."""


Columns = Mapping[str, Column]


def is_kept(columns: Columns) -> bool:
    return any(column.keep for column in columns.values())


class StagedColumns(Row):
    """The columns of a type as a run's spider has them."""

    traversal: int
    classes: dict[str, dict[str, Column]]
    absent: dict[str, list[str]] = {}
    """The fields of classes that only earlier traversals yielded. The spider may still have those."""


class PastColumns(Row):
    """The columns that a type had until a change."""

    columns: dict[str, Column]
    until: int
    data_version: int = field(name="edition")
