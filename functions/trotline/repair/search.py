"""Mends broken selectors one by one, in the order in which the steps use them, and then proves each edit."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from trotline.authoring.errors import SpiderError
from trotline.engine.model.stats import Finding
from trotline.repair import proof
from trotline.repair.candidates import Candidate, candidates, teachers
from trotline.repair.lessons import Lesson, forms_of, lesson_for, values_read
from trotline.repair.likeness import as_text
from trotline.repair.proof import Subject, Tally, Traces
from trotline.repair.rewriting import Rewrite, Rewriter
from trotline.repair.samples import Sample
from trotline.repair.sources import Edit, overlap
from trotline.repair.tracing import Program, Site, Trace

_MOST_TRIED = 6


@dataclass(eq=False)
class Mend:
    """The edits for one selector."""

    lesson: Lesson
    edits: tuple[Edit, ...]
    taught: set[Sample]
    subject: Subject | None = None
    """What the edits are proved by."""
    tally: Tally = field(default_factory=Tally)


class _Trial(NamedTuple):
    mend: Mend
    traces: Traces
    counts: dict[Subject, Tally]
    score: tuple[float, int]


class Search:
    def __init__(
        self, program: Program, samples: Sequence[Sample], findings: Sequence[Finding], check: Callable[[], None]
    ) -> None:
        self._program, self._check = program, check
        self.suspected = {Subject("values", each.type or "", each.field or "") for each in findings}
        with program.loaded() as copy:
            self._olds = {it: self._checked(copy.run(it.job, it.old, it.secrets)) for it in samples if it.old}
        self._samples = [each for each in samples if each.role != "hidden"]
        self._hidden = [each for each in samples if each.role == "hidden"]
        self._old_values = values_read(self._olds)
        self.mends: list[Mend] = []
        self.left: list[tuple[Lesson, str]] = []
        """The selectors that are left alone, each with the reason."""
        self.traces = self._run([], self._samples)
        for sample, trace in self.traces.items():
            # Where the loss has been published, only the old page says what was right, and only to the same code.
            old = self._olds.get(sample)
            if old and not (sample.is_held or old.error) and sample.known.entities in ({}, trace.gives.entities):
                sample.known = old.gives if old.gives.size >= sample.known.size else sample.known
        self.before = self.counts = proof.tallies(self.traces)
        self._sites = {call.site for traces in (self._olds, self.traces) for it in traces.values() for call in it.calls}
        self._tried: set[Site] = set()
        self._hints: dict[Site, str] = {}
        self._looked_at: dict[Site, object] = {}

    @property
    def edits(self) -> list[Edit]:
        return _edits(self.mends)

    @property
    def has_mended_links(self) -> bool:
        links = (subject for subject in self.before if subject.what == "links")
        return any(self.counts.get(subject, Tally()).right > self.before[subject].right for subject in links)

    def go(self) -> None:
        while lesson := self._next_lesson():
            if best := self._best(lesson):
                self.mends.append(best.mend)
                self._tried |= _sites_at(lesson.site, best.traces) - _sites_at(lesson.site, self.traces) - self._sites
                self.traces, self.counts = best.traces, best.counts
            elif lesson.is_sure and lesson.is_common and self._is_to_blame(lesson):
                self.left.append(
                    (lesson, self._hints.get(lesson.site, "nothing was found that gives its known values"))
                )
        while self._drop_one():
            pass
        if not any(it.misses for it in self.counts.values()) and not any(it.error for it in self.traces.values()):
            self.left = []  # nothing depends on those

    def reads_hidden_pages(self) -> bool:
        """Whether the edited spider still reads the old versions of the pages that the run did not come to."""
        before, after = (proof.tallies(self._run(edits, self._hidden)) for edits in ([], self.edits))
        return proof.score(after) >= proof.score(before)

    def _is_to_blame(self, lesson: Lesson) -> bool:
        """Whether a selector is known to have given what is lost, and was not merely tried for it."""
        return lesson.is_traced or any(subject.field == lesson.name != "" for subject in self.counts)

    def _next_lesson(self) -> Lesson | None:
        # A selector in a row is first called once its rows have been mended.
        for site, count in Counter(call.site for trace in self.traces.values() for call in trace.calls).items():
            self._check()
            state = count, len(self.counts)
            if site in self._tried or self._looked_at.get(site) == state:
                continue
            self._sites.add(site)
            self._looked_at[site], rewriter = state, self._rewriter(site)
            if lesson := lesson_for(site, rewriter.name(), rewriter.is_tested, self._olds, self.traces, self.counts):
                self._tried.add(site)
                return lesson
        return None

    def _rewriter(self, site: Site) -> Rewriter:
        is_shared = any(each[:2] == site[:2] and each != site for each in self._sites)
        return Rewriter(self._program.sources, site, is_shared=is_shared)

    def _best(self, lesson: Lesson) -> _Trial | None:
        """Try the likeliest rules, and return the one with which the spider gives most."""
        best, rewriter = None, self._rewriter(lesson.site)
        for examples in forms_of(lesson):
            self._check()
            found = candidates(lesson, examples)
            ranked = _ranked(rewriter, lesson, found, len({it.sample for it in examples}))
            if found and not ranked and lesson.kind == "value":
                self._hints[lesson.site] = f"try {found[0].rule.code('')}, which could not be written in its place"
            for candidate in ranked[:_MOST_TRIED]:
                for trial in self._trials(lesson, rewriter, candidate, teachers(examples)):
                    best = trial if best is None or trial.score > best.score else best
                if best and self._is_perfect(best):
                    return best
        return best

    def _trials(
        self, lesson: Lesson, rewriter: Rewriter, candidate: Candidate, taught: set[Sample]
    ) -> Iterator[_Trial]:
        """Yield the ways to write a rule that do no harm."""
        site, touched = lesson.site, self._touched(lesson.site)
        before = {sample: proof.score(proof.tallies({sample: self.traces[sample]})) for sample in touched}
        is_still_used = any(call.site == site and call.value for it in touched for call in self.traces[it].calls)
        for keeps_old in (True,) if self._program.serves_others(site.path) else (False, True)[: 1 + is_still_used]:
            for rewrite in rewriter.rewrites(candidate, lesson, keeps_old=keeps_old):
                mend = Mend(lesson, rewrite.edits, taught)
                edits = _edits([*self.mends, mend])
                try:
                    ran = None if overlap(edits) else self._run(edits, touched)
                except SpiderError:  # the edit has broken the file
                    ran = None
                if ran is None or _sites_at(site, ran) == _sites_at(site, {it: self.traces[it] for it in touched}):
                    continue
                traces = {**self.traces, **ran}
                counts = proof.tallies(traces)
                # Finding the rows may well lead on to a selector that raises.
                is_harmless = _right(counts) >= _right(self.counts) or lesson.kind == "rows" or _raises(ran, lesson)
                steady = [each for each in touched if each.role == "steady"]
                if is_harmless and all(proof.score(proof.tallies({it: ran[it]})) >= before[it] for it in steady):
                    read = (values_read(traces) & self._old_values).total()
                    yield _Trial(mend, traces, counts, (proof.score(counts), read))

    def _touched(self, site: Site) -> list[Sample]:
        """Return the pages on which a site is called, or another with its selector, which may be the same constant."""
        shared = {each.selector for each in _sites_at(site, self.traces)} - {""}
        return [
            sample
            for sample, trace in self.traces.items()
            if any(call.site[:2] == site[:2] or call.site.selector in shared for call in trace.calls)
        ]

    def _is_perfect(self, trial: _Trial) -> bool:
        """Whether no other rule could do better, so that none need be tried."""
        gained = [it for subject, it in trial.counts.items() if it.right > self.counts.get(subject, Tally()).right]
        # New rows take the place of those that have gone.
        is_whole = all(not (it.wrong or it.near or it.extra > len(it.misses)) and it.is_proof for it in gained)
        return bool(gained) and is_whole and not _has_lost(trial.counts, self.counts)

    def _drop_one(self) -> bool:
        """Take back the last edit that the spider's results do not bear out. Return False if there is none."""
        self.traces = self._run(self.edits, self._samples)
        self.counts = proof.tallies(self.traces)
        for mend in reversed(self.mends):
            without = self._run(_edits([it for it in self.mends if it is not mend]), self._touched(mend.lesson.site))
            if (doubt := self._doubt(mend, without)) is not None:
                self.mends.remove(mend)
                self.left += [(mend.lesson, doubt)] * bool(doubt and self._is_to_blame(mend.lesson))
                return True
        return False

    def _doubt(self, mend: Mend, traces_without: Traces) -> str | None:
        """Say why an edit is not proved, or return None if it is. An empty reason is not worth telling."""
        # Pages that never broke would pass for evidence.
        lesson, pages = mend.lesson, [each for each in traces_without if each.role == "changed"]
        counts, without = (proof.tallies({it: each[it] for it in pages}) for each in (self.traces, traces_without))
        gained = [it for it, tally in counts.items() if _worth(tally) > _worth(without.get(it, Tally()))]
        if not gained:
            error = next((it.error for it in self.traces.values() if it.error and _sites_in(it, lesson.site)), "")
            reason = f"no replacement can be proved while the step fails: {error}" if error else _NO_GAIN
            return reason if lesson.is_sure and lesson.is_common else ""
        mend.subject = max(gained, key=lambda subject: _bearing(subject, counts[subject], lesson))
        mend.tally = counts[mend.subject]
        if _has_lost(counts, without):
            return "each replacement that was found spoils another value"
        # A key is right in each entity that is found by it, however few those are.
        rows = Subject("rows", mend.subject.name)
        subject = rows if rows in gained and not counts[rows].is_proof else mend.subject
        if not (tally := counts[subject]).is_proof or _makes_up(subject, tally):
            extra = f", and {tally.extra:,} that were not known" * bool(tally.extra)
            reason = f"the best replacement gives only {tally.right:,} of {tally.known:,} known {subject.what}{extra}"
            return reason if lesson.is_sure else ""
        was = without.get(subject, Tally())
        if subject.what == "rows" and was.extra * 2 > was.known and all(it.name != rows.name for it in self.suspected):
            return ""  # the listing has moved on, and its old rows are now shown elsewhere
        is_failing = subject.what == "values" and sum(miss.now is None for miss in was.misses) * 2 >= len(was.misses)
        if not (lesson.is_sure or is_failing or subject in self.suspected):
            return "it gives other values than before, but those may really have changed" * bool(subject.field)
        return None

    def _run(self, edits: Sequence[Edit], samples: Sequence[Sample]) -> Traces:
        with self._program.loaded(edits) as copy:
            return {it: self._checked(copy.run(it.job, it.new, it.secrets)) for it in samples}

    def _checked(self, trace: Trace) -> Trace:
        self._check()
        return trace


