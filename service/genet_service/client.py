"""A typed client of the HTTP service. It checks each request against the service's own schemas."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, Self, TypedDict, Unpack
from urllib.parse import quote

import httpx
from pydantic import ValidationError

from genet_core.errors import GenetError, RequestError
from genet_core.query import Repeats
from genet_service import schemas
from genet_service.frames import plain_fields, plain_id
from genet_service.refusals import refusals
from genet_service.schemas import EventRow, ItemRow, ListReply, UserRow, WriteReply
from genet_service.splitting import parts

Row = Mapping[str, Any]
_JSON = {"Content-Type": "application/json"}


class Frame(Protocol):
    """A pandas or Polars data frame."""

    @property
    def columns(self) -> Any: ...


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
        return self._list("/recommend", schemas.RecommendRequest, fields)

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
        return self._list("/sequence/next", schemas.NextRequest, fields)

    def similar(self, item_id: str, **options: Unpack[Options]) -> ListReply:
        fields = {"item_id": item_id, **options}
        return self._list("/similar", schemas.SimilarRequest, fields)

    def trending(self, **options: Unpack[Options]) -> ListReply:
        """What is rising with everyone."""
        return self._list("/trending", schemas.TrendingRequest, {**options})

    def add_events(self, events: Iterable[EventRow | Row] | Frame) -> WriteReply:
        return self._write("events", EventRow, events)

    def put_items(self, items: Iterable[ItemRow | Row] | Frame) -> WriteReply:
        """Create items, or change the fields given."""
        return self._write("items", ItemRow, items)

    def put_users(self, users: Iterable[UserRow | Row] | Frame) -> WriteReply:
        """Create users, or change the fields given."""
        return self._write("users", UserRow, users)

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

    def _list(self, path: str, schema: type[schemas.Body], fields: Row) -> ListReply:
        try:
            body = schema(**plain_fields(fields)).model_dump(exclude_defaults=True)
        except ValidationError as error:
            raise refusals(error)[0] from None
        return ListReply.model_validate_json(self._send("POST", path, json=body))

    def _write(self, table: str, schema: type[schemas.Body], rows: Any) -> WriteReply:
        """Every row is checked before the first is sent."""
        total, sent = WriteReply(accepted=0), 0
        for part in parts(table, schema, rows):
            body = b'{"%b":[%b]}' % (table.encode(), b",".join(part))
            try:
                content = self._send("POST", f"/{table}", content=body, headers=_JSON)
            except (RequestError, ServiceError) as error:
                raise _after(sent, error) from error.__cause__
            reply = WriteReply.model_validate_json(content)
            total.accepted += reply.accepted
            total.duplicates += reply.duplicates
            total.unknown_types = sorted({*total.unknown_types, *reply.unknown_types})
            sent += len(part)
        return total

    def _send(self, method: str, path: str, **request: Any) -> bytes:
        try:
            response = self._http.request(method, path, **request)
        except httpx.TransportError as error:
            raise ServiceError(f"no answer from {self._http.base_url.host}: {error!r}") from error
        if not response.is_success:
            raise _error(response)
        return response.content


def _after(sent: int, error: RequestError | ServiceError) -> GenetError:
    """The error of a later part of a write, in terms of the whole write."""
    note = f" (the first {sent:,} rows were stored)" if sent else ""
    if isinstance(error, ServiceError):
        return ServiceError(f"{error}{note}", error.status)
    field = re.sub(r"(?<=\.)\d+", lambda row: str(int(row[0]) + sent), error.field, count=1)
    return RequestError(field, error.message + note)


def _segment(id_: str) -> str:
    """Dots are escaped too, or the ids `.` and `..` would be read as folders."""
    return quote(str(plain_id(id_)), safe="").replace(".", "%2E")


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
