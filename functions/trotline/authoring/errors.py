"""What a spider raises to steer the engine, and what Trotline raises at a mistake."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trotline.authoring.page import Page


class TrotlineError(Exception):
    """An error that the user can put right. Its message is complete, so it is shown without a traceback."""

    exit_code = 2


class SpiderError(TrotlineError):
    """A spider, an entity or a setting is written wrongly."""


class TooLarge(TrotlineError):
    """A page is past one of the limits on what it may cost. It is archived and reported, and not parsed."""

    exit_code = 3


class NotFetched(TrotlineError):
    """A single page could not be had. `page` is the site's answer, if that was a 401, a 403 or a 404."""

    exit_code = 3

    def __init__(self, message: str, page: "Page | None" = None) -> None:
        super().__init__(message)
        self.page = page


class Retry(Exception):
    """Raise this to fetch a page again later, when it is a passing error in disguise.

    It spends one of the page's tries.
    """


class Skip(Exception):
    """The page is of no use: archive it, take nothing from it, and fail nothing."""


class Blocked(Exception):
    """The site answered with a challenge or a ban: pause the host and tell the operator."""


class LoggedOut(Exception):
    """The page was served to a guest, and the spider expects a member's view."""


class Refused(Exception):
    """Raised by `login`: the site did not take the password. That password is not tried again."""


class Forbidden(Exception):
    """The site does not show this page's content. It is listed and fails nothing, and nothing behind it is called gone.

    What a step has yielded before raising this still counts.
    """
