"""Chooses a rule and a type for each field of an item."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal

from selectolax.lexbor import LexborNode

from trotline.authoring.element import Element
from trotline.authoring.selectors import is_xpath
from trotline.authoring.values import Odd
from trotline.learning import names
from trotline.learning.matching import Value, folded, has_clock, spellings, typed
from trotline.learning.outline import outline_of
from trotline.learning.rules import Rule, Scope, literal
from trotline.learning.search import find_rules
from trotline.learning.selectors import own, quoted
from trotline.transforms.parts import amount_in

Examples = Mapping[str, Value]
Choices = dict[str, list[Rule]]
_RIVALS = 10
_APART = 3.5
"""The cost of two fields that have nothing but the page in common."""
_CODES = names.words("sku upc ean isbn gtin zip postcode postal phone tel code version ref reference title name")
_MONEY = names.words("price cost amount total tax fee salary")
_FRACTIONS = names.words("rating score stars weight average")
_UNIT = r"[A-Z]{0,2}[$£€¥₹₩₽₺₪฿₫₴₦₱]|[A-Z]{3}|zł|Kč|kr\.?|Ft|lei"
_AMOUNT = re.compile(rf"({_UNIT})\s?(-?\d[\d.,' ]*)|(-?\d[\d.,' ]*?)\s?({_UNIT})")
_CURRENCIES = ("USD", "EUR", "GBP", "CHF", "CAD", "AUD", "JPY", "CNY", "INR", "SEK", "NOK", "DKK", "PLN", "CZK", "BRL")


@dataclass(frozen=True)
class Field:
    """A field as it will be written."""

    name: str
    rule: Rule
    type: str = "str"
    transform: str = ""
    """The code of a transform."""
    optional: bool = False


def choices_for(scope: Scope, examples: Examples) -> Choices:
    """Return the best few rules for each example that a page or a row has."""
    found = {name: find_rules([(scope, value)], name=name, partial=True) for name, value in examples.items()}
    labels = [f":contains({quoted(value)})" for value in examples.values() if isinstance(value, str)]
    # One field's value may look like the label of the next, but differs from page to page.
    found = {
        name: [it for it in rules if not any(map(it.selector.__contains__, labels))] for name, rules in found.items()
    }
    return {name: _with_subheadings(scope, _varied(scope, rules)) for name, rules in found.items() if rules}


def _with_subheadings(scope: Scope, rules: list[Rule]) -> list[Rule]:
    """Put first a rule that also reads subheadings, if the list is prose in what its markup calls a group.

    Another page may have several groups, and then their headings are part of the text, as they are in JSON-LD.
    """
    best, node = rules[0], place_of(scope, rules[0])
    if best.method != "texts" or not best.is_simple or node is None or not isinstance(scope, Element):
        return rules
    texts, last = best.read(scope), best.selector.rpartition(" ")[2]
    is_prose = sum(each.endswith((".", "!", "。")) for each in texts) * 2 > len(texts)
    for outer in outline_of(scope).ancestors(node)[:3] if is_prose and re.fullmatch(r"[\w.-]+", last) else ():
        for group in (each for each in own(outer) if re.fullmatch(r"[\w.-]+-group", each)):
            wider = replace(best, selector=f"{group} :is(h3, h4, h5, {last})", cost=best.cost - 0.5)
            if wider.read(scope) == texts:
                return [wider, *rules]
    return rules


def choose(scope: Scope, choices: Choices, others: Sequence[Scope] = ()) -> dict[str, Rule]:
    """Return one rule for each field. Rules are favoured that read near each other, and that work on the `others`."""
    costs = {name: _tried(rules, scope, others) for name, rules in choices.items()}
    places = {rule: place_of(scope, rule) for rules in choices.values() for rule in rules}

    def apart(one: Rule, other: Rule) -> float:
        if one.data or other.data:
            return 0 if one.data == other.data else _APART if one.data and other.data else _APART / 2
        akin = not _families(one).isdisjoint(_families(other))
        return max(_distance(scope, places[one], places[other]) - 1.5 * akin, 0)

    def cost(name: str, rule: Rule) -> float:
        ties = [
            min(cost - min(theirs.values()) + apart(rule, other) for other, cost in theirs.items())
            for each, theirs in costs.items()
            if each != name
        ]
        return costs[name][rule] + 1.5 * sum(ties) / max(len(ties), 1)

    return {name: min((cost(name, rule), at, rule) for at, rule in enumerate(choices[name]))[2] for name in choices}


def place_of(scope: Scope, rule: Rule) -> LexborNode | None:
    """Return the first element that a rule reads."""
    if rule.data or not isinstance(scope, Element) or is_xpath(rule.selector):
        return None
    return next(iter(outline_of(scope).select(rule.selector.removesuffix("::text"))), None)


def _varied(scope: Scope, rules: list[Rule]) -> list[Rule]:
    """Return the best rules, without many that read one place."""
    kept, places = [], list[object]()
    for rule in rules:
        node = place_of(scope, rule)
        places.append(place := rule.data or (node and node.mem_id))
        if places.count(place) <= 4 and rule.cost < rules[0].cost + 12:
            kept.append(rule)
    return kept[: _RIVALS * 2]


def _families(rule: Rule) -> set[str]:
    """Return the first words of a rule's classes, which the parts of one component often share."""
    return set(re.findall(r"\.([a-zA-Z]{2,})[-_]", rule.selector.rpartition(" ")[2]))


