"""Failures as RFC 9457 problem documents, which name the field and the fix."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

from pydantic import ValidationError

from genet_core.errors import RequestError
from genet_service.store import StoreUnavailable

MEDIA_TYPE = "application/problem+json"
ERRORS_SHOWN = 10
ERRORS_READ = 20_000


class Problem(Exception):
    def __init__(
        self,
        status: int,
        detail: str,
        errors: Sequence[tuple[str, str]] = (),
        allow: str | None = None,
    ) -> None:
        super().__init__(detail)
        self.status, self.detail, self.errors, self.allow = status, detail, errors, allow

    def document(self, request_id: str) -> dict[str, Any]:
        return {
            "type": "about:blank",
            "title": HTTPStatus(self.status).phrase,
            "status": self.status,
            "detail": self.detail,
            "request_id": request_id,
            "errors": [{"field": field, "message": message} for field, message in self.errors],
        }

    def headers(self) -> list[tuple[bytes, bytes]]:
        if self.status == HTTPStatus.SERVICE_UNAVAILABLE:
            return [(b"retry-after", b"1")]
        if self.status == HTTPStatus.UNAUTHORIZED:
            return [(b"www-authenticate", b"Bearer")]
        return [(b"allow", self.allow.encode())] if self.allow else []


def as_problem(error: Exception) -> Problem | None:
    """The reply to a foreseen failure; None for a bug."""
    match error:
        case Problem():
            return error
        case RequestError():
            return _unusable([(error.field, error.message)])
        case StoreUnavailable():
            return Problem(
                503,
                "the live state cannot be reached or is full. A write may have applied: "
                "try again shortly, with the same event_id",
            )
    return None


def refusal(error: ValidationError) -> Problem:
    """The reply to a body that does not fit its schema."""
    if error.error_count() > ERRORS_READ:
        return _unusable([("body", "holds too many unknown or invalid fields: see /docs")])
    return invalid(error.errors(include_url=False, include_input=False))


def invalid(errors: Sequence[Any]) -> Problem:
    return _unusable([(_field(error), _message(error)) for error in errors[:ERRORS_SHOWN]])


def _unusable(errors: Sequence[tuple[str, str]]) -> Problem:
    return Problem(422, "; ".join(f"{field}: {message}" for field, message in errors), errors)


def _field(error: Any) -> str:
    path = (
        [*error["loc"], error["ctx"]["field"]] if error["type"] == "combination" else error["loc"]
    )
    return ".".join(str(part)[:80] for part in path) or "body"


def _message(error: Any) -> str:
    match error["type"]:
        case "extra_forbidden":
            return "unknown field: remove it, or check its spelling at /docs"
        case "missing":
            return "this field is required"
        case "too_long":
            return f"the limit is {error['ctx']['max_length']:,} entries: send fewer at a time"
        case "less_than_equal":
            return f"the limit is {error['ctx']['le']:,.0f}"
        case "json_invalid" if "recursion" in error["msg"]:
            return "nesting is too deep: no field nests more than an array in an object"
    message: str = error["msg"]
    return message[0].lower() + message[1:]
