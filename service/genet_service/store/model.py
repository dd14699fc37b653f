"""What the store holds, as its callers see it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from genet_core.errors import GenetError

Marks = Mapping[int, int]
"""For each bucket, the sequence number of the last event covered. A missing bucket has none."""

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


def _under(prefix: str, fields: Mapping[str, Any]) -> dict[str, Any]:
    names = sorted(name for name in fields if name.startswith(prefix))
    return {name.removeprefix(prefix): fields[name] for name in names}


def _prefixed(prefix: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {prefix + name: value for name, value in values.items()}
