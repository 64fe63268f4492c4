"""The settings that decide whether a schedule can keep up with its site."""

from trotline.authoring.settings import Settings
from trotline.engine.model.jobs import Row


class Timetable(Row):
    """A spider's own settings, as its scheduled runs have them. A run keeps them for readers that lack the code."""

    every: float | str
    timezone: str
    delay: float
    max_age: float
    """The longest that a page is trusted."""
    agent: str | None
    """The name by which robots.txt is read, or None if it is ignored."""


def timetable_of(settings: Settings) -> Timetable | None:
    """Return a spider's timetable, or None if it has no schedule."""
    if settings.every is None:
        return None
    agent = settings.headers.get("user-agent", "Trotline") if settings.robots else None
    return Timetable(settings.every, settings.timezone.key, settings.delay, settings.max_age.most, agent)
