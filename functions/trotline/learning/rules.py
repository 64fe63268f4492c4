"""A way to read a value, which can both do so and print itself as Python."""

from dataclasses import dataclass, field
from typing import Any, Literal
from weakref import WeakKeyDictionary

from trotline.authoring.element import Element
from trotline.authoring.errors import SpiderError
from trotline.authoring.json_paths import Json
from trotline.authoring.page import Page
from trotline.transforms.parts import between, minutes
from trotline.transforms.text import html_to_text

Scope = Element | Json
"""What a rule reads: a page, or a row of one."""
Method = Literal["text", "texts", "attr", "attrs", "link", "links", "all", "joined", "lines"]
_parsed: WeakKeyDictionary[Page, dict["Data", Json]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Data:
    """Some JSON of a page: its JSON-LD object of a type, that of a named script, or its whole body."""

    kind: Literal["schema", "script", "body"]
    name: str = ""

    def read(self, page: Page) -> Json:
        known = _parsed.setdefault(page, {})
        if self not in known:
            known[self] = self._parse(page)
        return known[self]

    def _parse(self, page: Page) -> Json:
        if self.kind == "schema":
            return page.schema(self.name)
        try:
            return Json(page.script_json(self.name) if self.kind == "script" else page.json())
        except (SpiderError, ValueError):
            return Json(None)

    def code(self, on: str = "page") -> str:
        if self.kind == "schema":
            return f"{on}.schema({literal(self.name)})"
        return f"Json({on}.script_json({literal(self.name)}))" if self.kind == "script" else f"Json({on}.json())"


@dataclass(frozen=True)
class Rule:
    """One way to read a value, some links or some rows. Rules are equal if their code is."""

    method: Method
    """The method that is called. `joined` is `texts` as one text, and `lines` is the lines of one element."""
    selector: str
    """A CSS selector or a path into JSON. If it is empty, the rule reads the scope itself."""
    attr: str = ""
    data: Data | None = None
    html: bool = False
    """Whether the JSON's texts are HTML."""
    without: str = ""
    """A selector for the parts of each match that are not read."""
    cut: tuple[str, str] | None = None
    """The texts between which the value stands."""
    split: str = ""
    """The separator at which one text becomes a list."""
    as_minutes: bool = False
    drops_blanks: bool = False
    cost: float = field(default=0, compare=False)
    """How unlikely the rule is to last. A meaningful name costs about 2, and a position about 8."""
    misses: tuple[int, ...] = field(default=(), compare=False)
    """The indexes of the examples that it does not give."""

    @property
    def is_list(self) -> bool:
        return self.method in ("texts", "attrs", "links", "all", "lines") or bool(self.split)

    @property
    def is_simple(self) -> bool:
        """Whether the code is one call of `method` with `selector`, and nothing around it."""
        wrapped = self.data or self.cut or self.split or self.as_minutes or self.drops_blanks
        return not wrapped and self.method not in ("joined", "lines")

    @property
    def imports(self) -> list[tuple[str, str]]:
        """The modules and names that the code needs."""
        needs = {
            ("trotline", "Json"): self.data and self.data.kind != "schema",
            ("trotline.transforms", "between"): self.cut,
            ("trotline.transforms", "html_to_text"): self.method == "lines",
            ("trotline.transforms", "minutes"): self.as_minutes,
        }
        return [name for name, needed in needs.items() if needed]

    def read(self, scope: Scope) -> Any:
        """Return what the code gives on a page or a row. That is something false if it finds nothing."""
        value = self._called(self.data.read(scope) if self.data and isinstance(scope, Page) else scope)
        if self.cut:
            value = (
                [between(each, *self.cut) for each in value] if isinstance(value, list) else between(value, *self.cut)
            )
        if self.split:
            value = [each.strip() for each in (value or "").split(self.split) if each.strip()]
        if self.drops_blanks:
            value = [each for each in value if each]
        return minutes(value) if self.as_minutes else value

    def code(self, on: str = "page", *, data: str | None = None) -> str:
        """Return the Python expression, for a scope named `on`. `data` names a variable that holds `self.data`."""
        code = self._call(data or self.data.code(on) if self.data else on)
        if self.cut:
            ends = ", ".join(map(literal, self.cut if self.cut[1] else self.cut[:1]))
            ends = ends if self.cut[0] else f"end={literal(self.cut[1])}"
            several = self.is_list and not self.split
            code = f"[between(text, {ends}) for text in {code}]" if several else f"between({code}, {ends})"
        if self.split:
            code = f'({code} or "")' if self.method == "attr" and not self.cut else code
            code = f"[part.strip() for part in {code}.split({literal(self.split)}) if part.strip()]"
        if self.drops_blanks:
            code = f"[text for text in {code} if text]"
        return f"minutes({code})" if self.as_minutes else code

    def _called(self, scope: Scope) -> Any:
        if self.method == "all":
            return scope.all(self.selector)
        if isinstance(scope, Json):
            texts = scope.texts(self.selector, html=self.html or None)
            return texts if self.method == "texts" else " ".join(texts if self.method == "joined" else texts[:1])
        selector = self.selector or None
        match self.method:
            case "text":
                return scope.text(selector, without=self.without)
            case "texts":
                return scope.texts(self.selector, without=self.without)
            case "joined":
                return " ".join(scope.texts(self.selector))
            case "lines":
                return [line for line in html_to_text(scope.html(selector)).splitlines() if line]
            case "attr":
                return scope.attr(self.attr, of=selector)
            case "attrs":
                return scope.attrs(self.attr, of=self.selector)
            case "link":
                return scope.link(selector, attr=self.attr or "href")
            case "links":
                return scope.links(selector, attr=self.attr or "href")

    def _call(self, on: str) -> str:
        arguments = [literal(self.selector)] if self.selector else []
        arguments += [f"without={literal(self.without)}"] * bool(self.without)
        if self.method in ("attr", "attrs"):
            arguments = [literal(self.attr), *(f"of={each}" for each in arguments)]
        elif self.attr not in ("", "href"):
            arguments.append(f"attr={literal(self.attr)}")
        listed = ", ".join(arguments + ["html=True"] * self.html)
        if self.method == "lines":
            return f"[line for line in html_to_text({on}.html({listed})).splitlines() if line]"
        return f'" ".join({on}.texts({listed}))' if self.method == "joined" else f"{on}.{self.method}({listed})"


def literal(text: str) -> str:
    """Return any text as a Python literal, in double quotes unless that takes more escapes."""
    quote = "'" if text.count('"') > text.count("'") else '"'
    return quote + "".join("\\" + c if c == quote else repr(c)[1:-1] for c in text) + quote
