"""What is stored about the links that are on trial."""

from trotline.engine.model.jobs import Job, Row


class WaitingLink(Row):
    """A link on trial that waits for its family's turn, as the first-ranking of the pages that have it gave it."""

    job: Job
    depth: int
    referrer: str | None
    parent: str


class Family(Row):
    """How a family of links has done in one traversal."""

    traversal: int
    round: int = 0
    """The last round for which the family was looked at."""
    released: list[str] = []
    """The keys of the waiting links that were queued for that round."""
    tried: list[str] = []
    """The ids of the jobs that were queued since the family was last judged."""
    fruitful: int = 0
    """How many of its pages have brought something new."""
    gists: list[str] = []
    """The latest gists of its pages."""
    is_barren: bool = False
