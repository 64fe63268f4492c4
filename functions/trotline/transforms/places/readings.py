"""The ways that a few words could be one place. Each has a cost; the cheapest wins, and a tie is flagged."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from trotline.transforms.places import gazetteer, names
from trotline.transforms.places.gazetteer import Region, fold, homes, is_code
from trotline.transforms.places.words import city_name


class Reading(NamedTuple):
    city: str | None = None
    region: str | None = None
    country: str | None = None
    """The country's two-letter code."""


PLACE = 20
"""The cost of one more place in a list. A reading that costs more loses to reading its words as a list."""

# Each letter is a word's part: city, region, nation (the country), area, or a district or county that is passed over.
_ORDERS = {
    "c": 0, "r": 0, "n": 0, "a": 0, "cr": 0, "cn": 0, "rn": 0, "crn": 0, "nrc": 1, "nr": 1, "nc": 1, "rc": 7,
    "cnr": 8, "ncr": 8, "rcn": 8, "ca": 8, "ac": 8, "cna": 8, "anc": 8, "an": 8, "na": 8, "crna": 8, "anrc": 8,
    "cxr": 9, "cxrn": 9, "xcn": 9, "xcr": 9, "xcrn": 8, "nrcx": 9, "ncx": 10, "cnx": 10, "crx": 10, "crnx": 10,
}  # fmt: skip
LONGEST = max(map(len, _ORDERS))
# Each is a well-known city, and a well-known region somewhere else.
_CITY_OR_REGION = ("washington", "victoria")


def best(words: Sequence[str], postal: str | None = None) -> tuple[int, list[Reading]] | None:
    """Return the cheapest readings and their cost. `postal` is the country that a postcode points to."""
    costs: dict[Reading, int] = {}
    for order, base in _ORDERS.items():
        if len(order) == len(words):
            for cost, reading in _readings(dict(zip(order, words, strict=True)), order):
                cost += base - 5 * (postal is not None and reading.country == postal)
                costs[reading] = min(cost, costs.get(reading, cost))
    if not costs:
        return None
    least = min(costs.values())
    return least, [reading for reading, cost in costs.items() if cost == least]


def as_region(word: str, city: str | None) -> list[Region]:
    """Return the likeliest regions, for a word that is known to be one."""
    found = [region for _, region, _ in _settings(word, None, city, "cr") if region]
    return [region for region in found if region.code in homes(city or "")] or found


def is_direction(area: str) -> bool:
    return area.lower().endswith(("east", "west", "north", "south", "coast", "central")) and area != "Middle East"


def _readings(parts: dict[str, str], order: str) -> Iterator[tuple[int, Reading]]:
    city = city_name(parts["c"]) if "c" in parts else None
    country = gazetteer.country(parts["n"]) if "n" in parts else None
    if ("n" in parts and not country) or ("a" in parts and not gazetteer.area(parts["a"])):
        return
    if "x" in parts and (gazetteer.is_known(parts["x"]) or (order[0] == "x" and not homes(city or ""))):
        return
    if "a" in parts and not city:
        # "US West" is one place, and "US, Europe" two.
        if not country or is_direction(parts["a"]):
            yield 0, Reading(None, gazetteer.area(parts["a"]), country)
        return
    for cost, region, nation in _settings(parts.get("r"), country, city, order):
        if city is None:
            small = len(parts) == 1 and is_code(parts.get("n", "")) and parts["n"].upper() in names.TOWNLESS
            yield cost + small, Reading(None, region and region.name, nation)
        elif (extra := _city_cost(city, parts, region, nation)) is not None:
            yield cost + extra, Reading(city, region and region.name, nation)


def _settings(
    word: str | None, country: str | None, city: str | None, order: str
) -> Iterator[tuple[int, Region | None, str | None]]:
    """Yield the regions that `word` may be, each with its cost and its country."""
    if word is None:
        yield 0, None, country
        return
    known_in = homes(city or "")
    found = [region for region in gazetteer.regions(word) if country in (None, region.country)]
    for region in found:
        if country:
            # With no city, a lesser region is more likely the town that it is named after.
            town = not city and not is_code(word) and not gazetteer.is_familiar(region)
            yield 4 * town, region, country
        elif is_code(word):
            if region.country in names.CODED or region.code in known_in:
                yield 0, region, region.country
        elif gazetteer.is_familiar(region):
            yield int(region.country not in names.CODED and not gazetteer.homes(word)), region, region.country
        elif region.country in known_in or (order == "cr" and region.country == "GB" and not homes(word)):
            yield 2, region, region.country
    if country and city and not found and order in ("crn", "nrc"):
        unlisted = is_code(word) and country not in names.CODED and not gazetteer.country(word)
        if unlisted or not gazetteer.is_known(word) or fold(word) == fold(city) or gazetteer.area(word):
            repeated = fold(city_name(word)) == fold(city)
            yield 10, None if repeated or is_code(word) else Region(f"{country}-", word, top=False), country


def _city_cost(city: str, parts: dict[str, str], region: Region | None, country: str | None) -> int | None:
    """Return the cost of reading a word as a city in this region and country, or None if it cannot be one there."""
    word, known_in = parts["c"], homes(city)
    if gazetteer.area(word) or (is_code(word) and not known_in and (len(word) < 3 or gazetteer.is_known(word))):
        return None
    placed = (region.code if region else country) in known_in
    beside = parts.get("r") or parts.get("n") or ""
    if known_in and homes(beside) and not placed and fold(beside) != fold(city):
        # "Boston, New York" and "London, Singapore" are lists. "Guildford, Surrey" is not.
        same_country = country in known_in and country not in homes(beside)
        if not same_country:
            return None
    namesakes = [one for one in gazetteer.regions(word) if gazetteer.is_familiar(one)]
    if not region and not placed and (gazetteer.country(word) or namesakes):
        if is_code(word) or fold(word) in _CITY_OR_REGION:
            return 0
        # "Berlin" is the city, "Ontario" the province, and "Singapore" the country.
        return -1 if any(one.country in known_in for one in namesakes) and not gazetteer.country(word) else None
    if not known_in and (gazetteer.country(word) or namesakes):
        # "Lebanon, NH" is a town, and "Texas, Ohio" a list.
        coded = is_code(beside) or (region and region.country == "US" and "n" in parts)
        return 12 if coded or (region and gazetteer.country(word) and region.country == "US") else None
    if placed and not region and namesakes and not any(one.code in known_in for one in namesakes):
        # "Ontario, CA" is a town in California or a province; "Washington, USA" a city or a state.
        return 0 if any(one.country == country and country in names.CODED for one in namesakes) else -4
    if placed:
        return 0 if fold(word) == "ontario" else -4
    if country in known_in:
        return -2 if not is_code(beside) else 3
    shared = is_code(beside) and not region and country in names.FEW_TOWNS
    return 3 + shared if country else 0 if known_in else 3
