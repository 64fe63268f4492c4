"""Which entities have been forgotten, and which belong to a person who has."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from trotline.engine.model.entities import Claim, Columns
from trotline.engine.model.keys import key_of
from trotline.engine.model.upkeep import Forgotten
from trotline.engine.storage.outputs import Claims

_COPY = "public_"  # the type in which a forum's spider stores what a guest is shown of another type


class Exclusions:
    """The entities that are kept out, and the rules by which others join them.

    A type's first field that refers to a person's type says whose each entity is. A type with no such field goes
    with what its first reference names, as an attachment goes with its post.
    """

    def __init__(self, types: Mapping[str, Columns], records: Iterable[Forgotten]) -> None:
        self.types = dict(types)
        self._erased = set[tuple[str, str]]()
        self._people = defaultdict[str, set[str]](set)
        self._theirs = set[tuple[str, str, str]]()
        """The people's entities, as (the person's type, type, key)."""
        for record in records:
            own = [(kind, key) for kind, keys in record.entities.items() for key in keys]
            self._erased.update((self.family(kind), key) for kind, key in [(record.type, record.key), *own])
            if record.person:
                self._people[self.family(record.type)].add(record.key)
                self.add((self.family(record.type), self.family(kind), key) for kind, key in own)

    @property
    def has_people(self) -> bool:
        return bool(self._people)

    def family(self, kind: str) -> str:
        """Return the type that this one is a public copy of, or else itself."""
        original = kind.removeprefix(_COPY)
        is_copy = original in self.types and set(self.types[original]) == set(self.types.get(kind, ()))
        return original if is_copy else kind

    def add(self, theirs: Iterable[tuple[str, str, str]]) -> None:
        for each in theirs:
            self._theirs.add(each)
            self._erased.add(each[1:])

    def has(self, kind: str, key: str) -> bool:
        return (self.family(kind), key) in self._erased

    def take_if_theirs(self, kind: str, key: str, values: Mapping[str, Any]) -> tuple[str, str, str] | None:
        """Exclude an entity that belongs to a forgotten person. If it is new, return it as `add` takes it."""
        owner = next((each for each in self._people if self._is_theirs(each, kind, values)), None)
        if owner is None or self.has(kind, key):
            return None
        self.add([found := (owner, self.family(kind), key)])
        return found

    def take_from(self, pages: Iterable[Claims]) -> list[tuple[str, str, str]]:
        """Exclude the entities on these pages that belong to a forgotten person, and return the new ones."""
        claims = [(kind, key, each.values) for page in pages for kind in page for key, each in page[kind].items()]
        found = []
        while self._people and (more := list(filter(None, (self.take_if_theirs(*claim) for claim in claims)))):
            found += more
        return found

    def strike(self, claims: Claims) -> tuple[dict[tuple[str, str], Claim], bool]:
        """Take what is excluded out of a page's claims. Return the claims that went, and whether anything changed."""
        struck, is_mended = {}, False
        for kind, by_key in claims.items():
            for key, claim in list(by_key.items()):
                if self.has(kind, key):
                    struck[kind, key] = by_key.pop(key)
                else:
                    is_mended |= self.mend(kind, claim)
        return struck, is_mended or bool(struck)

    def mend(self, kind: str, claim: Claim) -> bool:
        """Take the forgotten people out of a claim about somebody else's entity, and return whether it had any."""
        values = self.without_people(kind, claim.values)
        if values == claim.values:
            return False
        claim.flags = {name: flag for name, flag in claim.flags.items() if name in values or name not in claim.values}
        claim.values = values
        return True

    def without_people(self, kind: str, values: dict[str, Any]) -> dict[str, Any]:
        """Return the values without references to forgotten people. With `editor_id` go `editor` and `editor_name`."""
        for name, target in self._references(kind) if self._people else ():
            value = values.get(name)
            if isinstance(value, list):
                values = values | {name: [each for each in value if not self._is_person(target, each)]}
            elif self._is_person(target, value):
                values = {each: values[each] for each in values if each not in self.fields_about(kind, name)}
        return values

    def fields_about(self, kind: str, reference: str) -> list[str]:
        stem = reference.removesuffix("_id")
        names = (name for name, column in self.types[kind].items() if not column.key)
        return [name for name in names if name == stem or name.startswith(f"{stem}_")]

    def _is_theirs(self, person: str, kind: str, values: Mapping[str, Any]) -> bool:
        references = list(self._references(kind))
        if own := [name for name, target in references if target == person]:
            # One person's entity may name another, such as who invited them.
            deciding = [name for name in own if self.types[kind][name].key] + own[: self.family(kind) != person]
            return any(self._is_person(person, values.get(name)) for name in deciding)
        return self.family(kind) != person and any(
            (person, target, key) in self._theirs for name, target in references[:1] for key in _keys(values.get(name))
        )

    def _is_person(self, kind: str, value: object) -> bool:
        return kind in self._people and not self._people[kind].isdisjoint(_keys(value))

    def _references(self, kind: str) -> Iterator[tuple[str, str]]:
        columns = self.types.get(kind, {}).items()
        return ((name, self.family(column.refers_to)) for name, column in columns if column.refers_to)


def _keys(value: object) -> list[str]:
    """Return the keys that a reference may stand for. It may be text where the key is a number, or the reverse."""
    if value is None or isinstance(value, list | dict):
        return []
    text = str(value)
    return [key_of([text]), *([key_of([int(text)])] if text.removeprefix("-").isdecimal() and len(text) < 99 else [])]