_NO_GAIN = "no replacement brings back a known value"


def _ranked(rewriter: Rewriter, lesson: Lesson, found: list[Candidate], pages: int) -> list[Candidate]:
    """Return the rules that can be written, best first. The more pages prove one, the more a small edit counts."""
    ways: dict[Candidate, Rewrite] = {}
    for each in sorted(found, key=lambda it: it.rule.cost):
        if each not in ways and (way := next(rewriter.rewrites(each, lesson, keeps_old=False), None)):
            ways[each] = way
    return sorted(ways, key=lambda it: it.rule.cost - ways[it].is_literal * 4 * (pages > 2))


def _edits(mends: Sequence[Mend]) -> list[Edit]:
    return list(dict.fromkeys(edit for mend in mends for edit in mend.edits))


def _sites_in(trace: Trace, site: Site) -> set[Site]:
    return {call.site for call in trace.calls if call.site[:2] == site[:2]}


def _sites_at(site: Site, traces: Traces) -> set[Site]:
    """Return what is read at a site's place in the source."""
    return {each for trace in traces.values() for each in _sites_in(trace, site)}


def _raises(traces: Traces, lesson: Lesson) -> bool:
    return (lesson.site.method == "first" or lesson.kind == "mark") and any(trace.error for trace in traces.values())


