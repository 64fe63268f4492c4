"""Writes a plan as a spider's file. Whatever came from a page or from the user goes in as a literal or a safe name."""

import builtins
import keyword
import re
import unicodedata
from collections.abc import Iterable, Sequence

from trotline.authoring.errors import TrotlineError
from trotline.learning.fields import Field
from trotline.learning.rules import Data, Rule, literal
from trotline.learning.study import Plan

_IN_ENTITY = frozenset(("field", "amount_in", "str", "int", "float", "bool", "list", "Decimal", "mro"))
"""The names that a field must not hide from the lines after it."""
_IN_STEP = frozenset(
    (
        "self",
        "page",
        "row",
        "rows",
        "data",
        "key",
        "number",
        "offset",
        "text",
        "part",
        "line",
        "each",
        "follow",
        "field",
    )
) | {"between", "minutes", "date", "datetime"}
_TAKEN = frozenset(("Item", "Entity", "Json", "Page", "Results", "Spider", "WholeSite", "Decimal"))
_MODULES = {"Decimal": "decimal", "date": "datetime", "datetime": "datetime", "amount_in": "trotline.transforms"}
_WIDTH = 88


def field_name(typed: str) -> str:
    """Return a name as a field can have it: "list price" is `list_price`, and "class" is `class_`."""
    letters = "".join(c if f"a{c}".isidentifier() else " " for c in unicodedata.normalize("NFKC", typed))
    name = unicodedata.normalize("NFKC", "_".join(letters.split()).strip("_"))
    if not name:
        raise TrotlineError(f"{typed!r} cannot be a field's name, since it has no letters or digits")
    name = name if name.isidentifier() else f"field_{name}"
    return f"{name}_" if keyword.iskeyword(name) or name in _IN_ENTITY else name


def class_name(spider: str, base: str = "") -> str:
    title = "".join(map(str.capitalize, re.findall(r"[A-Za-z0-9]+", spider)))
    return title if title[:1].isalpha() and title not in (base, *_TAKEN, *keyword.kwlist) else f"Site{title}"


def source_of(plan: Plan, name: str, order: Sequence[str], *, render: bool = False) -> str:
    """Return the text of the spider's file. `order` has the fields' names in their order."""
    is_whole = plan.is_whole_site
    fields = sorted(plan.fields, key=lambda each: order.index(each.name) if each.name in order else -1)
    entity = [f"{plan.key}: str = field(key=True)"] * bool(plan.key and all(it.name != plan.key for it in fields))
    entity += [_declaration(each, plan) for each in fields]
    entity += [f"# {name} was not found" for name in plan.missing]
    steps = _listing_steps(plan) if plan.rows or plan.links else _item_step(plan, "parse")
    base = "WholeSite" if is_whole else "Spider"
    settings = [f"url = {literal(plan.url)}", *["render = True"] * render]
    settings.append('# every = "1d"  # to have a stack, or `trotline watch`, run it')
    needs = [("trotline", name) for name in ("Entity", "Page", "Results")]
    needs += [("trotline.sites" if is_whole else "trotline", base)]
    needs += [("trotline", "follow")] * bool(plan.links or plan.paging)
    needs += [("trotline", "field")] * any(" = field(" in line for line in entity)
    rules = [each.rule for each in fields] + [rule for rule in (plan.rows, plan.links) if rule]
    needs += [each for rule in rules for each in rule.imports]
    used = {name for each in fields for name in (each.type, each.transform.partition("(")[0])}
    needs += [(module, name) for name, module in _MODULES.items() if name in used]
    lines = [
        *_imports(needs),
        "",
        "",
        "class Item(Entity):",
        *_indented(entity),
        "",
        "",
        f"class {class_name(name)}({base}):",
    ]
    return "\n".join(lines + _indented([*settings, "", *steps])) + "\n"


def _imports(needs: list[tuple[str, str]]) -> list[str]:
    lines = {
        module: f"from {module} import {', '.join(sorted({name for each, name in needs if each == module}))}"
        for module in sorted({module for module, _ in needs})
    }
    standard = [line for module, line in lines.items() if not module.startswith("trotline")]
    return standard + [""] * bool(standard) + [line for line in lines.values() if line not in standard]


def _indented(lines: Iterable[str]) -> list[str]:
    return [line and f"    {line}" for line in lines]


def _declaration(each: Field, plan: Plan) -> str:
    options = [each.transform] * bool(each.transform) + ["key=True"] * (each.name == plan.key)
    options += ["required=True"] * (each.rule.is_list and not each.optional)
    if each.name in ("date", "datetime") and options:  # its value would hide the type of that name
        options = options if each.name not in (it.type for it in plan.fields) else []
    annotation = f"{each.type} | None" if each.optional and not each.rule.is_list else each.type
    return f"{each.name}: {annotation}" + (f" = field({', '.join(options)})" if options else "")


