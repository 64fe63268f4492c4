"""Ready spiders for job boards, with one schema."""

from trotline import Page, Spider

KINDS: dict[str, type[Spider]] = {}


def kind_of_url(url: str) -> str | None:
    """The kind of board that a public careers URL is of, if the URL alone tells."""
    return None


def kind_of(page: Page) -> str | None:
    """The kind of board that an employer's own page embeds, if any."""
    return None
