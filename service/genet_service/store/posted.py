"""All that was sent to the service but events."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from genet_core.inputs.attributes import Kind, kinds_of
from genet_core.inputs.hyperedges import Side
from genet_service.store.model import (
    MAX_ATTRIBUTE_NAMES,
    Change,
    ItemMet,
    ItemPosted,
    KindsSettled,
    Profile,
    Removals,
    UserErased,
)


@dataclass
class Posted:
    """`items` has each item's attributes, and `first_events` the companions of an `ItemMet`."""

    items: dict[str, dict[str, Any]] = field(default_factory=dict)
    users: dict[str, Profile] = field(default_factory=dict)
    kinds: dict[Side, dict[str, Kind]] = field(default_factory=lambda: {"item": {}, "user": {}})
    first_events: dict[str, dict[str, Sequence[str]]] = field(default_factory=dict)
    removals: Removals = field(default_factory=Removals)

    def apply(self, change: Change) -> None:
        match change:
            case ItemPosted():
                self.items[change.item_id] = change.attributes
                if change.flag:
                    self.removals.flags[change.item_id] = change.flag
            case ItemMet():
                self.first_events[change.item_id] = dict(change.companions)
            case UserErased():
                self.removals.erased[change.user_id] = change.through
            case KindsSettled():
                self.kinds[change.side] = change.kinds

    def followed_by(self, later: Self) -> Posted:
        """Both together, with the later value of each fact, less those that were erased since."""
        known = self.removals.erased
        gone = {id_ for id_, seq in later.removals.erased.items() if seq > known.get(id_, -1)}
        users = {
            id_: Profile(user.attributes, {f: v for f, v in user.friends.items() if f not in gone})
            for id_, user in self.users.items()
            if id_ not in gone
        }
        for id_, user in later.users.items():
            before = users.get(id_, Profile())
            users[id_] = Profile(before.attributes | user.attributes, before.friends | user.friends)
        return Posted(
            self.items | {id_: self.items.get(id_, {}) | new for id_, new in later.items.items()},
            users,
            {side: kinds | later.kinds[side] for side, kinds in self.kinds.items()},
            self.first_events | later.first_events,
            Removals().add(self.removals).add(later.removals),
        )

    def attributes(self, side: Side) -> dict[str, dict[str, Any]]:
        if side == "item":
            return self.items
        return {user_id: user.attributes for user_id, user in self.users.items()}

    def settled_kinds(self, side: Side) -> dict[str, Kind]:
        """Attributes that were stored without a kind get one: the commonest, up to the limit."""
        settled, rows = self.kinds[side], self.attributes(side).values()
        found, uses = kinds_of(rows), Counter(name for row in rows for name in row)
        names = sorted(found.keys() - settled.keys(), key=lambda name: (-uses[name], name))
        room = max(MAX_ATTRIBUTE_NAMES - len(settled), 0)
        return settled | {name: found[name] for name in names[:room]}
