"""Runs a private copy of a spider, with or without edits, and notes what each of its selectors gives.

Nothing is patched and no file is written, so this is safe beside a crawl in the same process.
"""

import ast
import builtins
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from secrets import token_hex
from types import ModuleType
from typing import Any, NamedTuple

from trotline.authoring.element import Element
from trotline.authoring.errors import SpiderError
from trotline.authoring.json_paths import Json
from trotline.authoring.page import Page
from trotline.authoring.spider import Spider
from trotline.engine.core.loaded_spider import LoadedSpider, configure
from trotline.engine.model.jobs import Job
from trotline.engine.pipeline.extract import extract
from trotline.engine.util.text import error_text
from trotline.learning import Scope
from trotline.loading import helpers, loader, site_tables
from trotline.repair.samples import Gives
from trotline.repair.sources import Edit, Source, is_read

_MOST_CALLS = 5000
ITEM, TRUTH = "__getitem__", "__bool__"
_FIRST = ("selector", "name", "path", "expression")
"""The names that the methods have for their first parameter."""


class Site(NamedTuple):
    """A place in the original source that reads from a page, with what it was asked to read."""

    path: Path
    end: int
    method: str
    selector: str
    attr: str
    without: str


@dataclass(eq=False)
class Call:
    site: Site
    scope: Scope
    value: Any = None
    """What the call gave, or None if it raised."""
    parent: "Call | None" = None
    """The call that gave the scope."""
    page_name: str = ""
    """For JSON that stands for a whole page, the caller's variable that holds the page."""

    @property
    def scopes(self) -> list[Scope]:
        """The elements or the JSON that the call gave."""
        found = self.value if isinstance(self.value, list) else [self.value]
        return [each for each in found if isinstance(each, Element | Json)]


@dataclass
class Trace:
    """What a step did with a page."""

    page: Page
    calls: list[Call] = field(default_factory=list)
    gives: Gives = field(default_factory=Gives)
    error: str = ""


class Program:
    """The source of a spider's file and of its helpers."""

    def __init__(self, spider: Spider, options: Mapping[str, Any]) -> None:
        if (path := loader.file_of(spider)) is None:
            raise SpiderError(f"{spider.name} has no file of its own, and so no selector to repair")
        self.path, self._spider, self._options = path, spider, options
        self.sources = {path: Source(path, path.read_bytes())}

    def serves_others(self, path: Path) -> bool:
        """Whether other spiders use a file too. Their sites need not have changed."""
        kind = type(self._spider)
        classes = [it for it in vars(sys.modules[kind.__module__]).values() if isinstance(it, type)]
        siblings = [it for it in classes if issubclass(it, Spider) and it.__module__ == kind.__module__]
        imported = re.compile(rf"(?m)^\s*(?:from|import)\b.*\b{re.escape(path.stem)}\b".encode())
        others = (each for each in loader.spider_files(self.path.parent) if each not in (self.path, path))
        return (
            site_tables.has_table(kind)
            or any(each not in kind.__mro__ for each in siblings)
            or any(imported.search(helpers.content_of(each) or b"") for each in others)
        )

    @contextmanager
    def loaded(self, edits: Sequence[Edit] = ()) -> Iterator["Copy"]:
        """Give a copy of the spider whose source has these edits."""
        copy = Copy(self, edits)
        try:
            with helpers.lock:
                helpers.allow_from(self.path.parent)
                try:
                    spider = getattr(copy.module(self.path), type(self._spider).__name__)()
                    vars(spider).update(vars(self._spider) | vars(spider))  # its name, or its row of a table of sites
                    copy.start(configure(spider, self._options))
                except Exception as error:
                    raise SpiderError(f"{self.path} cannot be run again to trace it: {error_text(error)}") from None
            yield copy
        finally:
            for module in copy.modules.values():
                sys.modules.pop(module.__name__, None)


