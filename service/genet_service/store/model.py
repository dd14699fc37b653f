"""What the store holds, as its callers see it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from genet_core.errors import GenetError
from genet_core.inputs.attributes import Kind
from genet_core.inputs.hyperedges import Side
from genet_core.query import Event

Marks = Mapping[int, int]
"""For each bucket, the sequence number of the last event covered. A missing bucket has none."""

BUCKETS = 64
SHARED = BUCKETS  # the extra bucket that every worker follows: items and erasures
MICROSECONDS = 1e6  # Sequence numbers are also times of arrival, in these units.
HISTORY_CAP = 10_000  # events that a live history keeps
IMPRESSIONS_CAP = 1_000  # that are kept of one person
MAX_ATTRIBUTE_NAMES = 2_000  # that can be posted for items, and as many for users
COMPANIONS = 5  # An event is counted with this many items that its person had before it.

ATTRIBUTE = "attribute:"
FRIEND = "friend:"


class StoreUnavailable(GenetError):
    """The store is down, too slow or full. A write may or may not have applied."""


class StoreLost(StoreUnavailable):
    """The store answers, but it is empty, older than it was, or another's."""

    def __init__(self) -> None:
        super().__init__("the live state is empty, older than it was, or another's")


class StoreFormatError(GenetError):
    """The store was written by a newer GENET."""

    def __init__(self, found: int, known: int) -> None:
        super().__init__(
            f"the live state has format {found}, but this GENET reads format {known}: upgrade GENET"
        )


class Arrival(NamedTuple):
    """An event to record: in the user's history if it names a user, or else in the session's."""

    user_id: str | None
    session_id: str | None
    item_id: str
    timestamp: float | None = None
    event_type: str | None = None
    rating: float | None = None
    event_id: str | None = None
    joined_from: int | None = None
    quantity: float | None = None
    value: float | None = None
    recommendation_id: str | None = None
    impression: bool = False  # An impression is kept apart from the history.


class LoggedEvent(NamedTuple):
    """An event kept for training. `(bucket, seq)` identifies it, and `seq` orders a history.

    `joined_from` marks an event that moved from an anonymous session to its user. It is the `seq`
    that the event had under that `session_id`: an archive that holds the original must drop it.
    """

    bucket: int
    seq: int
    user_id: str | None
    session_id: str | None
    item_id: str
    timestamp: float | None
    event_type: str | None
    rating: float | None
    joined_from: int | None
    event_id: str | None = None
    quantity: float | None = None
    value: float | None = None
    recommendation_id: str | None = None


class Flag(NamedTuple):
    """Whether an item is hidden, as of a sequence number. Of two flags, the greater holds."""

    seq: int
    hidden: bool

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> Self | None:
        return cls(fields.get("flagged", 0), fields["hidden"]) if "hidden" in fields else None


@dataclass(slots=True)
class Removals:
    """What must never come back. A user is erased through a sequence number of their bucket."""

    flags: dict[str, Flag] = field(default_factory=dict)
    erased: dict[str, int] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.flags or self.erased)

    def add(self, other: Self) -> Self:
        """Take on whatever is newer in the other, which another thread may be changing."""
        for item_id, flag in other.flags.copy().items():
            self.flags[item_id] = max(flag, self.flags.get(item_id, flag))
        for user_id, through in other.erased.copy().items():
            self.erased[user_id] = max(through, self.erased.get(user_id, 0))
        return self


class PostedItem(NamedTuple):
    """Changes to lay over what training knew of an item. A None attribute is removed."""

    attributes: dict[str, Any]
    hidden: bool | None = None


@dataclass(slots=True)
class Profile:
    """Changes to lay over what training knew of a user. A False friend is a friendship ended."""

    attributes: dict[str, Any] = field(default_factory=dict)
    friends: dict[str, bool] = field(default_factory=dict)

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> Self:
        return cls(under(ATTRIBUTE, fields), under(FRIEND, fields)) if fields else cls()

    def to_fields(self) -> dict[str, Any]:
        return prefixed(ATTRIBUTE, self.attributes) | prefixed(FRIEND, self.friends)

    def circle(self, trained: list[str]) -> list[str]:
        """The user's friends, given those that the model knows."""
        ties = dict.fromkeys(trained, True) | self.friends
        return sorted(friend for friend, holds in ties.items() if holds)


class Lookup(NamedTuple):
    """Whose state to read: up to `limit` events of the session, and of the user past `learnt`."""

    user_id: str | None
    session_id: str | None = None
    learnt: int = 0
    limit: int = HISTORY_CAP


class PersonState(NamedTuple):
    """`events` are the user's and then the session's, of which there are `session_length`."""

    events: Sequence[Event]
    session_length: int
    profile: Profile | None
    gru_state: bytes | None


class ItemPosted(NamedTuple):
    seq: int
    item_id: str
    attributes: dict[str, Any]
    flag: Flag | None


class ItemMet(NamedTuple):
    """A new item's first events so far: for each, by its name, the items that came just before."""

    seq: int
    item_id: str
    companions: Mapping[str, Sequence[str]]


class UserErased(NamedTuple):
    seq: int
    user_id: str
    through: int


class KindsSettled(NamedTuple):
    """The kind of every attribute that was posted so far for items, or for users."""

    seq: int
    side: Side
    kinds: dict[str, Kind]


Change = ItemPosted | ItemMet | UserErased | KindsSettled


class ChangePage(NamedTuple):
    """Changes that every worker follows, oldest first, through `position`. There may be `more`."""

    changes: Sequence[Change]
    position: int
    more: bool


class Reads(NamedTuple):
    """All that a batch of lists needs: its people, and the changes past a position."""

    people: Sequence[Lookup]
    position: int


class Snapshot(NamedTuple):
    """The answer to `Reads`, with a state for each lookup; None where that named nobody."""

    people: Sequence[PersonState | None]
    page: ChangePage


Earlier = tuple[int, str, str | None, float | None, float | None]
"""The `seq`, `item_id`, `event_type`, `rating` and `quantity` of an event in a history."""


class Receipt(NamedTuple):
    """An event was stored. `before` has those just before it in its live history."""

    seq: int
    before: Sequence[Earlier]


class FirstEvent(NamedTuple):
    """One of a new item's first events, with the items that its person had just before.

    That of an item which is not `known` yet expires, unless the item is posted.
    """

    item_id: str
    seq: int
    companions: Sequence[str]
    known: bool = True


def under(prefix: str, fields: Mapping[str, Any]) -> dict[str, Any]:
    names = sorted(name for name in fields if name.startswith(prefix))
    return {name.removeprefix(prefix): fields[name] for name in names}


def prefixed(prefix: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {prefix + name: value for name, value in values.items()}
