"""Turns a rule into the smallest edits of the source that put it in a selector's place.

Whatever came from a page is written by `literal`, and so stays text.
"""

import ast
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from trotline.authoring import selectors
from trotline.authoring.json_paths import Json
from trotline.learning import Rule, literal
from trotline.repair.candidates import Candidate
from trotline.repair.lessons import Lesson
from trotline.repair.sources import Edit, Source, is_read
from trotline.repair.tracing import ITEM, Site

_SCOPE = "\0"
_MOST_LITERALS = 4


class Rewrite(NamedTuple):
    """One way to write a rule."""

    edits: tuple[Edit, ...]
    is_literal: bool
    """Whether only a selector changes, and not the code around it."""


class Rewriter:
    def __init__(self, sources: Mapping[Path, Source], site: Site, *, is_shared: bool) -> None:
        """Edit a site. If it `is_shared`, as in a helper, it also reads other selectors, and must stay."""
        self._sources, self._site, self._is_shared = sources, site, is_shared
        self._source = sources[site.path]
        self._node: ast.AST = self._source.reads[site.end]

    @property
    def is_tested(self) -> bool:
        return self._source.is_tested(self._node)

    def name(self) -> str:
        """Return the name that the source gives to what is read."""
        places = [(self._source, self._node)] * (not self._is_shared) + list(self._literals(self._site.selector))
        return next(filter(None, (source.name_for(node) for source, node in places)), "")

    def rewrites(self, candidate: Candidate, lesson: Lesson, *, keeps_old: bool) -> Iterator[Rewrite]:
        """Yield the ways to write a rule. With `keeps_old`, the old selector still serves pages of the old design."""
        rule, site = candidate.rule, self._site
        selector = None if candidate.on_page else self._selector_for(rule, lesson)
        is_css = not isinstance(lesson.call.scope, Json) and not selectors.is_xpath(site.selector)
        if selector and site.selector and (not keeps_old or (is_css and "::" not in selector + site.selector)):
            yield from self._with_text(site.selector, f"{site.selector}, {selector}" if keeps_old else selector)
        elif site.attr and rule.is_simple and (rule.method, rule.selector) == ("attr", site.selector) and not keeps_old:
            yield from self._with_text(site.attr, rule.attr)
        elif not self._is_shared and (edits := self._with_call(candidate, lesson, keeps_old)):
            yield Rewrite(edits, is_literal=False)

    def _selector_for(self, rule: Rule, lesson: Lesson) -> str | None:
        """Return the selector with which the site's own method does what a rule does, if there is one."""
        method, attr = self._site.method, self._site.attr
        if not rule.is_simple or rule.html or not rule.selector:
            return None
        if lesson.kind in ("element", "mark"):
            return rule.selector
        if (method, rule.method) in (("text", "attr"), ("texts", "attrs")) and re.fullmatch(r"[\w-]+", rule.attr):
            return f"{rule.selector}::attr({rule.attr})"
        usual = "href" if method in ("link", "links") else ""
        return rule.selector if (method, attr or usual) == (rule.method, rule.attr or usual) else None

    def _with_text(self, old: str, new: str) -> Iterator[Rewrite]:
        """Yield edits after which the site is given a new text: in the call, or wherever the old one is written."""
        argument = self._argument(old)
        is_direct = isinstance(argument, ast.Constant)
        places = [(self._source, argument)] if argument and is_direct else list(self._literals(old))[:_MOST_LITERALS]
        edits = [_replacing(source, node, _quoted_like(source.segment(node), new)) for source, node in places]
        if isinstance(argument, ast.JoinedStr) and (template := _as_template(argument, old, new)):
            edits.append(_replacing(self._source, argument, template))
        elif argument and not (is_direct or self._is_shared):
            edits.append(_replacing(self._source, argument, literal(new)))
        yield from (Rewrite((edit,), is_literal=True) for edit in edits if edit)

    def _argument(self, text: str) -> ast.expr | None:
        """Return the expression that gives the site its selector or its attribute's name."""
        if isinstance(self._node, ast.Subscript):
            return self._node.slice
        assert isinstance(self._node, ast.Call)
        named = {each.arg: each.value for each in self._node.keywords}
        if self._site.method in ("attr", "attrs") and text == self._site.selector:
            return named.get("of")
        first = next(iter(self._node.args), named.get("selector"))
        return None if isinstance(first, ast.Starred) else first

    def _literals(self, text: str) -> Iterator[tuple[Source, ast.expr]]:
        """Yield the literals with a text, apart from those that another call reads directly."""
        for source in self._sources.values() if text else ():
            for node in ast.walk(source.tree):
                if isinstance(node, ast.Constant) and node.value == text:
                    outer = next(each for each in source.around(node) if not isinstance(each, ast.keyword))
                    is_key = isinstance(outer, ast.Dict) and node in outer.keys
                    if not (is_read(outer) or is_key or isinstance(outer, ast.JoinedStr)):
                        yield source, node

    def _with_call(self, candidate: Candidate, lesson: Lesson, keeps_old: bool) -> tuple[Edit, ...]:
        """Return edits that put a rule's code in place of the call. What the call is made on stays as it is."""
        source, node, rule = self._source, self._node, candidate.rule
        scope: ast.AST
        match node:
            case ast.Subscript(value=scope) | ast.Call(func=ast.Attribute(value=scope)):
                pass
            case _:
                scope = node  # JSON whose truth is tested
        start, end = source.span(node)
        code, old = rule.code(_SCOPE), source.segment(node)
        imports = _imports(source, rule)
        if imports is None or (lesson.kind in ("element", "mark") and not (keeps_old or candidate.on_page)):
            return ()
        if lesson.kind in ("element", "mark"):
            code = f"{_SCOPE}.{'first' if lesson.kind == 'mark' else self._site.method}({literal(rule.selector)})"
        if keeps_old or candidate.on_page or _is_in_f_string(source, node):
            if not (candidate.on_page or isinstance(scope, ast.Name)) or (keeps_old and self._site.method == ITEM):
                return ()
            code = code.replace(_SCOPE, lesson.call.page_name if candidate.on_page else source.segment(scope))
            is_alone = isinstance(next(source.around(node)), ast.keyword | ast.Dict | ast.Assign | ast.Return)
            code = code if not keeps_old else f"{old} or {code}" if is_alone else f"({old} or {code})"
            return (edit, *imports) if (edit := _replacing(source, node, code)) else ()
        before, _, after = code.partition(_SCOPE)
        tail = re.compile(r"(?:[\s)\\]|#[^\r\n]*)*").match(source.text, source.span(scope)[1])
        assert tail is not None
        opening = [Edit(source.path, start, start, before)] * bool(before)
        return (Edit(source.path, tail.end(), end, after), *opening, *imports)


