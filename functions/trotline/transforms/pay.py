"""An amount or a range of money, with its currency and period."""

import re
from decimal import Decimal
from functools import cache
from typing import TypedDict

from trotline.authoring.patterns import lazy
from trotline.authoring.values import Odd


class Money(TypedDict):
    min: float | None
    max: float | None
    currency: str | None
    period: str | None


_PERIODS = {
    "hour": r"hours?|hourly|hrs?|ph|(?<=/)h|stunden?(?:lohn)?|std|heure|hora|uur",
    "day": r"days?|daily|diem|pd|tag|tagessatz|jour|día",
    "week": r"weeks?|weekly|wk|pw|woche|semaine|semana",
    "month": r"months?|monthly|mo|mth|pcm|monat(?:lich)?|mois|mensuel|mes|mês|mensual|maand|miesięcznie",
    "year": r"years?|yearly|yr|annual(?:ly|i[sz]ed)?|annum|p\.? ?a|jahr|jährlich"
    r"|(?<=par )an|(?<=/)an|annuel|año|ano|jaar",
}
_PERIOD = lazy("|".join(rf"(?<![^\W\d_])(?P<{name}>{words})(?![^\W_])" for name, words in _PERIODS.items()), re.I)
_OTHER_PERIOD = lazy(
    r"\b(?:bi|semi|half|twice)[-_ a]*(?:week|month|annual|year)|fortnight|quarter"
    r"|(?:^|every |per |/)(?:[2-9]|1\d|two|other) (?:hour|day|week|month|year)",
    re.I,
)
# Longer signs come first, since "CA$" holds "A$".
_SIGNS = {
    "US$": "USD", "CA$": "CAD", "AU$": "AUD", "NZ$": "NZD", "HK$": "HKD", "MX$": "MXN", "NT$": "TWD", "SG$": "SGD",
    "C$": "CAD", "A$": "AUD", "S$": "SGD", "R$": "BRL", "€": "EUR", "£": "GBP", "₹": "INR", "₩": "KRW", "₪": "ILS",
    "₱": "PHP", "₺": "TRY", "₫": "VND", "₦": "NGN", "฿": "THB", "zł": "PLN", "Kč": "CZK", "円": "JPY",
}  # fmt: skip
_SIGN = lazy("|".join(map(re.escape, _SIGNS)))
_SCALES = {
    "k": 10**3,
    "m": 10**6,
    "million": 10**6,
    "mio": 10**6,
    "万": 10**4,
    "lakh": 10**5,
    "lpa": 10**5,
    "cr": 10**7,
}
_AMOUNT = lazy(
    r"(\d+(?:[.,'\u2019]\d+| \d{3}(?!\d))*)"
    # A scale is no scale at the start of a word in Latin letters, or of a unit such as m².
    rf"(?: ?({'|'.join(_SCALES)})(?:(?<=[a-z]{{2}})s)?(?:(?=usd|eur|gbp|cad|aud|chf)|(?![a-zÀ-ž²³])))?"
    r"(?:[.,]-(?!\s?\d))?",
    re.I,
)
_DAY = r"[twfsr]|tu|we|th|fr|sa|su|di|mi|do|so|tues?|wed|thu(?:rs?)?|fri|sat|sun|(?:tues|wednes|thurs|fri|satur|sun)day"
_BETWEEN_DAYS = r" ?[-\u2010-\u2015/&,+] ?| (?:to|thru|through|bis|and) | "
_MONDAY = r"m|(?<=[ (])(?<!per )(?<! a )(?<!/ )mo"
# Words beside pay whose letters would be read as a scale or a period.
_ABBREVIATION = lazy(
    r"(?<![^\W\d_])(?!(?<=\d)m ?/ ?[wdh]\b(?! ?/))(?:"  # but "2M/w" is millions a week
    r"[mfwd](?: ?[/|*] ?[mfwdxhvkinzž]\b)+|(?<=\d{3} )k/m"  # m/w/d, F/H
    rf"|(?<!/)(?:{_MONDAY})(?:(?:{_BETWEEN_DAYS})(?:{_DAY})\b(?!\$))+"  # M-F, Mo-Fr
    r"|(?<= )(?:m\.[a-z]|m&a|k-(?:12|[5-8])(?! ?k|[.,]\d))"  # M.D., K-12
    r")(?!\w)",
    re.I,
)
_NOT_PAY = lazy(
    r"(?<![\d.,])[\d.,]+(?: ?[-\u2013] ?[\d.,]+)? ?%|\b401 ?\(?k\)?(?= ?(?:match|plan))|(?<=[+&] )401 ?\(?k\)?"
    r"|\b\d\d?(?:\.\d)? (?:hours|hrs|days)(?: ?(?:a|per|/) ?(?:week|wk))?",
    re.I,
)
_RANGE = lazy(r"[-\u2010-\u2015\u2212~]|\b(?:to|and|bis|à|a|et|tot|do)\b", re.I)
_AT_MOST = lazy(r"\b(?:up ?to|max(?:imum)?|under|bis|jusqu|hasta|até)\b|<", re.I)
_AT_LEAST = lazy(r"\b(?:from|min(?:imum)?|start(?:ing|s)|at least|over|ab|partir|desde|vanaf)\b|>", re.I)