def _variables(rules: Sequence[Rule], *, always: Data | None = None) -> dict[Data, str]:
    """Return a variable's name for each piece of JSON that is read more than once."""
    used = [rule.data for rule in rules if rule.data]
    found: dict[Data, str] = {}
    for data in dict.fromkeys(each for each in used if used.count(each) > 1 or each == always):
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", data.name).lower() if data.kind == "schema" else "data"
        if (
            not re.fullmatch("[a-z][a-z_]{2,}", name)
            or keyword.iskeyword(name)
            or name in _IN_STEP
            or hasattr(builtins, name)
        ):
            name = "data"
        found[data] = name if name not in found.values() else f"{name}_{len(found) + 1}"
    return found


def _code(rule: Rule, on: str, variables: dict[Data, str]) -> str:
    return rule.code(on, data=variables.get(rule.data) if rule.data else None)


def _yield_item(arguments: list[str], depth: int) -> list[str]:
    line = f"yield Item({', '.join(arguments)})"
    if len(line) + depth * 4 <= _WIDTH:
        return [line]
    return ["yield Item(", *_indented(f"{each}," for each in arguments), ")"]


def _item_step(plan: Plan, name: str) -> list[str]:
    variables = _variables([each.rule for each in plan.in_item], always=plan.marks[0].data if plan.marks else None)
    key = 'page.link("link[rel=canonical]") or page.url' if plan.has_canonical else "page.url"
    if plan.rows:
        key = "key" if plan.in_row[0].rule != plan.links else "key or page.url"
    arguments = [f"{plan.key}={key}", *(f"{it.name}={_code(it.rule, 'page', variables)}" for it in plan.in_item)]
    body = _yield_item(arguments, 2 + bool(plan.marks))
    if plan.marks:
        condition = " and ".join(mark.code(variables.get(mark.data) if mark.data else None) for mark in plan.marks)
        body = [f"if {condition}:", *_indented(body)]
    body = [f"{variable} = {data.code()}" for data, variable in variables.items()] + body
    parameter = {"key": ", key: str", "key or page.url": ", key: str | None = None"}.get(key, "")
    return [f"def {name}(self, page: Page{parameter}) -> Results:", *_indented(body)]


def _listing_steps(plan: Plan) -> list[str]:
    paging, body, parameter = plan.paging, list[str](), ""
    said = f"{paging.code} {paging.condition}" if paging and plan.is_api else ""
    if plan.rows:
        rules = [plan.rows, *(each.rule for each in plan.in_listing)]
        variables = _variables(rules, always=plan.rows.data if "data.text(" in said else None)
        body += [f"{variable} = {data.code()}" for data, variable in variables.items()]
        rows = _code(plan.rows, "page", variables)
        if "len(rows)" in said:
            body, rows = [*body, f"rows = {rows}"], "rows"
        body += [f"for row in {rows}:", *_indented(_row_lines(plan, variables))]
    elif plan.links:
        body.append(f"yield follow({plan.links.code()}, self.item)")
    if paging:
        passed = f", {paging.counter[0]}={paging.counter[2]}" if paging.counter else ""
        parameter = f", {paging.counter[0]}: int = {paging.counter[1]}" if paging.counter else ""
        line = f"yield follow({paging.code}, self.parse{passed})"
        if len(line) > _WIDTH - 12 and paging.condition:
            lines = [f"url = {paging.code}", f"yield follow(url, self.parse{passed})"]
        else:
            lines = [line]
        body += [f"if {paging.condition}:", *_indented(lines)] if paging.condition else lines
    steps = [f"def parse(self, page: Page{parameter}) -> Results:", *_indented(body)]
    return [*steps, "", *_item_step(plan, "item")] if plan.links else steps


def _row_lines(plan: Plan, variables: dict[Data, str]) -> list[str]:
    codes = {each.name: each.rule.code("row") for each in plan.in_row}
    codes |= {each.name: _code(each.rule, "page", variables) for each in plan.in_listing}
    if not plan.links:
        return _yield_item([f"{name}={code}" for name, code in codes.items()], 3)
    key, codes[plan.key] = codes[plan.key], "key"
    link = "key" if plan.in_row[0].rule == plan.links else plan.links.code("row")
    item = _yield_item([f"{name}={code}" for name, code in codes.items()], 3)
    return [f"key = {key}", *item, f"yield follow({link}, self.item, key=key)"]
