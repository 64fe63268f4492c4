"""Works out which selectors have broken, and what each should give on the new pages."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal, NamedTuple
from urllib.parse import parse_qs, urlsplit

from trotline.authoring.element import Element
from trotline.authoring.page import Page
from trotline.authoring.urls import canonical_url
from trotline.learning import Scope, Value, agrees
from trotline.learning.matching import folded
from trotline.learning.outline import page_of
from trotline.repair.likeness import as_text, differ_in_numbers, share_of_words, shown_in
from trotline.repair.proof import Subject, Tally, Traces
from trotline.repair.samples import Sample
from trotline.repair.tracing import TRUTH, Call, Site, Trace

Kind = Literal["value", "links", "element", "rows", "mark"]
"""What a selector is for. A mark is an element whose presence says what kind of page or row this is."""
_KINDS: dict[str, Kind] = {"links": "links", "all": "rows"}
_KINDS |= {"first": "element", "html": "element", "markdown": "element", "table": "element"}
_MOST_ROWS = 25


class Example(NamedTuple):
    """What a selector should give in one new page or row."""

    sample: Sample
    scope: Scope
    value: Value
    """A value, some URLs, an element's text, or the text of each row."""
    parts: Sequence[Sequence[str]] = ()
    """For an element or for each row, the values that were read from it."""


@dataclass
class Lesson:
    site: Site
    kind: Kind
    name: str
    """The name of what the selector reads, if the source shows it."""
    call: Call
    """One of its calls on a new page."""
    forms: list[list[Example]] = field(default_factory=list)
    """The examples as the selector gave them; or without a trace, those of each field that it may be for."""
    is_sure: bool = True
    """False if the selector still gives something, so that the values may really have changed."""
    is_traced: bool = True
    is_common: bool = True
    """Whether it has broken on most of the changed pages."""
    old: Call | None = None


def lesson_for(
    site: Site, name: str, is_tested: bool, olds: Traces, news: Traces, counts: Mapping[Subject, Tally]
) -> Lesson | None:
    """Return what a site should give, or None if it does not seem broken."""
    calls = {
        sample: own
        for sample, trace in news.items()
        if sample.role == "changed" and (own := [call for call in trace.calls if call.site == site])
    }
    if not calls or site.method == "without":
        return None
    before = {sample: [it for it in olds[sample].calls if it.site == site] for sample in calls if sample in olds}
    filled = next((call for own in before.values() for call in own if call.value), None)
    kind = "rows" if site.method == "xpath" and filled and filled.scopes else _KINDS.get(site.method, "value")
    is_opened = any(call.parent and call.parent.site == site for it in before for call in olds[it].calls)
    if (
        site.method == TRUTH
        or (site.method == "all" and is_tested)
        or (site.method == "first" and filled and not is_opened)
    ):
        kind = "mark"
    lesson = Lesson(site, kind, name, next(iter(calls.values()))[0], old=filled)
    if filled is None:
        lesson.is_traced, lesson.forms = False, _from_known(lesson, calls, counts)
        return lesson if lesson.forms else None
    examples, losses, had = list[Example](), list[tuple[Example, Call]](), 0
    for sample, old_calls in before.items():
        for old, scope, new in _paired(old_calls, calls[sample]):
            example = _example(sample, scope, old, kind, olds[sample])
            if new and old.value:
                had += 1
                if not _is_lost(kind, example, new):
                    continue  # the old design, which has nothing to teach
                losses.append((example, new))
            examples.append(example)
    moved = sum(not new.value or _has_moved(example, new, kind) for example, new in losses)
    if len({str(new.value) for _, new in losses}) == 1 and len({str(each.value) for each, _ in losses}) > 2:
        moved = len(losses)  # as when each picture's `src` has become a placeholder
    is_fatal = any(news[example.sample].error for example, _ in losses)
    if not losses or (len(losses) * 5 < had and moved < 3 and not is_fatal):
        return None
    lesson.is_sure, lesson.is_common = moved * 2 >= len(losses), len(losses) * 2 >= had or is_fatal
    for sample, trace in news.items() if kind == "mark" else ():
        unmarked = (call for call in trace.calls if call.site == site and not call.value and sample.role == "steady")
        examples += [Example(sample, call.scope, "") for call in islice(unmarked, _MOST_ROWS)]
    lesson.forms = [examples]
    return lesson


