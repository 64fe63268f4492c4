"""The one shape that every board's jobs are stored in."""

from datetime import datetime
from typing import Any

from trotline import Entity, field
from trotline.transforms import Location, Money

Job = dict[str, Any]
"""One job, as its board gives it."""


class Posting(Entity):
    id: str = field(key=True)
    company: str
    title: str
    url: str
    department: str | None
    employment_type: str | None
    remote: str | None
    locations: list[Location]
    salary: Money | None
    posted: datetime | None
    closes: datetime | None
    description: str | None
    text: str | None
    raw: dict[str, Any]
