"""How the claims of the pages that list an entity make its fields.

An entity's row holds one claim for each such page, and its fields are worked out from those alone. So neither the
order of arrival nor the entity's past plays a part. The exceptions are a correction and the values in `kept`.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from dataclasses import replace as with_fields
from typing import Any

from msgspec.structs import replace

from trotline.engine.model.entities import Claim, Columns, Correction, Earlier, EntityRow, Flag, is_kept

GONE, FLAGS = "_gone", "_flags"
_UNDONE = "undone"  # in place of a correction's source, so that no page brings it back
REMAINS = ""
"""The step of the claim in which an entity of a kept type has what pages that no longer list it said. It ranks last."""
CLAIMS_OF_A_STEP = 4
"""How many claims of one step a row holds. Beyond that it is crowded, and adds only claims that decide something."""

_Slot = tuple[str, str, bool]
"""A step, a field, and whether it is about the field's flag."""


@dataclass(frozen=True)
class Change:
    """When an entity is being changed, and by which rules."""

    now: int
    data_version: int
    volatile: Collection[str] = ()
    """The fields that make no history."""
    step_ranks: Mapping[str, int] = field(default_factory=dict)
    removes: bool = False
    """Whether a value that no page gives any more is dropped. Only a run of the whole site can tell."""
    keeps: bool = False
    """Whether the entity stays when no page lists it."""

    def of(self, columns: Columns) -> "Change":
        """Return this change with the rules of one type."""
        volatile = [name for name, column in columns.items() if column.volatile]
        return with_fields(self, volatile=volatile, keeps=is_kept(columns))


def merge(row: EntityRow | None, claims: Sequence[Claim], change: Change) -> EntityRow:
    """Return the entity with each of `claims` in place of what the same page said before. This can be repeated."""
    if row is None:
        ranked, crowded = _ranked(claims, change)
        return EntityRow(ranked, change.now, change.data_version, change.now, change.data_version, crowded=crowded)
    pages = {claim.job for claim in claims}
    others = [claim for claim in living(row) if claim.job not in pages or claim.step == REMAINS]
    ranked, crowded = _ranked([*others, *claims], change)
    pending = [claim for claim in row.pending if claim.job not in pages]
    return _revised(
        row, replace(row, claims=ranked, crowded=row.crowded or crowded, gone=None, pending=pending), change
    )


def withdraw(row: EntityRow, withdrawn: Collection[str], unchecked: Collection[str], change: Change) -> EntityRow:
    """Return the entity without the claims of the `withdrawn` pages, and with the `unchecked` pages' ranked lower.

    If no claim is left, the entity is gone, and keeps them all as its last.
    """
    if row.gone:
        return row
    left = [replace(claim, unchecked=claim.job in unchecked) for claim in row.claims if claim.job not in withdrawn]
    if change.keeps and withdrawn:
        left = _with_remains(row.claims, left)
    elif change.removes and not change.keeps:
        left = [claim for claim in left if claim.step != REMAINS]
    if not left:
        return _revised(row, replace(row, gone=change.now), change)
    ranked, crowded = _ranked(left, change)
    return _revised(row, replace(row, claims=ranked, crowded=row.crowded or crowded), change)


def amend_gone(row: EntityRow | None, claims: Sequence[Claim], change: Change) -> EntityRow | None:
    """Take in what a reparse finds on pages that the site no longer has. Nothing that a page lists is touched."""
    if change.keeps and not (row and row.gone):
        return _amended_remains(row, claims, change)
    if row is None:
        return replace(merge(None, claims, change), gone=change.now)
    if not row.gone:
        return None
    known = {claim.job: claim for claim in row.claims}
    is_new = row.first_data_version == change.data_version
    ranked, _ = _ranked(
        [*(known | {each.job: each for each in claims if is_new or each.job in known}).values()], change
    )
    return _revised(row, replace(row, claims=ranked), change)


def vouch(row: EntityRow, page: Claim, change: Change) -> EntityRow:
    """Keep an entity alive and whole for a page that lists it, when what that page said is not on record."""
    said = {} if row.gone else _said(row.claims)
    own = next((claim for claim in living(row) if claim.job == page.job), page)
    missing = {name: value for name, value in _values_at_start(row, change).items() if name not in said}
    return merge(row, [replace(own, values=missing | own.values)], change)


def correct(row: EntityRow, name: str, value: Any, change: Change) -> EntityRow:
    correction = Correction(value, *_source_of(row, name))
    return _revised(row, replace(row, corrections=row.corrections | {name: correction}), change)


def uncorrect(row: EntityRow, name: str, change: Change) -> EntityRow:
    """Return the entity with a field's correction undone.

    The correction stays on record for this data version, or its value would pass for one that a page had given.
    """
    undone = Correction(None, None, _UNDONE, lapsed=change.data_version)
    return _revised(row, replace(row, corrections=row.corrections | {name: undone}), change)