def _distance(scope: Scope, one: LexborNode | None, other: LexborNode | None) -> float:
    if one is None or other is None or not isinstance(scope, Element):
        return 0
    outline = outline_of(scope)
    theirs = {each.mem_id for each in (other, *outline.ancestors(other))}
    box = next(each for each in (one, *outline.ancestors(one)) if each.mem_id in theirs)
    if not outline.whole or box.tag in ("html", "head", "body"):
        return _APART * outline.whole
    return max(0, _APART - 0.5 + 1.2 * math.log2((outline.size(box) + 1) / (len(outline.text) + 1)))


def _tried(rules: list[Rule], scope: Scope, others: Sequence[Scope]) -> dict[Rule, float]:
    """Return each rule's cost, raised if it finds nothing on other pages, or the same on all where a rival does not."""
    if not others:
        return {rule: rule.cost for rule in rules}
    here = {rule: rule.read(scope) for rule in rules}
    got = {rule: [rule.read(each) for each in others] for rule in rules}
    filled = {rule: [each for each in got[rule] if each and not isinstance(each, Odd)] for rule in rules}
    varies = {rule for rule in rules if any(each != here[rule] for each in filled[rule])}
    costs = {}
    for rule in rules:
        # A rule that finds more is no better if what it finds there is another sort of thing.
        fitting = [each for each in filled[rule] if _sort_of(each) == _sort_of(here[rule])]
        lacking = 1 - (len(fitting) + len(filled[rule])) / 2 / len(others)
        differs = any(
            mine and theirs and mine != theirs and rival.cost < rule.cost
            for rival in rules
            for mine, theirs in zip(got[rule], got[rival], strict=True)
        )
        shortened = any(str(each).endswith(("...", "…")) for each in filled[rule])
        costs[rule] = rule.cost + 5 * lacking + 4 * shortened + 2 * bool(varies and rule not in varies) + 0.5 * differs
    return costs


def _sort_of(value: object) -> bool:
    return bool(re.search(r"[^\W\d]{4}", str(value)))


def field_of(name: str, rule: Rule, example: Value, scopes: Sequence[Scope]) -> Field:
    """Return a field with the type that its example has, unless the values in the `scopes` speak against that."""
    got = [rule.read(each) for each in scopes]
    seen = [str(it) for each in got for it in (each if isinstance(each, list) else [each]) if it]
    if not isinstance(example, str):
        whole = all(re.fullmatch(r"0|[1-9]\d{0,14}", each) for each in seen) and not names.words(name) & _CODES
        return Field(name, rule, "list[int]" if whole and len(seen) > 2 else "list[str]")
    said = names.words(name)
    example = seen[0] if seen and folded(seen[0]) in spellings(example) else " ".join(example.split())
    if rule.as_minutes:
        return Field(name, rule, "int")
    if rule.cut and rule.method == "text" and isinstance(typed(example), Decimal) and not said & _CODES:
        uncut = replace(rule, cut=None)
        if (priced := field_of(name, uncut, str(uncut.read(scopes[0])), scopes)).transform:
            return priced
    if (money := _money(example)) and _mostly(
        [isinstance(amount_in(money[0], decimal=money[1])(it), str) for it in seen]
    ):
        decimal = ', decimal=","' if money[1] == "," else ""
        return Field(name, rule, "Decimal", f"amount_in({literal(money[0])}{decimal})")
    value = typed(example)
    is_needed = seen[:1] != [example]  # the page spells it another way
    alike = [type(typed(each)) is type(value) for each in seen]
    if value is not None and (is_needed or (_mostly(alike) and not said & _CODES)):
        if isinstance(value, datetime):
            return Field(name, rule, "datetime" if has_clock(example) else "date")
        return Field(
            name, rule, _number_type(said, [example, *seen]) if is_needed or all(alike) or said & _MONEY else "str"
        )
    return Field(name, rule, "bool" if {example, *seen} <= {"true", "false"} else "str")


def _mostly(truths: list[bool]) -> bool:
    return sum(truths) >= 0.7 * len(truths)


def _money(text: str) -> tuple[str, str] | None:
    """Return the unit and the decimal mark of a price, if the price shows which its mark is."""
    found = _AMOUNT.fullmatch(text)
    if found is None:
        return None
    unit, number = found[1] or found[4], found[2] or found[3]
    if re.fullmatch("[A-Z]{3}", unit) and unit not in _CURRENCIES:
        return None
    if mark := re.search(r"([.,])\d\d?$", number):
        return unit, mark[1]
    return (unit, ".") if unit[-1] in "$£¥₹" and unit != "R$" and "." not in number else None


def _number_type(said: frozenset[str], texts: list[str]) -> str:
    if said & _MONEY and any("." in each for each in texts):
        return "Decimal"
    if not any("." in each for each in texts):
        grouped = any("," in each for each in texts)
        return "int" if grouped or not said & (_MONEY | _FRACTIONS) else "Decimal" if said & _MONEY else "float"
    # "1.234" is a thousand and more in half the world, and "3.10" is not 3.1 if it is a version.
    doubtful = all(re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", each) for each in texts if "." in each)
    return "str" if doubtful else "Decimal" if re.search(r"\.\d+0$", texts[0]) else "float"
