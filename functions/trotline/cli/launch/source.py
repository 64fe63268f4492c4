"""The project to deploy: the working tree, or a git ref checked out beside it."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from trotline.authoring.errors import TrotlineError


class Source(NamedTuple):
    folder: Path
    build: str
    """The name that the launch report gives this source."""


class GitFailed(TrotlineError):
    pass


@contextmanager
def checked_out(ref: str | None, scratch: Path) -> Iterator[Source]:
    """Yield the project at a git ref, or the working tree if there is no ref.

    The working tree, its index and its branch stay as they are.
    """
    here = Path.cwd()
    if ref is None:
        if not (here / "cdk.json").is_file():
            raise TrotlineError("there is no cdk.json here; go to your project, or make one with `trotline init`")
        yield Source(here, _working_tree(here))
        return
    try:
        prefix = _git(here, "rev-parse", "--show-prefix")
    except GitFailed as error:
        raise TrotlineError(f"--ref needs a git repository: {error}") from None
    try:
        commit = _git(here, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    except GitFailed:
        raise TrotlineError(f"there is no branch, tag or commit {ref} here; `git fetch --tags` may bring it") from None
    aside = scratch / "checkout"
    _git(here, "worktree", "add", "--detach", str(aside), commit)
    try:
        if not (aside / prefix / "cdk.json").is_file():
            raise TrotlineError(f"{ref} has no {prefix}cdk.json; commit the project, and deploy that commit")
        if (aside / ".gitmodules").is_file():
            _git(aside, "submodule", "update", "--init", "--recursive")
        name = _name_of(aside)
        yield Source(aside / prefix, name if commit.startswith(ref) or ref in name.split() else f"{name} ({ref})")
    finally:
        _git(here, "worktree", "remove", "--force", str(aside))


def _working_tree(folder: Path) -> str:
    try:
        name = _name_of(folder)
        return f"{name} with uncommitted changes" if _git(folder, "status", "--porcelain", ".") else name
    except GitFailed:
        return "files that are in no commit"


def _name_of(folder: Path) -> str:
    tags = _git(folder, "tag", "--points-at", "HEAD").split()
    return " ".join([_git(folder, "rev-parse", "--short", "HEAD"), *tags[-1:]])


def _git(folder: Path, *words: str) -> str:
    if not shutil.which("git"):
        raise GitFailed("git is not installed")
    done = subprocess.run(["git", *words], cwd=folder, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if done.returncode != 0:
        raise GitFailed(f"git {words[0]} failed: {done.stderr.strip()}")
    return done.stdout.strip()
