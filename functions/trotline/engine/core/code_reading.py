"""What can be told about code by reading it, without running it."""

import ast
import dis
import time
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from types import CodeType
from typing import Any

IMPORT_NAME = dis.opmap["IMPORT_NAME"]


def codes(code: CodeType) -> Iterator[CodeType]:
    """Yield a function's code, and that of the functions and comprehensions within it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes(constant)


def instructions(code: CodeType) -> list[dis.Instruction]:
    return [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]


def taken_from_time(code: CodeType, space: dict[str, Any]) -> Iterator[str]:
    """Yield the names that code takes from the module `time`. A field or a class is often called that too."""
    imported = set[str]()
    for before, step in pairwise(instructions(code)):
        if step.opcode == IMPORT_NAME:
            imported.add(step.argval)
        elif step.opname == "IMPORT_FROM" and "time" in imported:
            yield step.argval
        elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and before.opname != "LOAD_ATTR":
            name = before.argval[-1] if "FAST" in before.opname and type(before.argval) is tuple else before.argval
            if space.get(name) is time if before.opname == "LOAD_GLOBAL" else name == "time" and name in imported:
                yield step.argval


def side_effects(file: str) -> tuple[tuple[str, ...], frozenset[str]]:
    """Return a file's top-level statements that may change something outside it, and the names that they use.

    `locale.setlocale(...)` is one. What it changes lies inside a library, where no value of the spider's leads.
    """
    try:
        return _side_effects(Path(file).read_bytes())
    except (OSError, SyntaxError, ValueError):  # such as a notebook's cell
        return (), frozenset()


@lru_cache(maxsize=64)
def _side_effects(source: bytes) -> tuple[tuple[str, ...], frozenset[str]]:
    found = list(filter(_has_effect, _top_level(ast.parse(source))))
    names = {node.id for each in found for node in ast.walk(each) if isinstance(node, ast.Name)}
    return tuple(map(ast.dump, found)), frozenset(names)


def _top_level(parent: ast.AST) -> Iterator[ast.AST]:
    for node in ast.iter_child_nodes(parent):
        is_for_scripts = isinstance(node, ast.If) and "'__main__'" in ast.dump(node.test)
        if not (is_for_scripts or isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.expr)):
            yield node
            yield from _top_level(node)


def _has_effect(node: ast.AST) -> bool:
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Call) and getattr(node.value.func, "id", "") != "print"
    targets = node.targets if isinstance(node, ast.Assign) else [node.target] if isinstance(node, ast.AugAssign) else []
    return any(isinstance(target, ast.Attribute | ast.Subscript) for target in targets)
