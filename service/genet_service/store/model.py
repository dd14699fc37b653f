"""What the store holds, as its callers see it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from genet_core.errors import GenetError
from genet_core.query import Event

Marks = Mapping[int, int]
"""For each bucket, the sequence number of the last event covered. A missing bucket has none."""

HISTORY_CAP = 10_000  # events that a live history keeps
COMPANIONS = 5  # A new item's first events are stored with this many items that came before each.

ATTRIBUTE = "attribute:"
FRIEND = "friend:"


class StoreUnavailable(GenetError):
    """The store is down, too slow or full. A write may or may not have applied."""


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


class PostedItem(NamedTuple):
    """Changes to lay over what training knew of an item. A None attribute is removed."""

    attributes: dict[str, Any]
    hidden: bool | None

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> Self:
        return cls(_under(ATTRIBUTE, fields), fields.get("hidden"))

    def to_fields(self) -> dict[str, Any]:
        hidden = {} if self.hidden is None else {"hidden": self.hidden}
        return {"posted": True} | hidden | _prefixed(ATTRIBUTE, self.attributes)


@dataclass(slots=True)
class Profile:
    """Changes to lay over what training knew of a user. A False friend is a friendship ended."""

    attributes: dict[str, Any] = field(default_factory=dict)
    friends: dict[str, bool] = field(default_factory=dict)

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> Self:
        return cls(_under(ATTRIBUTE, fields), _under(FRIEND, fields)) if fields else cls()

    def to_fields(self) -> dict[str, Any]:
        return _prefixed(ATTRIBUTE, self.attributes) | _prefixed(FRIEND, self.friends)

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
    item: PostedItem


class ItemMet(NamedTuple):
    """A new item's first events so far: for each, by its name, the items that came just before."""

    seq: int
    item_id: str
    companions: Mapping[str, Sequence[str]]


class UserErased(NamedTuple):
    seq: int
    user_id: str


class ChangePage(NamedTuple):
    """Changes that every worker follows, oldest first, through `position`. There may be `more`."""

    changes: Sequence[ItemPosted | ItemMet | UserErased]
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


class Receipt(NamedTuple):
    """An event was stored. If its item is watched, `before` has those just before it, by seq."""

    seq: int
    before: Mapping[int, str]


class FirstEvent(NamedTuple):
    """One of a new item's first events, with the items that its person had just before."""

    item_id: str
    seq: int
    companions: Sequence[str]


def _under(prefix: str, fields: Mapping[str, Any]) -> dict[str, Any]:
    names = sorted(name for name in fields if name.startswith(prefix))
    return {name.removeprefix(prefix): fields[name] for name in names}


def _prefixed(prefix: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {prefix + name: value for name, value in values.items()}
