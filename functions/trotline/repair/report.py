"""What a search has found, for people and programs."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from trotline.engine.util.digest import digest
from trotline.engine.util.text import counted
from trotline.repair.lessons import Lesson
from trotline.repair.proof import Miss, Subject, Tally
from trotline.repair.search import Mend, Search
from trotline.repair.sources import Source

_MISSES_SHOWN = 3


class Change(NamedTuple):
    """A selector that is replaced."""

    file: str
    line: int
    subject: str
    was: str
    now: str
    right: int
    known: int
    pages: int
    unseen_pages: int
    """How many of the `pages` the replacement was not learned from."""
    evidence: list[str]


class Left(NamedTuple):
    """A selector that seems broken and is left alone, or values that no selector was found to be to blame for."""

    file: str | None
    line: int | None
    what: str
    reason: str


@dataclass
class Repair:
    spider: str
    run: int
    changes: list[Change] = field(default_factory=list)
    left: list[Left] = field(default_factory=list)
    diff: list[str] = field(default_factory=list)
    files: dict[Path, tuple[bytes, bytes]] = field(default_factory=dict)
    """What each edited file held, and what it is to hold."""
    pages: int = 0
    """The number of changed pages that were read."""
    hidden: int = 0
    """The number of pages that the run did not come to, if links were mended."""
    can_reparse: bool = True
    """False if the archive has hidden pages in a design that the mended spider no longer reads."""
    examples: list[str] = field(default_factory=list)
    """The ids of pages that show the repair, one for each step."""

    @property
    def id(self) -> str:
        """A digest of the edits, by which one that was shown is told from one that was found since."""
        return digest([(str(path), old.hex(), new.hex()) for path, (old, new) in self.files.items()], 12)

    @property
    def headline(self) -> str:
        """One sentence for an alert or a summary."""
        subjects = ", ".join(dict.fromkeys(change.subject for change in self.changes))
        rest = f" It leaves {len(self.left):,} unmended." * bool(self.left)
        return f"A repair has been found for {counted(len(self.changes), 'selector')} ({subjects}).{rest}"

    def record(self) -> dict[str, Any]:
        return {
            "spider": self.spider,
            "run": self.run,
            "id": self.id if self.changes else None,
            "diff": "".join(f"{line}\n" for line in self.diff),
            "changes": [each._asdict() for each in self.changes],
            "left": [each._asdict() for each in self.left],
            "pages": self.pages,
            "hidden": self.hidden,
            "can_reparse": self.can_reparse,
        }


def fill(repair: Repair, search: Search, sources: dict[Path, Source]) -> None:
    """Put what a search has found into a repair."""
    for path in dict.fromkeys(edit.path for edit in search.edits):
        repair.files[path] = sources[path].content, sources[path].edited(search.edits)
        repair.diff += sources[path].diff(search.edits, _shown(path))
    repair.changes = sorted(_change(mend, sources) for mend in search.mends)
    repair.left = sorted(_left(lesson, reason, sources) for lesson, reason in search.left)
    named = {lesson.name for lesson, _ in search.left}
    for subject, tally in search.counts.items():
        lacking = sum(miss.now is None or subject in search.suspected for miss in tally.misses)
        is_named = subject.field in named if subject.what == "values" else bool(search.left)
        if (tally.wrong or subject.field) and lacking * 2 > tally.known and not is_named:
            reason = f"only {tally.right:,} of {tally.known:,} known are given, and no selector was found at fault"
            error = next((it.error for sample, it in search.traces.items() if it.error and sample in tally.pages), "")
            repair.left.append(Left(None, None, str(subject), reason + f". The step fails: {error}" * bool(error)))
    shown = (it for mend in search.mends for it in mend.tally.pages)
    good = [it for it in shown if not search.traces[it].error]
    good.sort(key=lambda it: (search.traces[it].gives.size, it.id))
    repair.examples = list({each.job.step: each.id for each in good}.values())


def _shown(path: Path) -> str:
    return Path(os.path.relpath(path)).as_posix() if path.is_relative_to(Path.cwd().resolve()) else str(path)


def _left(lesson: Lesson, reason: str, sources: dict[Path, Source]) -> Left:
    source, site = sources[lesson.site.path], lesson.site
    code = " ".join(source.segment(source.reads[site.end]).split())
    code += f" with {site.selector!r}" * (site.selector not in code)
    return Left(_shown(site.path), source.line_at(site.end - 1), f"{lesson.name}: " * bool(lesson.name) + code, reason)


def _change(mend: Mend, sources: dict[Path, Source]) -> Change:
    assert mend.subject is not None
    edit, tally = mend.edits[0], mend.tally
    source, pages = sources[edit.path], len(tally.pages)
    unseen = len(tally.pages - mend.taught)
    place = _shown(edit.path), source.line_at(edit.start), str(mend.subject)
    evidence = list(_evidence(mend.subject, tally, unseen))
    was = source.text[edit.start : edit.end]
    return Change(*place, was, edit.text, tally.right, tally.known, pages, unseen, evidence)


def _evidence(subject: Subject, tally: Tally, unseen: int) -> Iterator[str]:
    where = f"on {len(tally.pages):,} pages, {unseen:,} of which it did not learn from"
    yield f"{tally.right:,} of {tally.known:,} known {subject.what}, {where if len(tally.pages) > 1 else 'on 1 page'}"
    if len(tally.pages) == 1:
        yield "The evidence is a single page, so it could not be checked on another"
    elif len(tally.distinct) == 1 and subject.what == "values":
        yield "All known values are the same, so another element with that value would have passed too"
    if tally.near:
        yield f"{tally.near:,} of them {'differs' if tally.near == 1 else 'differ'} in spelling, or in a few words"
    if tally.extra:
        yield f"It also gives {tally.extra:,} that {'is' if tally.extra == 1 else 'are'} new"
    for miss in sorted(tally.misses, key=lambda each: each.has_changed)[:_MISSES_SHOWN]:
        yield _miss_text(miss)
    if len(tally.misses) > _MISSES_SHOWN:
        yield f"and {len(tally.misses) - _MISSES_SHOWN:,} more"


def _miss_text(miss: Miss) -> str:
    if miss.now is None:
        return f"{_short(miss.was)} is {'no longer on' if miss.has_changed else 'not found on'} {miss.url}"
    return f"{_short(miss.was)} is now {_short(miss.now)} on {miss.url}"


def _short(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 70 else f"{text[:67]}..."