def living(row: EntityRow) -> list[Claim]:
    """Return the entity's claims, or none if it is gone."""
    return [] if row.gone else row.claims


def corrections_of(row: EntityRow) -> dict[str, Any]:
    """Return the values that an operator has set, and that still hold."""
    return {name: each.value for name, each in row.corrections.items() if not each.lapsed}


def values_of(row: EntityRow) -> dict[str, Any]:
    """Return each field's highest-ranking good value, or its correction."""
    values = row.kept | _said(row.claims)
    if not row.corrections:
        return values
    return {name: value for name, value in (values | corrections_of(row)).items() if value is not None}


def flags_of(row: EntityRow) -> dict[str, tuple[Flag, Claim]]:
    """Return the flags that no good value outranks and nobody has corrected, each with the claim that it is from."""
    flags = _flagged(row.claims)
    if flags and row.corrections:
        return {name: each for name, each in flags.items() if name not in corrections_of(row)}
    return flags


def tracked_values(row: EntityRow, volatile: Collection[str] = ()) -> dict[str, Any]:
    """Return what history follows: the values, the flags as they are exported, and when the entity went."""
    state = {name: value for name, value in values_of(row).items() if name not in volatile}
    flags = {
        name: {"raw": flag.raw, "cause": flag.cause, "url": claim.url}
        for name, (flag, claim) in flags_of(row).items()
        if name not in volatile
    }
    return state | {name: value for name, value in ((FLAGS, flags), (GONE, row.gone)) if value}


def is_disputed(row: EntityRow, volatile: Collection[str]) -> bool:
    """Whether two pages of one step give different values for a field."""
    seen: dict[tuple[str, str], Any] = {}
    return len(row.claims) > 1 and any(
        seen.setdefault((claim.step, name), value) != value
        for claim in row.claims
        for name, value in claim.values.items()
        if name not in volatile
    )


def is_unsettled(row: EntityRow) -> bool:
    """Whether a living entity has a value or a claim that only a run of the whole site can confirm or remove."""
    if row.gone:
        return False
    is_kept = bool(row.kept and row.kept.keys() - _flagged(row.claims).keys())
    return is_kept or bool(row.pending) or any(claim.unchecked for claim in row.claims)


def adds_nothing(old: EntityRow, claims: Sequence[Claim], new: EntityRow, volatile: Collection[str]) -> bool:
    """Whether merging further pages' claims into a crowded entity only replaces claims that decide nothing."""
    return (
        old.crowded
        and {claim.job for claim in claims}.isdisjoint(claim.job for claim in old.claims)
        and replace(new, claims=old.claims) == old
        and new.claims[0] == old.claims[0]
        and _deciding(new.claims) == _deciding(old.claims)
        and not is_disputed(new, volatile)
    )


def is_weakened(old: EntityRow, new: EntityRow) -> bool:
    """Whether a claim that decided something has given way, so that one which the row lacks may now decide it."""
    after = _deciding(living(new))
    return any(
        slot not in after or _standing(after[slot]) < _standing(claim) for slot, claim in _deciding(living(old)).items()
    )


def needs_rebuild(old: EntityRow, new: EntityRow) -> bool:
    """Whether a merge may have left a row without a claim that decides something, or will once it is confirmed."""
    if not new.crowded:
        return False
    in_row = {claim.job for claim in new.claims}
    is_pushed_out = any(claim.unchecked and claim.job not in in_row for claim in living(old))
    return is_pushed_out or (old.crowded and is_weakened(old, new))


def _with_remains(before: Sequence[Claim], left: Sequence[Claim]) -> list[Claim]:
    """Return the claims that are left, and one with what only the others said.

    A step that still has a claim speaks for itself, as when an item has slid onto a listing's next page.
    """
    listed = [claim for claim in left if claim.step != REMAINS]
    steps, said = {claim.step for claim in listed}, _said(listed)
    past = [claim for claim in before if claim.step not in steps]
    values = {name: value for name, value in _said(past).items() if name not in said}
    flags = {name: flag for name, (flag, _) in _flagged(past).items() if name not in said}
    if not (values or flags):
        return listed
    return [*listed, Claim(REMAINS, past[0].run, past[0].job, past[0].url, values, flags)]


def _amended_remains(row: EntityRow | None, claims: Sequence[Claim], change: Change) -> EntityRow | None:
    if row is None:
        return merge(None, _with_remains(_ranked(claims, change)[0], []), change)
    *listed, last = row.claims
    own = [claim for claim in claims if claim.job == last.job and last.step == REMAINS]
    if not own:
        return None
    return _revised(row, replace(row, claims=_with_remains([replace(own[0], step=REMAINS), last], listed)), change)


