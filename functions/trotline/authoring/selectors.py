"""CSS selectors, with what Scrapy adds to them: `:contains()`, `::text` and `::attr()`."""

import re
from functools import lru_cache

from selectolax.lexbor import LexborNode, SelectolaxError

from trotline.authoring.errors import SpiderError

_QUOTED = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_BARE_FUNCTION = re.compile(rf"({_QUOTED})|(?<![^\s,>+~(]):(?=(?:is|where|not|has)\()")
_CONTAINS = re.compile(rf"{_QUOTED}|:contains\(\s*({_QUOTED}|[^()]*?)\s*\)")
_PSEUDO_ELEMENT = re.compile(r"(.*?)::(?:text|attr\(\s*[\"']?([^\s()\"']+)[\"']?\s*\))\s*", re.DOTALL)
_PREFIXED = re.compile(rf"{_QUOTED}|(?<![\w\\:.#-])([A-Za-z][\w-]*)[:|](?=[A-Za-z])")
_XPATH = re.compile(r"\s*(?:[/(@]|\.\.?/|\.\.?\s*$)")


@lru_cache(maxsize=1024)
def is_xpath(selector: str) -> bool:
    return bool(_XPATH.match(selector))


@lru_cache(maxsize=1024)
def is_plain(selector: str) -> bool:
    """Whether a selector is CSS and no more."""
    unquoted = re.sub(_QUOTED, "", selector)
    return not (is_xpath(selector) or ":contains(" in unquoted or _PSEUDO_ELEMENT.fullmatch(selector))


def select(node: LexborNode, selector: str, *, with_self: bool) -> list[LexborNode]:
    """Return the matches of a plain selector."""
    try:
        matches = node.css(_for_lexbor(selector))
    except SelectolaxError:
        raise _not_css(selector) from None
    # Lexbor matches the element itself too, and repeats a node for each part of a list that it matches.
    nodes, previous = [], None if with_self else node.mem_id
    for match in matches:
        if match.mem_id != previous:
            previous = match.mem_id
            nodes.append(match)
    return nodes


def first(node: LexborNode, selector: str) -> LexborNode | None:
    """Return the first match of a plain selector, which may be the node itself."""
    try:
        return node.css_first(_for_lexbor(selector))
    except SelectolaxError:
        raise _not_css(selector) from None


def find(node: LexborNode, selector: str, *, with_self: bool) -> list[LexborNode] | list[str]:
    """Return the elements, texts or attributes that a selector with Scrapy's additions stands for."""
    pseudo = _PSEUDO_ELEMENT.fullmatch(selector)
    if pseudo is None:
        return _containing(node, selector, with_self=with_self)
    css, name = pseudo.groups()
    if "::" in re.sub(_QUOTED, "", css):
        raise SpiderError(f"{selector!r} may have ::text or ::attr() only once, at its end: write :is(a, b)::text")
    nodes = _containing(node, css, with_self=with_self) if css.strip() else [node]
    if name:
        nodes = _containing(node, f"{css}[{name}]", with_self=True) if not css[-1:].strip() else nodes
        return [each.attrs[name] or "" for each in nodes if name in each.attrs]
    if css[-1:].strip():
        texts = [child for each in nodes for child in each.iter(include_text=True)]
    else:  # `p ::text` is all the text inside
        texts = [*{child.mem_id: child for each in nodes for child in each.traverse(include_text=True)}.values()]
    return [each.text() for each in texts if each.is_text_node and each.text().strip("\0")]


def with_prefixes(selector: str, source: str) -> str:
    """Return a selector for XML with `dc:creator` or `dc|creator` as one name, if the source has that prefix."""
    return _PREFIXED.sub(
        lambda it: f"{it[1]}\\:" if it[1] and _has_prefix(source, it[1], selector) else it[0], selector
    )


def _has_prefix(source: str, prefix: str, selector: str) -> bool:
    return f"{prefix}|" in selector or f"xmlns:{prefix}=" in source[:65536] or f"<{prefix}:" in source


def _containing(node: LexborNode, selector: str, *, with_self: bool) -> list[LexborNode]:
    """Return a selector's matches. For that long, each element that a `:contains()` fits bears an attribute."""
    marked: list[tuple[LexborNode, str]] = []

    def mark(found: re.Match[str]) -> str:
        if (wanted := found[1]) is None:
            return found[0]
        wanted = re.sub(r"\\(.)", r"\1", wanted[1:-1]) if wanted[:1] in ("'", '"') else wanted
        name, wanted, waiting = f"trotline-contains-{found.start()}", " ".join(wanted.split()), [node]
        while waiting:
            element = waiting.pop()
            if element.is_element_node and wanted in " ".join(element.text().replace("\0", "").split()):
                element.attrs[name] = ""
                marked.append((element, name))
                waiting += element.iter()
        return f"[{name}]"

    try:
        return select(node, _CONTAINS.sub(mark, selector), with_self=with_self)
    except SpiderError:
        raise _not_css(selector) from None
    finally:
        for element, name in marked:
            del element.attrs[name]


def _not_css(selector: str) -> SpiderError:
    hint = ". An XPath starts with ./ or //" if "/" in re.sub(_QUOTED, "", selector) else ""
    return SpiderError(f"{selector!r} is not a CSS selector{hint}")


@lru_cache(maxsize=1024)
def _for_lexbor(selector: str) -> str:
    """Return a selector with `*` before each bare function.

    Lexbor silently misses matches of `:is(...) a`, and finds those of `*:is(...) a`.
    """
    return _BARE_FUNCTION.sub(lambda found: found[1] or "*:", selector)