def _replacing(source: Source, node: ast.AST, code: str) -> Edit | None:
    """Return the edit that puts code in a node's place, unless that is inside an f-string and could end it."""
    if _is_in_f_string(source, node):
        quote = next((each for each in source.segment(node) if each in "'\""), "")
        if not quote or re.search(r"[\\{}#]", code) or ("'" in code and '"' in code):
            return None
        code = re.sub("['\"]", quote, code)
    return Edit(source.path, *source.span(node), code)


def _is_in_f_string(source: Source, node: ast.AST) -> bool:
    return any(isinstance(each, ast.JoinedStr) for each in source.around(node))


def _quoted_like(old: str, text: str) -> str:
    """Return a text as a literal, in the quotes of the one that it replaces unless that takes escapes."""
    code = literal(text)
    return f"'{code[1:-1]}'" if old.endswith("'") and not re.search("['\"]", text) else code


def _as_template(template: ast.JoinedStr, old: str, new: str) -> str | None:
    """Return an f-string that gives a new selector for the values with which this one gave the old."""
    holes = [each for each in template.values if isinstance(each, ast.FormattedValue)]
    pattern = "".join(re.escape(str(it.value)) if isinstance(it, ast.Constant) else "(.+)" for it in template.values)
    found, code = re.fullmatch(pattern, old), literal(new)
    if len(holes) != 1 or not found or not isinstance(holes[0].value, ast.Name) or re.search(r"[\\{}]", code):
        return None
    parts = re.split(rf"(?<![^\W_]){re.escape(found[1])}(?![^\W_])", code)
    return "f" + f"{{{holes[0].value.id}}}".join(parts) if len(parts) > 1 else None


def _imports(source: Source, rule: Rule) -> list[Edit] | None:
    """Return the edits that import what a rule needs, or None if the file has another use for one of the names."""
    statements = [each for each in source.tree.body if isinstance(each, ast.Import | ast.ImportFrom)]
    had = {(it.module, alias.name) for it in statements if isinstance(it, ast.ImportFrom) for alias in it.names}
    needed = [each for each in rule.imports if each not in had]
    used = {getattr(node, key, None) for node in ast.walk(source.tree) for key in ("id", "name")}
    if needed and (not statements or any(name in used for _, name in needed)):
        return None
    ending = re.compile(r"\r\n|\r|\n").search(source.text, source.span(statements[-1])[1]) if needed else None
    at, end = (ending.end(), ending[0]) if ending else (0, "\n")
    return [Edit(source.path, at, at, f"from {module} import {name}{end}") for module, name in needed]
