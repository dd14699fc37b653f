"""The bodies of requests and replies. Needs pydantic alone, so that clients can share them."""

from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from genet_core.errors import RequestError
from genet_core.inputs.attributes import Kind
from genet_core.inputs.times import epoch_seconds
from genet_core.query import Event, Near, Query, Repeats, Route, Source
from genet_service.fields import (
    MAX_FRIENDS_A_WRITE,
    MAX_K,
    MAX_ROWS,
    Attributes,
    Filter,
    Id,
    Ids,
    Name,
    Timestamp,
)

Rows = Field(max_length=MAX_ROWS, fail_fast=True)


def _example(**body: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [body]})


def _refuse(field: str, message: str) -> PydanticCustomError:
    return PydanticCustomError("combination", message, {"field": field})


def seconds(timestamp: float | str, field: str) -> float | None:
    try:
        return epoch_seconds(timestamp)
    except ValueError as error:
        raise RequestError(field, str(error)) from None


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    @property
    def writes(self) -> bool:
        """Whether the request changes a history, a profile or the catalogue."""
        return True


class Circle(Body):
    """Keeps the items within `km` of a point."""

    lat: float = Field(ge=-90, le=90)
    lon: float = Field(ge=-180, le=180)
    km: float = Field(gt=0)


class ListOptions(Body):
    k: int = Field(default=10, ge=1, le=MAX_K, description="How many items to return.")
    candidates: Ids | None = Field(default=None, description="Rank only these items.")
    exclude: Ids | None = Field(default=None, description="Never return these items.")
    filter: Filter | None = Field(
        default=None,
        description="Conditions that must all hold: a value, or an object of the operators "
        "`ne`, `in`, `not_in`, `all`, `gt`, `gte`, `lt` and `lte`.",
    )
    near: Circle | None = None
    repeats: Repeats = Field(
        default="auto",
        description="Whether items of the history may return. `auto` follows the training data.",
    )
    diversity: float = Field(default=0, ge=0, le=1, description="Trades accuracy for variety.")
    explain: bool = Field(default=False, description="Adds `reasons` to each item.")
    with_attributes: bool = Field(default=False, description="Adds `attributes` to each item.")
    timestamp: Timestamp | None = Field(
        default=None, description="When the list is for. By default, the newest event's time."
    )
    paginate: bool = Field(default=False, description="Adds `next_cursor` to the reply.")
    cursor: Name | None = Field(default=None, description="The last page's `next_cursor`.")

    @property
    def writes(self) -> bool:
        return False

    def _query(self, route: Route, **subject: Any) -> Query:
        return Query(
            route,
            k=self.k,
            candidates=self.candidates,
            exclude=self.exclude or (),
            filter=self.filter,
            near=Near(self.near.lat, self.near.lon, self.near.km) if self.near else None,
            repeats=self.repeats,
            diversity=self.diversity,
            explain=self.explain,
            with_attributes=self.with_attributes,
            timestamp=None if self.timestamp is None else seconds(self.timestamp, "timestamp"),
            **subject,
        )


class RecommendRequest(ListOptions):
    model_config = _example(user_id="42", k=5, explain=True)

    user_id: Id | None = None
    session_id: Id | None = None
    attributes: Attributes | None = Field(default=None, description="Laid over the stored ones.")
    friends: Ids | None = Field(default=None, description="Used instead of the stored ones.")

    def query(self) -> Query:
        return self._query(
            "recommend", user_id=self.user_id, attributes=self.attributes, friends=self.friends
        )


class NextRequest(ListOptions):
    model_config = _example(session_id="visit-1", item_id="1001", k=5)

    user_id: Id | None = None
    session_id: Id | None = None
    item_id: Id | None = Field(default=None, description="Recorded before the list is made.")
    event_id: Id | None = Field(default=None, description="Makes `item_id` safe to resend.")
    items: Ids | None = Field(default=None, description="A whole sequence; nothing is stored.")

    @model_validator(mode="after")
    def _has_one_subject(self) -> Self:
        stateful = self.user_id is not None or self.session_id is not None
        if self.items is None and not stateful:
            raise _refuse("user_id", "send user_id, session_id or items")
        if self.items is not None and (stateful or self.item_id is not None):
            raise _refuse("items", "is stateless: leave out user_id, session_id and item_id")
        return self

    @property
    def writes(self) -> bool:
        return self.item_id is not None or None not in (self.user_id, self.session_id)

    def query(self) -> Query:
        """It leaves out `item_id`, which reaches the engine through the history."""
        events = [Event(item_id) for item_id in self.items] if self.items else ()
        return self._query("next", user_id=self.user_id, events=events)


class SimilarRequest(ListOptions):
    model_config = _example(item_id="1001", k=5, with_attributes=True)

    item_id: Id

    def query(self) -> Query:
        return self._query("similar", events=[Event(self.item_id)])


