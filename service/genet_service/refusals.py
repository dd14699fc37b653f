"""Why a body does not fit its schema, as errors that name the field and the fix."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from genet_core.errors import RequestError

ERRORS_SHOWN = 10
ERRORS_READ = 20_000  # Listing more than this would itself take too long.
NAME_SHOWN = 80  # characters of each part of a field's name


def refusals(error: ValidationError) -> list[RequestError]:
    if error.error_count() > ERRORS_READ:
        return [RequestError("body", "holds too many unknown or invalid fields: see /docs")]
    return reworded(error.errors(include_url=False, include_input=False))


def reworded(errors: Sequence[Any]) -> list[RequestError]:
    """The first few of pydantic's errors."""
    return [RequestError(_field(error), _message(error)) for error in errors[:ERRORS_SHOWN]]


def _field(error: Any) -> str:
    path = (
        [*error["loc"], error["ctx"]["field"]] if error["type"] == "combination" else error["loc"]
    )
    return ".".join(str(part)[:NAME_SHOWN] for part in path) or "body"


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
