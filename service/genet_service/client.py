"""A typed client of the HTTP service. It checks each request against the service's own schemas."""

from collections.abc import Mapping, Sequence
from typing import Any, Self, TypedDict, Unpack
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ValidationError

from genet_core.errors import GenetError, RequestError
from genet_core.query import Repeats
from genet_service import schemas
from genet_service.refusals import refusals
from genet_service.schemas import EventRow, ItemRow, ListReply, UserRow, WriteReply

Row = Mapping[str, Any]


class ServiceError(GenetError):
    """The service refused or failed a request. `status` is None if it could not be reached."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Options(TypedDict, total=False):
    """The fields of `schemas.ListOptions`."""

    k: int
    candidates: list[str] | None
    exclude: list[str] | None
    filter: dict[str, Any] | None
    near: schemas.Circle | dict[str, float] | None
    repeats: Repeats
    diversity: float
    explain: bool
    with_attributes: bool
    timestamp: float | str | None
    paginate: bool
    cursor: str | None


class Client:
    """One method a route. A request that cannot be used raises RequestError, naming its field."""

    def __init__(
        self, url: str = "http://127.0.0.1:8000", key: str | None = None, timeout: float = 10
    ) -> None:
        headers = {"Authorization": f"Bearer {key.strip()}"} if key else {}
        self._http = httpx.Client(base_url=url, headers=headers, timeout=timeout)

    def recommend(
        self,
        user_id: str | None = None,
        *,
        session_id: str | None = None,
        attributes: dict[str, Any] | None = None,
        friends: list[str] | None = None,
        **options: Unpack[Options],
    ) -> ListReply:
        """What a user, a session or a described stranger will want. Writes no history."""
        who = {"user_id": user_id, "session_id": session_id}
        fields = {**who, "attributes": attributes, "friends": friends, **options}
        return self._post("/recommend", schemas.RecommendRequest, fields, ListReply)

    def next(
        self,
        user_id: str | None = None,
        *,
        session_id: str | None = None,
        item_id: str | None = None,
        event_id: str | None = None,
        items: list[str] | None = None,
        **options: Unpack[Options],
    ) -> ListReply:
        """The very next item of a user or a session, once `item_id` is recorded; or of `items`."""
        who = {"user_id": user_id, "session_id": session_id}
        fields = {**who, "item_id": item_id, "event_id": event_id, "items": items, **options}
        return self._post("/sequence/next", schemas.NextRequest, fields, ListReply)

    def similar(self, item_id: str, **options: Unpack[Options]) -> ListReply:
        fields = {"item_id": item_id, **options}
        return self._post("/similar", schemas.SimilarRequest, fields, ListReply)

    def trending(self, **options: Unpack[Options]) -> ListReply:
        """What is rising with everyone."""
        return self._post("/trending", schemas.TrendingRequest, {**options}, ListReply)

    def add_events(self, events: Sequence[EventRow | Row]) -> WriteReply:
        return self._post("/events", schemas.EventsRequest, {"events": [*events]}, WriteReply)

    def put_items(self, items: Sequence[ItemRow | Row]) -> WriteReply:
        """Create items, or change the fields given."""
        return self._post("/items", schemas.ItemsRequest, {"items": [*items]}, WriteReply)

    def put_users(self, users: Sequence[UserRow | Row]) -> WriteReply:
        """Create users, or change the fields given."""
        return self._post("/users", schemas.UsersRequest, {"users": [*users]}, WriteReply)

    def erase_user(self, user_id: str) -> None:
        self._send("DELETE", f"/users/{_segment(user_id)}")

    def user(self, user_id: str, limit: int = 100) -> schemas.UserReply:
        """A user's attributes, friends and last `limit` events."""
        content = self._send("GET", f"/users/{_segment(user_id)}", params={"limit": limit})
        return schemas.UserReply.model_validate_json(content)

    def item(self, item_id: str) -> schemas.ItemReply:
        content = self._send("GET", f"/items/{_segment(item_id)}")
        return schemas.ItemReply.model_validate_json(content)

    def model(self) -> schemas.ModelReply:
        return schemas.ModelReply.model_validate_json(self._send("GET", "/model"))

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _post[Reply: BaseModel](
        self, path: str, schema: type[schemas.Body], fields: Row, reply: type[Reply]
    ) -> Reply:
        try:
            body = schema(**fields).model_dump(exclude_defaults=True)
        except ValidationError as error:
            raise refusals(error)[0] from None
        return reply.model_validate_json(self._send("POST", path, json=body))

    def _send(self, method: str, path: str, **request: Any) -> bytes:
        try:
            response = self._http.request(method, path, **request)
        except httpx.TransportError as error:
            raise ServiceError(f"no answer from {self._http.base_url.host}: {error!r}") from error
        if not response.is_success:
            raise _error(response)
        return response.content


def _segment(id_: str) -> str:
    """Dots are escaped too, or the ids `.` and `..` would be read as folders."""
    return quote(id_, safe="").replace(".", "%2E")


def _error(response: httpx.Response) -> GenetError:
    try:
        problem = schemas.ProblemReply.model_validate_json(response.content)
    except ValidationError:
        return ServiceError(
            f"{response.status_code} {response.reason_phrase}", response.status_code
        )
    if problem.errors:
        return RequestError(problem.errors[0].field, problem.errors[0].message)
    return ServiceError(problem.detail, problem.status)