class TrendingRequest(ListOptions):
    model_config = _example(k=5, explain=True)

    def query(self) -> Query:
        return self._query("trending")


class EventRow(Body):
    user_id: Id | None = None
    session_id: Id | None = None
    item_id: Id
    timestamp: Timestamp | None = Field(default=None, description="By default, time of arrival.")
    event_type: Name | None = Field(default=None, description="Such as view, purchase or refund.")
    rating: float | None = Field(default=None, ge=-1e6, le=1e6)
    quantity: float | None = Field(
        default=None, ge=-1e9, le=1e9, description="Units or plays. A negative one is a return."
    )
    value: float | None = Field(default=None, ge=-1e12, le=1e12, description="Money.")
    event_id: Id | None = Field(default=None, description="Makes the event safe to resend.")
    recommendation_id: Name | None = Field(default=None, description="The list that led to it.")

    @model_validator(mode="after")
    def _has_an_owner(self) -> Self:
        if self.user_id is None and self.session_id is None:
            raise _refuse("user_id", "send user_id, session_id or both")
        return self


class EventsRequest(Body):
    model_config = _example(events=[{"user_id": "42", "item_id": "1001", "event_id": "e-1"}])

    events: Annotated[list[EventRow], Rows]


class ItemRow(Body):
    item_id: Id
    attributes: Attributes | None = Field(default=None, description="null removes an attribute.")
    hidden: bool | None = Field(default=None, description="A hidden item is in no list.")


class ItemsRequest(Body):
    model_config = _example(items=[{"item_id": "1002", "attributes": {"brand": "Acme"}}])

    items: Annotated[list[ItemRow], Rows]


class UserRow(Body):
    user_id: Id
    attributes: Attributes | None = Field(default=None, description="null removes an attribute.")
    friends: Ids | None = Field(default=None, description="All of the user's friends.")


class UsersRequest(Body):
    model_config = _example(users=[{"user_id": "43", "friends": ["42"]}])

    users: Annotated[list[UserRow], Rows]

    @model_validator(mode="after")
    def _has_few_friends(self) -> Self:
        if sum(len(user.friends or ()) for user in self.users) > MAX_FRIENDS_A_WRITE:
            limit = f"{MAX_FRIENDS_A_WRITE:,}"
            raise _refuse("users", f"the limit is {limit} friends a write: send fewer users")
        return self


class ListedItem(BaseModel):
    item_id: str
    score: float
    reasons: list[str] | None = None
    attributes: dict[str, Any] | None = None


class ListReply(BaseModel):
    items: list[ListedItem]
    source: Source = Field(description="What the list rests on.")
    degraded: bool = Field(description="True if the live state could not be reached.")
    model_version: str
    recommendation_id: str = Field(description="Send it with the events that this list leads to.")
    next_cursor: str | None = Field(default=None, description="null on the last page.")


class WriteReply(BaseModel):
    accepted: int = Field(description="Rows that were stored.")
    duplicates: int = Field(default=0, description="Events whose event_id was seen before.")
    unknown_types: list[str] = Field(
        default=[], description="Event types without a weight, whose events count for nothing yet."
    )


class HistoryEvent(BaseModel):
    item_id: str
    timestamp: float | None
    event_type: str | None
    rating: float | None
    quantity: float | None
    live: bool = Field(description="True until a model has learnt it.")


class Impression(BaseModel):
    item_id: str
    timestamp: float | None


class UserReply(BaseModel):
    user_id: str
    trained: bool = Field(description="Whether the served model has learnt this user.")
    attributes: dict[str, Any]
    friends: list[str]
    events: int = Field(description="The length of the whole history.")
    history: list[HistoryEvent] = Field(description="Its last events, oldest first.")
    impressions: list[Impression] = Field(description="The last items shown, oldest first.")


class ItemReply(BaseModel):
    item_id: str
    attributes: dict[str, Any]
    hidden: bool
    new: bool = Field(description="True if the served model has learnt no event of it.")
    events: int


class ModelReply(BaseModel):
    version: str
    created: datetime
    settings: dict[str, Any]
    summary: dict[str, int]
    validation: dict[str, Any]
    repeats: bool = Field(description='Whether `"repeats": "auto"` allows repeats.')
    item_kinds: dict[str, Kind]
    user_kinds: dict[str, Kind]
    sample_users: list[str]
    sample_items: list[str]
    evaluation: dict[str, Any] | None = Field(description="What `genet evaluate` last wrote.")


class FieldError(BaseModel):
    field: str
    message: str


class ProblemReply(BaseModel):
    """An RFC 9457 problem document."""

    type: str
    title: str
    status: int
    detail: str
    request_id: str
    errors: list[FieldError] = []
