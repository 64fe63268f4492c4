"""The secrets that a spider uses, found without running its steps."""

import dis
from collections.abc import Iterator, Mapping
from itertools import pairwise
from types import CodeType, FunctionType

from trotline.authoring.secrets import NAME, names_in
from trotline.authoring.spider import Spider

_NOT_FOR_REQUESTS = ("deliver", "alerts")


def secret_names(spider: Spider, *, only_requests: bool = True) -> set[str]:
    """Return the secrets in a spider's attributes, in the globals that its code names, and in its calls of `secret`.

    A name that a step works out as it runs is not found. With `only_requests`, those of destinations are left out.
    """
    own = [vars(base) for base in reversed(type(spider).__mro__) if base not in (Spider, object)]
    attributes = {name: value for each in (*own, vars(spider)) for name, value in each.items()}
    attributes.pop("sites", None)  # the secrets of the other rows
    values = [value for name, value in attributes.items() if not (only_requests and name in _NOT_FOR_REQUESTS)]
    names, seen = set[str](), set[int]()
    while values:
        if isinstance(value := values.pop(), str):
            names |= names_in(value)
        elif id(value) not in seen:
            seen.add(id(value))
            if isinstance(value, Mapping | list | tuple | set):
                values += value.values() if isinstance(value, Mapping) else value
            elif isinstance(value := getattr(value, "fget", value), FunctionType) and not _is_ours(value):
                for code in _with_inner(value.__code__):
                    names.update(_called_with(code))
                    values += [value.__globals__[name] for name in code.co_names if name in value.__globals__]
    return names


def _is_ours(function: FunctionType) -> bool:
    return (function.__module__ or "").startswith("trotline.")


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _with_inner(each)


def _called_with(code: CodeType) -> Iterator[str]:
    if "secret" in code.co_names:
        steps = (step for step in dis.get_instructions(code) if step.opname not in ("PUSH_NULL", "EXTENDED_ARG"))
        for function, argument in pairwise(steps):
            is_call = function.argval == "secret" and function.opname in ("LOAD_GLOBAL", "LOAD_ATTR", "LOAD_METHOD")
            if is_call and argument.opname == "LOAD_CONST" and NAME.fullmatch(str(argument.argval)):
                yield argument.argval
