"""Places, from free text or from the parts of an address."""

from collections.abc import Iterable
from typing import TypedDict

from trotline.authoring.values import Odd


class Location(TypedDict):
    raw: str
    city: str | None
    region: str | None
    country: str | None


def address(city: str | None, region: str | None, country: str | None, *, raw: str | None = None) -> Location:
    import pycountry

    city, region, country = (None if not part or part == "UNAVAILABLE" else part for part in (city, region, country))
    raw = raw or ", ".join(filter(None, (city, region, country)))
    if country and (known := pycountry.countries.get(alpha_2=country)):
        country = known.name
    return Location(raw=raw, city=city, region=region, country=country)


def locations(text: str | Iterable[str]) -> list[Location] | Odd:
    texts = text.split("|") if isinstance(text, str) else text
    return [address(one.split(",")[0].strip(), None, None, raw=one.strip()) for one in texts]