class Copy:
    """A spider in modules of its own, in which each expression that may read from a page passes through here."""

    def __init__(self, program: Program, edits: Sequence[Edit]) -> None:
        self._program, self._edits = program, edits
        self.modules: dict[Path, ModuleType] = {}
        self._calls: list[Call] = []
        self._givers: dict[int, Call] = {}

    def start(self, spider: Spider) -> None:
        self._loaded = LoadedSpider(spider)

    @property
    def starts(self) -> list[Job]:
        return self._loaded.starts

    def run(self, job: Job, page: Page, secrets: Sequence[str]) -> Trace:
        trace = Trace(page)
        self._calls, self._givers = trace.calls, {}
        try:
            self._loaded.spider.check(page)
            done = extract(self._loaded, job, page, 0, secrets)
            trace.gives = Gives.of(done.claims or {}, done.jobs)
            trace.error = (done.cause or "") if done.outcome == "unparsed" else ""
        except Exception as error:
            trace.error = error_text(error)
        return trace

    def module(self, path: Path) -> ModuleType:
        if path not in self.modules:
            sources = self._program.sources
            original = sources[path] = sources.get(path) or Source(path, path.read_bytes())
            edited = Source(path, original.edited(self._edits))
            ends = {node: original.original_end(end, self._edits) for end, node in edited.reads.items()}
            tree = ast.fix_missing_locations(_Instrument(ends).visit(edited.tree))
            module = self.modules[path] = ModuleType(f"trotline_copy_{token_hex(8)}")
            hooks = {"__import__": self._import, "__trotline_read__": lambda *them: self._reader(path, *them)}
            vars(module).update(__file__=str(path), __builtins__=vars(builtins) | hooks)
            sys.modules[module.__name__] = module  # where annotations are looked up
            exec(compile(tree, str(path), "exec", dont_inherit=True), vars(module))
        return self.modules[path]

    def _import(self, name: str, *more: Any, **named: Any) -> ModuleType:
        """Import as usual, but give a copy of a helper."""
        found = __import__(name, *more, **named)
        if found in helpers.modules() and found.__file__ and not hasattr(found, "__path__"):
            return self.module(Path(found.__file__))
        return found

    def _reader(self, path: Path, end: int, scope: Any, method: str) -> Callable[..., Any]:
        """Return an object's method, which notes its calls if the object is a page or a part of one."""
        plain: dict[str, Callable[..., Any]] = {ITEM: lambda key: scope[key], TRUTH: lambda: bool(scope)}
        bound = plain[method] if method in plain else getattr(scope, method)
        if not isinstance(scope, Json if method == TRUTH else Element | Json) or len(self._calls) >= _MOST_CALLS:
            return bound

        def read(*arguments: Any, **named: Any) -> Any:
            first = arguments[0] if arguments else next((named[it] for it in _FIRST if it in named), None)
            names_attr = method in ("attr", "attrs", ITEM)
            selector, attr = (named.get("of"), first) if names_attr else (first, named.get("attr"))
            site = Site(path, end, method, str(selector or ""), str(attr or ""), str(named.get("without") or ""))
            call = Call(site, scope, parent=self._givers.get(id(scope)))
            if isinstance(scope, Json) and call.parent is None:
                variables = sys._getframe(1).f_locals.items()
                call.page_name = next((name for name, it in variables if isinstance(it, Page)), "")
            self._calls.append(call)
            value = bound(*arguments, **named)
            call.value = list(value) if isinstance(value, list) else value  # which the step may change
            self._givers |= dict.fromkeys(map(id, call.scopes), call)
            return value

        return read


class _Instrument(ast.NodeTransformer):
    """Turns `row.text(...)` into `__trotline_read__(END, row, "text")(...)`, and so `link["href"]` and `if data`."""

    def __init__(self, ends: Mapping[ast.AST, int]) -> None:
        self._ends = ends
        self._annotations: set[ast.AST | None] = set()

    def visit(self, node: ast.AST) -> Any:
        if node in self._annotations:  # which may be evaluated later, without the hook
            return node
        self._annotations |= {getattr(node, "annotation", None), getattr(node, "returns", None)}
        end, is_truth = self._ends.get(node), not is_read(node)
        self.generic_visit(node)
        match node:
            case ast.expr() if end is not None and is_truth:
                return ast.copy_location(ast.Call(_hook(end, node, TRUTH), [], []), node)
            case ast.Call(func=ast.Attribute(value=scope, attr=method)) if end is not None:
                return ast.copy_location(ast.Call(_hook(end, scope, method), node.args, node.keywords), node)
            case ast.Subscript(value=scope, slice=key) if end is not None:
                return ast.copy_location(ast.Call(_hook(end, scope, ITEM), [key], []), node)
        return node


def _hook(end: int, scope: ast.expr, method: str) -> ast.Call:
    return ast.Call(ast.Name("__trotline_read__", ast.Load()), [ast.Constant(end), scope, ast.Constant(method)], [])