def _example(sample: Sample, scope: Scope, old: Call, kind: Kind, trace: Trace) -> Example:
    if kind in ("value", "links"):
        return Example(sample, scope, [*map(str, old.value)] if isinstance(old.value, list) else old.value or "")
    if kind == "mark":
        element = next((each for each in old.scopes if isinstance(each, Element)), None)
        return Example(sample, scope, element.text()[:300] if element else "", [[]] * bool(old.value))
    found = old.scopes[:_MOST_ROWS] if kind == "rows" else list(filter(None, [_element(old)]))
    texts = [each.text() if isinstance(each, Element) else "" for each in found]
    parts = defaultdict[int, list[str]](list)
    for call in trace.calls if old.scopes else ():
        inner = call
        while inner.parent and inner.parent is not old:
            inner = inner.parent
        if inner.parent and call.site.method not in ("html", "markdown"):
            read = call.value if isinstance(call.value, list) else [call.value]
            parts[id(inner.scope)] += [each for each in read[:3] if isinstance(each, str) and each.strip()]
    return Example(sample, scope, texts if kind == "rows" else "".join(texts), [parts[id(each)] for each in found])


def _element(call: Call) -> Element | None:
    if not (call.value and isinstance(call.scope, Element)):
        return None
    return call.scope.first(call.site.selector) if call.site.selector else call.scope


def _is_lost(kind: Kind, example: Example, new: Call) -> bool:
    if not new.value or kind == "mark":
        return not new.value
    if kind == "value":
        return not agrees(new.value, example.value)
    if kind == "links":
        there = {canonical_url(url) for url in example.value if url in shown_in(example.scope)}
        return len(there - set(map(canonical_url, new.value))) * 3 > len(there)
    if kind == "rows":
        there_now = [row for row in example.parts if row and max(row, key=len) in shown_in(example.sample.new)]
        held = sum(any(max(row, key=len) in shown_in(each) for each in new.scopes[:200]) for row in there_now)
        return held * 3 < len(there_now) * 2 or len(new.scopes) * 2 < len(there_now)
    element = _element(new)
    if element and example.parts and example.parts[0]:
        return any(part not in shown_in(element) and part in shown_in(example.scope) for part in example.parts[0])
    return element is None or share_of_words(element.text(), str(example.value)) < 0.98


def _has_moved(example: Example, new: Call, kind: Kind) -> bool:
    """Whether a selector gives something else on a page whose design has changed, which is no mere change of value."""
    if kind == "links":
        forms = set(map(_form_of, example.value))
        return sum(_form_of(url) in forms for url in new.value) * 2 < len(example.value)
    if kind == "rows":
        return True
    if example.sample.old is None or (kind == "value" and differ_in_numbers(example.value, new.value)):
        return False
    old, now = shown_in(example.sample.old).classes, shown_in(example.sample.new).classes
    return len(old & now) < len(old | now) * 0.8


def _form_of(url: str) -> tuple[object, ...]:
    """Return what the links of one listing have in common."""
    parts = urlsplit(url)
    *folders, _ = re.sub(r"\d+", "0", parts.path).strip("/").split("/")
    return len(folders), *folders[:1], *sorted(parse_qs(parts.query))


def _paired(olds: list[Call], news: list[Call]) -> Iterator[tuple[Call, Scope, Call | None]]:
    """Yield each old call with the scope that stands for its own on the new page, and the call on that, if any.

    A step that raises in its first row does not come to the others, though they have been found.
    """
    called = {id(call.scope): call for call in news}
    givers = {id(call.parent): call.parent for call in news if call.parent}
    scopes = {id(call.scope): (call.scope, call.parent) for call in news}
    scopes |= {id(scope): (scope, giver) for giver in givers.values() for scope in giver.scopes}
    olds = list({id(call.scope): call for call in olds}.values())[:_MOST_ROWS]
    if len(olds) == len(scopes) == 1:
        yield olds[0], news[0].scope, news[0]
        return
    theirs = {key: _marks(*each) for key, each in list(scopes.items())[: _MOST_ROWS * 8]}
    ours = [_marks(call.scope, call.parent) for call in olds]
    # A word that few rows have says most about which row this is.
    spread = Counter(word for marks in ours for word in marks)
    fits = [
        (sum(spread[word] ** -2 for word in marks & other) / total, index, key)
        for index, marks in enumerate(ours)
        if (total := sum(spread[word] ** -2 for word in marks))
        for key, other in theirs.items()
    ]
    taken = dict[int, int]()
    for fit, index, key in sorted(fits, key=lambda each: -each[0]):
        if fit > 0.3 and index not in taken and key not in taken.values():
            taken[index] = key
    yield from ((olds[index], scopes[key][0], called.get(key)) for index, key in sorted(taken.items()))


def _marks(scope: Scope, giver: Call | None) -> set[str]:
    """Return the words and links of a scope, and those of the row that it is a part of."""
    marks = set(shown_in(scope).words)
    while giver and giver.parent and not isinstance(giver.scope, Page):
        marks |= shown_in(giver.scope).words if len(giver.parent.scopes) > 1 else set()
        giver = giver.parent
    return marks


