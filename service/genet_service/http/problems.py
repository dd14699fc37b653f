"""Failures as RFC 9457 problem documents, which name the field and the fix."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

from genet_core.errors import RequestError
from genet_service.errors import NotFound, Unavailable
from genet_service.store.model import StoreUnavailable

MEDIA_TYPE = "application/problem+json"
REFUSAL = "refusal"  # Under this key of its state, a request is told why its body will not come.


class Problem(Exception):
    def __init__(
        self,
        status: int,
        detail: str,
        errors: Sequence[RequestError] = (),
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
            "errors": [{"field": error.field, "message": error.message} for error in self.errors],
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
            return unusable([error])
        case NotFound():
            return Problem(404, str(error))
        case Unavailable():
            return Problem(503, str(error))
        case StoreUnavailable():
            return Problem(
                503,
                "the live state cannot be reached or is full. A write may have applied: "
                "try again shortly, with the same event_id",
            )
    return None


def unusable(errors: Sequence[RequestError]) -> Problem:
    return Problem(422, "; ".join(map(str, errors)), errors)
