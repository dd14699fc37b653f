"""What the engine is asked, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Route = Literal["recommend", "next", "similar", "trending"]
Repeats = Literal["auto", "never", "allow"]
Source = Literal["history", "profile", "item", "popular"]


class Event(NamedTuple):
    """One interaction. `timestamp` is in epoch seconds."""

    item_id: str
    timestamp: float | None = None
    event_type: str | None = None
    rating: float | None = None
    quantity: float | None = None

    @property
    def feedback(self) -> tuple[str | None, float | None, float | None]:
        """What its weight depends on."""
        return self.event_type, self.rating, self.quantity


class Near(NamedTuple):
    """A circle on the globe."""

    lat: float
    lon: float
    km: float


@dataclass(slots=True)
class Query:
    """One list to make.

    `events` are those that the model has not learnt, oldest first; they follow the user's trained
    history. On the `similar` route the only event names the item. `attributes` are laid over the
    user's trained ones, and `friends`, when given, replace the trained ones. `gru_state` comes
    from an earlier `Listing`. It is only a cache, ignored unless it matches the model and events.
    `timestamp` is when the list is for; by default, the time of the newest event that is known.
    """

    route: Route = "recommend"
    user_id: str | None = None
    events: Sequence[Event] = ()
    attributes: Mapping[str, Any] | None = None
    friends: Sequence[str] | None = None
    gru_state: bytes | None = None
    k: int = 10
    candidates: Sequence[str] | None = None
    exclude: Sequence[str] = ()
    filter: Mapping[str, Any] | None = None
    near: Near | None = None
    repeats: Repeats = "auto"
    diversity: float = 0.0
    explain: bool = False
    with_attributes: bool = False
    timestamp: float | None = None


@dataclass(slots=True)
class Listing:
    """min(k, eligible) distinct items, best first. `gru_state` is set if it is worth keeping."""

    item_ids: list[str]
    scores: list[float]
    source: Source
    reasons: list[list[str]] | None = None
    attributes: list[dict[str, Any]] | None = None
    gru_state: bytes | None = None
