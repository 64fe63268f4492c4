"""How the claims of many pages make one entity, whatever order they arrive in."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from trotline.engine.rows import Claim, Earlier, EntityRow, Flag


def merge(
    row: EntityRow | None, claims: Sequence[Claim], step_ranks: Mapping[str, int], now: float, revision: int
) -> EntityRow:
    """The entity with `claims` taken in. Merging the same claims again changes nothing."""
    # The sort is stable, so a page's new claim comes before its old one of the same rank.
    ranked = sorted(
        [*claims, *(row.claims if row else [])],
        key=lambda claim: (step_ranks.get(claim.step, -1), claim.step, claim.run, claim.job),
        reverse=True,
    )
    kept = _still_counting(ranked)
    if row is None:
        return EntityRow(kept, int(now), revision, int(now), revision)
    merged = replace(row, claims=kept)
    before, after = values_of(row), values_of(merged)
    if before != after:
        merged.changed, merged.revision = int(now), revision
        if row.first_revision != revision:
            merged.earlier = _history(row.earlier, before, after, now, revision)
    return merged


def values_of(row: EntityRow) -> dict[str, Any]:
    """Each field's highest-ranking good value."""
    values: dict[str, Any] = {}
    for claim in reversed(row.claims):
        values |= claim.values
    return values


def flags_of(row: EntityRow) -> dict[str, tuple[Flag, Claim]]:
    """The flags that no good value outranks, each with the claim that it is from."""
    flags: dict[str, tuple[Flag, Claim]] = {}
    for claim in reversed(row.claims):
        for name in flags.keys() & claim.values.keys():
            del flags[name]
        flags |= {name: (flag, claim) for name, flag in claim.flags.items()}
    return flags


def _still_counting(ranked: Sequence[Claim]) -> list[Claim]:
    """For each step and field: the best good value, and the flag or emptiness above it if there is one.

    A flag or an empty value never removes a good one, so a broken selector destroys nothing.
    """
    kept = []
    valued: set[tuple[str, str]] = set()
    spoken: set[tuple[str, str]] = set()
    for claim in ranked:
        step = claim.step
        values = {name: value for name, value in claim.values.items() if (step, name) not in valued}
        flags = {name: flag for name, flag in claim.flags.items() if (step, name) not in spoken}
        empty = [name for name in claim.empty if (step, name) not in spoken]
        valued.update((step, name) for name in values)
        spoken.update((step, name) for name in (*values, *flags, *empty))
        if values or flags or empty:
            kept.append(replace(claim, values=values, flags=flags, empty=empty))
    return kept


def _history(
    earlier: Sequence[Earlier], before: Mapping[str, Any], after: Mapping[str, Any], now: float, revision: int
) -> list[Earlier]:
    """One entry for each field that a revision changed, however many of its pages touched the field on the way."""
    past = [entry for entry in earlier if entry.revision != revision]
    at_start = dict(before) | {entry.name: entry.value for entry in earlier if entry.revision == revision}
    changed = [name for name in {**at_start, **after} if at_start.get(name) != after.get(name)]
    return past + [Earlier(name, at_start.get(name), int(now), revision) for name in changed]