def _ranked(claims: Sequence[Claim], change: Change) -> tuple[list[Claim], bool]:
    """Return the claims that a row is to hold, highest first, and whether any was left out."""
    if len(claims) == 1:
        return list(claims), False
    # Steps that the spider no longer has keep the order that they had.
    steps = sorted(dict.fromkeys(claim.step for claim in claims), key=REMAINS.__eq__)
    ranked = sorted(
        claims,
        key=lambda claim: (change.step_ranks.get(claim.step, -1 - steps.index(claim.step)), *_standing(claim)),
        reverse=True,
    )
    counts = Counter(claim.step for claim in ranked)
    if max(counts.values()) <= CLAIMS_OF_A_STEP:
        return ranked, False
    needed = {claim.job for claim in _deciding(ranked).values()}
    places = Counter[str]()
    kept = []
    for claim in ranked:
        places[claim.step] += 1
        if places[claim.step] <= CLAIMS_OF_A_STEP or claim.job in needed:
            kept.append(claim)
    return kept, len(kept) < len(ranked)


def _standing(claim: Claim) -> tuple[bool, str]:
    return not claim.unchecked, claim.job


def _deciding(ranked: Sequence[Claim]) -> dict[_Slot, Claim]:
    best: dict[_Slot, Claim] = {}
    for claim in reversed(ranked):
        best |= {(claim.step, name, False): claim for name in claim.values}
        best |= {(claim.step, name, True): claim for name in claim.flags}
    return best


def _said(ranked: Sequence[Claim]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for claim in reversed(ranked):
        values |= claim.values
    return values


def _flagged(ranked: Sequence[Claim]) -> dict[str, tuple[Flag, Claim]]:
    flags: dict[str, tuple[Flag, Claim]] = {}
    for claim in reversed(ranked):
        for name in flags.keys() & claim.values.keys():
            del flags[name]
        flags |= {name: (flag, claim) for name, flag in claim.flags.items()}
    return flags


def _revised(old: EntityRow, new: EntityRow, change: Change) -> EntityRow:
    """Return `new` with its kept values, corrections and history brought up to date.

    Each is worked out from how the data version found the entity, so the states that it passes through leave no trace.
    """
    new = replace(new, corrections=_checked(new, change))
    if old.first_data_version == change.data_version:
        return new
    said, flagged = _said(new.claims), _flagged(new.claims)
    new.kept = {
        name: value
        for name, value in _values_at_start(old, change).items()
        if name not in said and (name in flagged or new.gone or not change.removes)
    }
    before, after = tracked_values(old, change.volatile), tracked_values(new, change.volatile)
    if before == after:
        return new
    start = before | _undone(old, change)
    new.earlier = [entry for entry in old.earlier if entry.data_version != change.data_version] + [
        Earlier(name, start.get(name), change.now, change.data_version)
        for name in {**start, **after}
        if start.get(name) != after.get(name)
    ]
    last = next((entry for entry in reversed(new.earlier) if entry.name != FLAGS), None)
    if last:
        new.changed, new.data_version = last.until, last.data_version
    elif not old.older:
        new.changed, new.data_version = old.first_seen, old.first_data_version
    return new


def _undone(row: EntityRow, change: Change) -> dict[str, Any]:
    """Return the earlier values of what the data version has changed so far."""
    return {entry.name: entry.value for entry in row.earlier if entry.data_version == change.data_version}


def _values_at_start(row: EntityRow, change: Change) -> dict[str, Any]:
    """Return the values that pages had given the entity when the data version began, without any correction."""
    undone = {name: value for name, value in _undone(row, change).items() if name not in row.corrections}
    values = row.kept | _said(row.claims) | undone
    return {name: value for name, value in values.items() if value is not None and name not in (GONE, FLAGS)}


def _checked(row: EntityRow, change: Change) -> dict[str, Correction]:
    """Return the corrections, each set to lapsed if the pages now say something else about its field."""
    checked = {}
    for name, correction in row.corrections.items():
        if correction.lapsed not in (0, change.data_version):
            continue
        raw, source = _source_of(row, name)
        # The same page read by a mended step gives another value, though the raw one has not changed.
        if correction.source != _UNDONE and (raw == correction.raw or source == correction.source):
            checked[name] = Correction(correction.value, raw, source)
        elif source or change.removes:
            checked[name] = replace(correction, lapsed=change.data_version)
        else:
            checked[name] = correction
    return checked


def _source_of(row: EntityRow, name: str) -> tuple[Any, str]:
    """Return what the best page says about a field, and which version of which page that is."""
    for claim in row.claims:
        if name in claim.flags or name in claim.values:
            raw = claim.flags[name].raw if name in claim.flags else claim.values[name]
            return raw, f"{claim.job}/{claim.run}"
    return None, ""
