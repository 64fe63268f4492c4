"""What the spiders import. It is read from their source, since an import inside a step runs only in Lambda."""

import ast
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from trotline.loading.loader import unreadable
from trotline_cdk.errors import DeployError
from trotline_cdk.target import Target

# By the version that dropped them from the standard library: this machine may still have them.
REMOVED = {
    "3.12": "asynchat asyncore distutils imp smtpd",
    "3.13": "aifc audioop cgi cgitb chunk crypt imghdr lib2to3 mailcap nis nntplib pipes sndhdr telnetlib uu xdrlib",
}
NEVER_SO = ("TYPE_CHECKING", "__name__ == '__main__'")


class Import(NamedTuple):
    module: str
    file: Path
    line: int

    @property
    def package(self) -> str:
        return self.module.partition(".")[0]


def imports_of(files: Sequence[Path]) -> list[Import]:
    found: list[Import] = []
    for file in files:
        try:
            found += _imports_under(ast.parse(file.read_bytes(), str(file)), file)
        except SyntaxError as error:
            raise DeployError(unreadable(file, error)) from None
    return found


def check_imports(imports: Sequence[Import], folders: Sequence[Path], target: Target, requirements: Path) -> None:
    """Refuse an import that is neither in the target's standard library nor in one of `folders`."""
    removed = {name for version, names in REMOVED.items() if version <= target.python for name in names.split()}
    for each in imports:
        is_standard = each.package in sys.stdlib_module_names - removed
        if not is_standard and not any(_holds(folder, each.module) for folder in folders):
            raise DeployError(
                f"{each.file}, line {each.line}: {each.module} would be missing on Lambda's Python {target.python}. "
                f"Add its package to {requirements}; or, if it is your own code, move it into {requirements.parent}"
            )


def _imports_under(node: ast.AST, file: Path) -> Iterator[Import]:
    children = list(ast.iter_child_nodes(node))
    match node:
        case ast.Import(names=names):
            yield from (Import(each.name, file, node.lineno) for each in names)
        case ast.ImportFrom(module=str(module), level=0):
            yield Import(module, file, node.lineno)
        case ast.Call(func=ast.Name("import_module") | ast.Attribute(attr="import_module"), args=[ast.Constant(name)]):
            yield Import(str(name), file, node.lineno)
        case ast.If(test=test) if ast.unparse(test).removeprefix("typing.") in NEVER_SO:
            children = [*node.orelse]
        case ast.Try(handlers=handlers) if any(map(_expects_it_missing, handlers)):
            children = [*handlers, *node.finalbody]
    for child in children:
        yield from _imports_under(child, file)


def _expects_it_missing(handler: ast.ExceptHandler) -> bool:
    caught = ast.unparse(handler.type) if handler.type else ""
    return "ImportError" in caught or "ModuleNotFoundError" in caught


def _holds(folder: Path, module: str) -> bool:
    """Whether a folder provides a module.

    Several distributions can share a folder that has no __init__.py, so in one the next name counts too.
    """
    for name in module.split("."):
        if any(path.suffix in (".py", ".so") for path in folder.glob(f"{name}.*")):
            return True
        folder /= name
        if (folder / "__init__.py").is_file():
            return True
    return folder.is_dir()