def _right(counts: dict[Subject, Tally]) -> int:
    return sum(tally.right for tally in counts.values())


def _worth(tally: Tally) -> tuple[int, int]:
    return tally.right, tally.same


def _has_lost(counts: dict[Subject, Tally], before: dict[Subject, Tally]) -> bool:
    """Whether clearly fewer values of some subject are right. A wrong selector may give a few by chance."""
    return any(counts.get(subject, Tally()).right < tally.right * 0.9 for subject, tally in before.items())


def _makes_up(subject: Subject, tally: Tally) -> bool:
    """Whether too much is given where nothing was known. A site adds rows and links sooner than values."""
    gone = len(tally.misses) - tally.wrong
    return tally.extra > (tally.known // 4 if subject.what == "values" else tally.known + gone + 2)


def _bearing(subject: Subject, tally: Tally, lesson: Lesson) -> tuple[object, ...]:
    """Return a key that is highest for the subject which a selector reads. Mending one that raised brings back all."""
    is_named = subject.field == lesson.name != ""
    if lesson.kind == "rows":
        return subject.what == "rows", tally.is_proof, tally.right
    if lesson.kind == "mark" or lesson.site.method == "first":
        return is_named, subject.what == "rows", tally.is_proof, tally.right
    read = " ".join(as_text(each.value)[:200] for form in lesson.forms for each in form[:200])
    share = sum(value in read for value in tally.distinct) / max(len(tally.distinct), 1)
    return is_named, subject.what != "rows", share > 0.5, len(tally.distinct), tally.is_proof
