"""A change to an entity, as a spider's `notable` is given it."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Change:
    """A change to one entity. Its values have their fields' types, so a `Decimal` or a `date` compares as one."""

    kind: Literal["new", "changed", "gone"]
    type: str
    fields: tuple[str, ...]
    """The names of the fields whose values have changed."""
    before: dict[str, Any]
    """Every field's earlier value. Those of an entity that was never seen before are all None."""
    after: dict[str, Any]
    """Every field's present value, or a gone entity's last."""

    def fell(self, field: str) -> bool:
        """Whether a field had a value, and now has a lower one."""
        before, after = self.before.get(field), self.after.get(field)
        return self.kind != "gone" and before is not None and after is not None and after < before

    def rose(self, field: str) -> bool:
        """Whether a field had a value, and now has a higher one."""
        before, after = self.before.get(field), self.after.get(field)
        return self.kind != "gone" and before is not None and after is not None and after > before
