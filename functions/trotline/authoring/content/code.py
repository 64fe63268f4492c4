"""Blocks of code: their language, and their text without what a highlighter has added."""

import re
from itertools import islice

from turbohtml import Element, Text

_LINE_NUMBERS = (
    "pre .linenos,pre .lineno,pre .ln,pre .lnt,pre .line-number,pre .line-numbers-rows,pre .linenumber,pre button,"
    "td.linenos,td.gutter,td.rouge-gutter,td.lines-num,td.hljs-ln-numbers,td.blob-num"
)
# The class names of the common highlighters, the most telling first.
_CLASSES = [
    re.compile(rf"(?:^|\s){prefix}([a-z][\w+#.-]{{0,30}})(?=[\s;]|$)", re.IGNORECASE)
    for prefix in (r"(?:[a-z-]{1,20}-)?lang(?:uage)?-", r"(?:highlight-(?:source-|text-)?|brush:\s?|sourceCode )")
]
_AFTER_CODE = re.compile(r"(?:code|file|hljs|src) (?:src-)?([a-z][a-z0-9+#]{0,20})")
_NAME = re.compile(r"[a-z][\w+#.-]{0,30}", re.IGNORECASE)
_NO_LANGUAGE = frozenset(("default", "none", "plain", "plaintext", "text", "txt", "undefined", "auto", "wrapper"))


def prepare(root: Element) -> None:
    """Leave each block of code in the form that turbohtml reads a language from."""
    for element in root.select("tt,samp"):
        element.tag = "code"
    for signature in root.select("dt.sig"):  # Sphinx sets these out in many small pieces
        signature.remove(".headerlink,.viewcode-link")
        _fill(signature, Element("code", children=[Text(signature.text.strip())]))
    if not root.select_one("pre"):
        return
    root.remove(_LINE_NUMBERS)
    for block in root.select("pre:not(pre *)"):
        language = _language(block)
        if block.select_one("br,div,p,li,tr"):
            _end_lines(block)
        block.attrs.clear()
        if text := block.text.lstrip("\n").rstrip():
            _fill(block, Element("code", {"class": f"language-{language}"} if language else None, [Text(text)]))
        else:
            block.decompose()


def _fill(element: Element, child: Element) -> None:
    element.clear()
    element.append(child)


def _end_lines(block: Element) -> None:
    """Write out the line breaks that a browser makes of elements."""
    for line in block.select("div,p,li,tr"):
        if not line.select_one("br,div,p,li,tr") and not line.text.endswith("\n"):
            after = line.next_sibling
            if not (isinstance(after, Text) and after.data.startswith("\n")):
                line.append(Text("\n"))
    for line_break in block.select("br"):
        line_break.replace_with(Text("\n"))


def _language(block: Element) -> str | None:
    near = [block.select_one("code"), block, *islice(block.ancestors, 2)]
    if (table := block.closest("table.highlighttable")) is not None:
        near += islice(table.ancestors, 2)
    for element in near:
        if not isinstance(element, Element):
            continue
        classes = element.attr("class") or ""
        found = next(filter(None, (each.search(classes) for each in _CLASSES)), None)
        found = found or (_AFTER_CODE.fullmatch(classes) if element.tag in ("pre", "code") else None)
        name = element.attr("data-language") or element.attr("data-lang") or (found and found[1])
        if name and _NAME.fullmatch(name):
            return None if name.lower() in _NO_LANGUAGE else name.lower()
    return None
