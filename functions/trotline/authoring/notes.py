"""What a step can yield besides entities and jobs, to help the engine judge a run."""

from collections.abc import Iterable
from dataclasses import dataclass

from trotline.authoring.entity import Entity


@dataclass(frozen=True)
class Roll:
    """The ids that a listing's page shows, and the total that it claims for the whole listing, if it gives one.

    A run whose pages show fewer distinct ids than the highest total is incomplete.
    """

    ids: Iterable[object]
    total: int | None = None


@dataclass(frozen=True)
class LeftOut:
    """An entity that was read, and is not wanted. It is not stored, and a run's health counts it all the same."""

    entity: Entity