def period(text: str) -> str | None:
    """Return the period that a text names: "hour", "day", "week", "month" or "year".

    The result is None if the text names none, several, or another.
    """
    found = {match.lastgroup for match in _PERIOD.finditer(text)}
    return found.pop() if len(found) == 1 and not _OTHER_PERIOD.search(text) else None


def money(text: str, *, currency: str | None = None) -> Money | Odd:
    """Read an amount or a range of money from text.

    One amount is both `min` and `max`. `currency` stands where the text has none, or a shared sign such as "$".
    """
    words = " ".join(str(text).split())
    if len(words) > 5000 or re.search(r"\d{30}", words):
        return Odd(text, "too long to be an amount")
    words = _ABBREVIATION.sub(" ", _NOT_PAY.sub(" ", words))
    found = list(_AMOUNT.finditer(words))
    if not found:
        return Odd(text, "no amount")
    if len(found) > 2 or (len(found) == 2 and not _is_range(words[found[0].end() : found[1].start()])):
        return Odd(text, "several amounts that are not one range")
    if re.search(r"(?:^|: )[-\u2212]\W?$", words[: found[0].start()]):
        return Odd(text, "a negative amount")
    named = _currencies(words)
    if len(named) > 1:
        return Odd(text, f"several currencies: {', '.join(sorted(named))}")
    amounts = _amounts(found, period(words))
    if amounts is None:
        return Odd(text, "a point or comma could mark either thousands or decimals")
    if (found[-1][2] or "").lower() == "m" and (amounts[-1] >= 10**9 or period(words) == "hour"):
        return Odd(text, 'an "m" that can hardly mean millions')
    if amounts[0] > amounts[-1]:
        return Odd(text, "the range runs backwards")
    before, after = words[: found[0].start()], words[found[0].end() :]
    alone = len(found) == 1
    result = Money(
        min=None if alone and _AT_MOST.search(before) else amounts[0],
        max=None if alone and (_AT_LEAST.search(before) or after.startswith("+")) else amounts[-1],
        currency=named.pop() if named else currency and currency.upper(),
        period="year" if "lpa" in words.lower() else period(words),
    )
    if result["period"] is None and (_PERIOD.search(words) or _OTHER_PERIOD.search(words)):
        return Odd(text, "the period is not one of hour, day, week, month and year", value=result)
    return result


def _is_range(between: str) -> bool:
    return len(between) < 25 and "+" not in between and bool(_RANGE.search(between))


@cache
def _codes() -> frozenset[str]:
    import pycountry

    # These are English words more often than currencies.
    return frozenset(currency.alpha_3 for currency in pycountry.currencies) - {"ALL", "TOP", "CUP"}


def _currencies(text: str) -> set[str]:
    named = {_SIGNS[sign] for sign in _SIGN.findall(text)}
    named |= set(re.findall(r"(?<![A-Za-z])[A-Z]{3}(?![A-Za-z])", text)) & _codes()
    return named | {
        code.upper()
        for code in re.findall(r"(?:(?<![a-z])|(?<=\d[km]))(usd|eur|gbp|cad|aud|chf)(?:os?)?\b", text.lower())
    }


def _amounts(found: list[re.Match[str]], per: str | None) -> list[float] | None:
    numbers = [_number(match[1], scaled=bool(match[2]), per=per) for match in found]
    scales = [_SCALES.get((match[2] or "").lower(), 1) for match in found]
    low, high = numbers[0], numbers[-1]
    if low is None or high is None:
        return None
    if scales[0] == 1 and low < 1000 and low <= high:  # "120-150k"
        scales[0] = scales[-1]
    return [int(value) if value == int(value) else float(value) for value in (low * scales[0], high * scales[-1])]


def _number(digits: str, *, scaled: bool, per: str | None) -> Decimal | None:
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", digits):
        # Nobody writes three decimals that end in "00", or is paid 45 and a fraction a year.
        thousands = not scaled and per != "hour" and (digits.endswith("00") or per in ("month", "year"))
        return Decimal(digits.replace(".", "")) if thousands else None
    parts = re.fullmatch(r"(\d+|[1-9]\d{0,2}(?:([., '\u2019])(?:\d{2,3}\2)*\d{3}))(?:([.,])(\d\d?))?", digits)
    if parts is None or (parts[2] and parts[2] == parts[3]):
        return None
    return Decimal(re.sub(r"\D", "", parts[1]) + "." + (parts[4] or "0"))
