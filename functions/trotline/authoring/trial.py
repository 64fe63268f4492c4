"""Links that are followed only for as long as their kind brings something new."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Trial:
    """What puts a link on trial: it is followed for as long as its family keeps bringing something new.

    A page brings something new if its `Gist` is unlike the others', or if it leads to a page that the run lacked.
    """

    family: str
    """A name for the links that are expected to be alike."""
    clue: str = ""
    """Any text, for the step to find in `page.trial`. Unlike an argument, it does not make another job."""
    patience: int = 6
    """How many of the family's pages are tried before it is first judged."""


@dataclass(frozen=True)
class Gist:
    """What a page on `Trial` has of its own, or "" if nothing. Without one, its entities stand for that."""

    text: str
