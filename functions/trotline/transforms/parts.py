"""Takes a value out of the text around it."""

import re
from collections.abc import Callable

from trotline.authoring.patterns import lazy
from trotline.authoring.values import Odd

_DURATION = lazy(r"P(?:0+Y)?(?:0+M)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:0+(?:\.0+)?S)?)?", re.ASCII)


def between(text: str | None, start: str = "", end: str = "") -> str:
    """Return what stands after the first `start` and before the next `end`, or "" if either is missing."""
    _, found, rest = (text or "").partition(start) if start else ("", "start", text or "")
    part, ended, _ = rest.partition(end) if end else (rest, "end", "")
    return part.strip() if found and ended else ""


def amount_in(unit: str = "", *, decimal: str = ".") -> Callable[[object], str | Odd]:
    """Return a transform that reads one number with this unit, as `amount_in("€", decimal=",")` reads "1.234,50 €".

    Another unit, a range, or any further word is flagged.
    """
    group = "[.' ]" if decimal == "," else "[,' ]"
    number = re.compile(rf"(-?)\s*(\d+|\d{{1,3}}(?:{group}\d{{2,3}})*{group}\d{{3}})(?:{re.escape(decimal)} ?(\d+))?")

    def read(raw: object) -> str | Odd:
        text = " ".join(str(raw).replace("\N{MINUS SIGN}", "-").split())
        found = number.fullmatch(text.replace(unit, "", 1).strip()) if unit in text else None
        if found is None:
            return Odd(raw, f"not one amount in {unit}" if unit else "not one number")
        return found[1] + re.sub(r"\D", "", found[2]) + (f".{found[3]}" if found[3] else "")

    return read


def minutes(duration: str) -> int | Odd:
    """Return the minutes of an ISO 8601 duration such as `PT1H30M`."""
    found = _DURATION.fullmatch(duration.strip())
    if found is None or not any(found.groups()):
        return Odd(duration, "not a duration in whole minutes, such as PT1H30M")
    days, hours, rest = (int(each or 0) for each in found.groups())
    return (days * 24 + hours) * 60 + rest