def forms_of(lesson: Lesson) -> Iterator[list[Example]]:
    """Yield a lesson's examples: as they are, as whole URLs, and as the values that the spider made of them."""
    yield from lesson.forms
    if lesson.kind != "value" or not lesson.is_traced:
        return
    examples = lesson.forms[0][:: len(lesson.forms[0]) // (_MOST_ROWS * 3) + 1]
    if lesson.site.attr in ("href", "src") and isinstance(examples[0].scope, Element):
        yield [each._replace(value=_resolved(each)) for each in examples]
    for subject in _known_fields(examples):
        known = [each._replace(value=_known_value(each.sample, each.scope, subject)) for each in examples]
        pairs = [(raw.value, it.value) for raw, it in zip(examples, known, strict=True) if raw.value and it.value]
        is_made_of = sum(folded(as_text(value)) in folded(as_text(raw)) for raw, value in pairs) * 2 > len(pairs)
        if any(raw != value for raw, value in pairs) and (subject.field == lesson.name or is_made_of):
            yield known


def _resolved(example: Example) -> Value:
    assert isinstance(example.scope, Element)
    resolve = page_of(example.scope).resolve
    if isinstance(example.value, str):
        return example.value and (resolve(example.value) or "")
    return [resolve(each) or "" for each in example.value]


def _known_fields(examples: Sequence[Example]) -> list[Subject]:
    entities = ((kind, by_key) for each in examples for kind, by_key in each.sample.known.entities.items())
    found = (Subject("values", kind, name) for kind, by_key in entities for it in by_key.values() for name in it)
    return list(dict.fromkeys(found))


def _known_value(sample: Sample, scope: Scope, subject: Subject) -> Value:
    """Return a field's last good value in the entity that a page or a row is about."""
    entities = list(sample.known.entities.get(subject.name, {}).values())[: _MOST_ROWS * 8]
    if len(entities) > 1:
        shown = shown_in(scope)
        fits = [sum(len(text) for text in _texts(each) if text in shown) for each in entities]
        entities = [entities[fits.index(max(fits))]] if fits.count(max(fits)) == 1 else []
    value = entities[0].get(subject.field) if entities else None
    return [*map(as_text, value)] if isinstance(value, list) else "" if isinstance(value, bool) else as_text(value)


def _texts(entity: Mapping[str, Any]) -> list[str]:
    return [text for it in entity.values() if not isinstance(it, bool | list | dict) and 0 < len(text := str(it)) < 300]


def _from_known(
    lesson: Lesson, calls: Mapping[Sample, list[Call]], counts: Mapping[Subject, Tally]
) -> list[list[Example]]:
    """Return examples from the stored values alone.

    These serve where the old page is lost, or where the selector was mended since and gives nothing on that.
    """
    broken = [it for it, tally in counts.items() if tally.right * 2 < tally.known and (tally.wrong or it.field)]
    scopes = [(sample, call.scope) for sample, own in calls.items() for call in own[:_MOST_ROWS]]
    is_empty = not any(call.value for own in calls.values() for call in own)
    bare = [Example(sample, scope, "") for sample, scope in scopes]
    named = [subject for subject in _known_fields(bare) if subject.field == lesson.name]
    # Without its key there is no entity, and so no count of the field.
    fields = [it for it in named if it in broken or (is_empty and it not in counts)]
    fields = fields or [it for it in broken if it.what == "values" and is_empty and not named]
    forms = []
    if lesson.kind not in ("rows", "mark"):
        forms += [[it._replace(value=_known_value(it.sample, it.scope, each)) for it in bare] for each in fields[:3]]
    for subject in broken if is_empty and len(bare) == len(calls) else ():
        if subject.what == "links" and lesson.site.method in ("links", "link"):
            urls = [sorted(each.sample.known.links.get(subject.name, ())) for each in bare]
            values: list[Value] = [it if lesson.kind == "links" else "".join(it[:1]) for it in urls]
            forms.append([each._replace(value=value) for each, value in zip(bare, values, strict=True)])
        elif subject.what == "rows" and lesson.site.method in ("all", "first"):
            rows = [[*map(_texts, it.sample.known.entities.get(subject.name, {}).values())] for it in bare]
            forms.append([each._replace(parts=own[:_MOST_ROWS]) for each, own in zip(bare, rows, strict=True)])
    return [form for form in forms if any(each.value or each.parts for each in form)]


def values_read(traces: Traces) -> Counter[tuple[Sample, str]]:
    """Count the texts that selectors gave. They show progress while a step still raises."""
    found = Counter[tuple[Sample, str]]()
    for sample, trace in traces.items():
        for call in trace.calls:
            read = call.value if isinstance(call.value, list) else [call.value]
            found.update((sample, "".join(each[:500].split())) for each in read if isinstance(each, str) and each)
    return found
