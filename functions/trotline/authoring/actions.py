"""What a browser does on a page before the page is read. These are data, so that a job can carry them."""

from typing import Any, TypeAlias

from msgspec import Struct
from msgspec.structs import fields

from trotline.authoring.errors import SpiderError


class _Action(Struct, tag=True, frozen=True, omit_defaults=True):
    def __repr__(self) -> str:
        """Return the action as it is written in a spider."""
        first, *others = fields(self)
        given = [
            f", {each.name}={getattr(self, each.name)!r}" for each in others if getattr(self, each.name) != each.default
        ]
        return f"{type(self).__name__}({getattr(self, first.name)!r}{''.join(given)})"

    def _expect(self, name: str, kind: Any, what: str, *, least: float | None = None) -> None:
        value = getattr(self, name)
        if not isinstance(value, kind) or (least is not None and not least <= value < 1e6):
            shown = type(value).__name__ if name == "text" else repr(value)
            raise SpiderError(f"{type(self).__name__}() takes {what}, not {shown}")


class Wait(_Action, frozen=True):
    """An action that waits until an element shows, or with `gone`, until none does.

    Given a number, it waits for that many seconds.
    """

    until: str | float
    gone: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.until, str):
            self._expect("until", int | float, "a selector or a number of seconds", least=0)


class Click(_Action, frozen=True):
    """An action that clicks the first visible match, up to `times` times, for as long as there is one.

    The match of an `optional` click may be absent.
    """

    selector: str
    times: int = 1
    optional: bool = False

    def __post_init__(self) -> None:
        self._expect("selector", str, "a selector")
        self._expect("times", int, "times=1 or more", least=1)


class Scroll(_Action, frozen=True):
    """An action that scrolls to the end of the page, up to `times` times, for as long as the page grows."""

    times: int = 20

    def __post_init__(self) -> None:
        self._expect("times", int, "times=1 or more", least=1)


class Fill(_Action, frozen=True):
    """An action that types into a field, or chooses from a `<select>`. With `enter`, it then presses that key."""

    selector: str
    text: str
    enter: bool = False

    def __post_init__(self) -> None:
        self._expect("selector", str, "a selector")
        self._expect("text", str, "text")

    def __repr__(self) -> str:
        return f"Fill({self.selector!r}, ...)"  # the text may be a password


Action: TypeAlias = Wait | Click | Scroll | Fill


def actions_of(render: object) -> list[Action] | None:
    """Return the actions that a `render` value asks for, or None if it asks for no browser."""
    if isinstance(render, bool):
        return [] if render else None
    actions = [render] if isinstance(render, Action) else render
    if not isinstance(actions, list | tuple) or not all(isinstance(each, Action) for each in actions):
        raise SpiderError(f'must be True, False, or a list such as [Click("#more"), Wait("li.book")], not {render!r}')
    return list(actions)
