"""What a spider raises to steer the engine, and what Trotline raises at a mistake."""


class TrotlineError(Exception):
    """An error that the user can put right. Its message is complete, so it is shown without a traceback."""

    exit_code = 2


class SpiderError(TrotlineError):
    """A spider, an entity or a setting is written wrongly."""


class TooLarge(TrotlineError):
    """A page is past one of the limits on what it may cost. It is archived and reported, and not parsed."""

    exit_code = 3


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
