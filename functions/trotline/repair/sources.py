"""A spider's source files, and edits that leave every other byte of them as it is."""

import ast
import difflib
import re
import tokenize
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

METHODS = frozenset(
    ("text", "texts", "attr", "attrs", "link", "links", "all", "first", "xpath", "html", "markdown", "table", "without")
)
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


class Edit(NamedTuple):
    """New text for a span of a file's original text."""

    path: Path
    start: int
    end: int
    text: str


class Source:
    """One Python file, with the place of each node of its syntax tree."""

    def __init__(self, path: Path, content: bytes) -> None:
        self.path, self.content = path, content
        self._encoding = tokenize.detect_encoding(BytesIO(content).readline)[0]
        self.text = content.decode(self._encoding)
        self.tree = ast.parse(self.text, str(path))
        self._lines = list(_LINE.finditer(self.text))
        self._parents = {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}
        nodes = (node for node in ast.walk(self.tree) if is_read(node) or (_may_be_json(node) and self.is_tested(node)))
        self.reads = {self.span(node)[1]: node for node in nodes}
        """The expressions that may read from a page, by the offset at which each ends."""

    def span(self, node: ast.AST) -> tuple[int, int]:
        assert isinstance(node, ast.expr | ast.stmt)
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno or 0, node.end_col_offset or 0)

    def segment(self, node: ast.AST) -> str:
        return self.text[slice(*self.span(node))]

    def line_at(self, offset: int) -> int:
        return max(sum(line.start() <= offset for line in self._lines), 1)

    def around(self, node: ast.AST) -> Iterator[ast.AST]:
        """Yield the nodes that hold a node, nearest first."""
        while node in self._parents:
            yield (node := self._parents[node])

    def is_tested(self, node: ast.AST) -> bool:
        """Whether only the truth of an expression counts, as in `if page.first(".product"):`."""
        for outer in self.around(node):
            if not isinstance(outer, ast.BoolOp | ast.UnaryOp):
                return isinstance(outer, ast.If | ast.IfExp) and node is outer.test
            node = outer
        return False

    def name_for(self, node: ast.AST) -> str:
        """Return the keyword, key or variable that an expression's value goes to, or ""."""
        for outer in self.around(node):
            match outer:
                case ast.keyword(arg=str(name)) if name not in ("of", "selector", "attr"):
                    return name
                case ast.Dict() if node in outer.values:
                    key = outer.keys[outer.values.index(node)]
                    return str(key.value) if isinstance(key, ast.Constant) else ""
                case ast.Assign(targets=[target]) | ast.AnnAssign(target=target) | ast.NamedExpr(target=target):
                    return "".join(re.findall(r"\w+", ast.unparse(target))[-1:]).lower()
                case ast.FunctionDef() | ast.Yield() | ast.For():
                    return ""
                case ast.Return():
                    return next((it.name for it in self.around(outer) if isinstance(it, ast.FunctionDef)), "")
            node = outer
        return ""

    def edited(self, edits: Iterable[Edit]) -> bytes:
        """Return the file after those of the edits that are its own. What its encoding lacks is written as escapes."""
        text = self.text
        for edit in reversed(self._own(edits)):
            text = text[: edit.start] + edit.text + text[edit.end :]
        return text.encode(self._encoding, "backslashreplace")

    def original_end(self, offset: int, edits: Iterable[Edit]) -> int:
        """Return where an expression of the edited text ended in the original, or the one that it has replaced."""
        for edit in self._own(edits):
            if offset <= edit.start:
                break
            size = len(edit.text.encode(self._encoding, "backslashreplace").decode(self._encoding))
            if offset <= edit.start + size:
                return edit.end
            offset -= size - (edit.end - edit.start)
        return offset

    def diff(self, edits: Iterable[Edit], name: str) -> list[str]:
        """Return the lines of a unified diff, without their ends."""
        old, new = (_LINE.findall(each.decode(self._encoding)) for each in (self.content, self.edited(edits)))
        return [line.rstrip("\r\n") for line in difflib.unified_diff(old, new, name, name, n=2)]

    def _own(self, edits: Iterable[Edit]) -> list[Edit]:
        return sorted({edit for edit in edits if edit.path == self.path})

    def _offset(self, number: int, column: int) -> int:
        line = self._lines[min(number, len(self._lines)) - 1]
        return line.start() + len(line[0].encode()[:column].decode(errors="ignore"))  # `ast` counts UTF-8 bytes


def is_read(node: ast.AST) -> bool:
    """Whether a node is a call such as `row.text(...)`, or a lookup such as `link["href"]`."""
    match node:
        case ast.Call(func=ast.Attribute(attr=method)):
            return method in METHODS
        case ast.Subscript(ctx=ast.Load(), slice=ast.Constant(value=str()) | ast.Name() | ast.Attribute()):
            return True
    return False


def _may_be_json(node: ast.AST) -> bool:
    match node:
        case ast.Name() | ast.Call(func=ast.Attribute(attr="schema") | ast.Name(id="Json")):
            return True
    return False


def overlap(edits: Iterable[Edit]) -> bool:
    ordered = sorted(set(edits))
    return any(a.path == b.path and b.start < a.end for a, b in pairwise(ordered))
