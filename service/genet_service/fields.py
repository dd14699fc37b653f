"""The limits of the HTTP interface, and the field types that enforce them inside pydantic-core."""

from typing import Annotated, Any

from pydantic import Field, GetPydanticSchema, StringConstraints
from pydantic_core import CoreSchema
from pydantic_core import core_schema as core

MAX_K = 1_000
MAX_ROWS = 1_000
MAX_IDS = 10_000
MAX_PAGED = 10_000
MAX_ID_LENGTH = 256
MAX_BODY_BYTES = 8 * 2**20
MAX_BODY_VALUES = 500_000
MAX_ATTRIBUTES = 1_000
MAX_LABELS = 1_000
MAX_TEXT_LENGTH = 100_000
MAX_CONDITIONS = 100
MAX_FRIENDS_A_WRITE = 100_000
MAX_HEAD_BYTES = 32 * 2**10
MAX_HEADERS = 100
MAX_PIPELINED = 100
MAX_CONNECTIONS = 8_000  # of one worker
CLIENT_TIMEOUT = 30  # seconds to send a head, to send a body, or to read more of a reply
IDLE_TIMEOUT = 75  # seconds; more than the minute after which many proxies drop an idle connection


def _one_of(expected: str, *choices: CoreSchema) -> GetPydanticSchema:
    """A union that fails with one message, instead of one for each choice."""
    schema = core.union_schema(
        list(choices),
        mode="left_to_right",
        custom_error_type="unexpected",
        custom_error_message=f"expected {expected}",
    )
    return GetPydanticSchema(lambda *_: schema)


_name = core.str_schema(min_length=1, max_length=MAX_ID_LENGTH, strict=True)
_whole = core.int_schema(strict=True)
_number = core.float_schema(allow_inf_nan=False, strict=True)
_whole_as_name = core.no_info_after_validator_function(
    lambda number: _checked_length(str(number)), _whole
)
_scalars: list[Any] = [
    core.str_schema(max_length=MAX_TEXT_LENGTH, strict=True),
    core.bool_schema(strict=True),
    core.int_schema(ge=-(2**63), le=2**63 - 1, strict=True),
    _number,
]
_scalar = core.union_schema(_scalars, mode="left_to_right")
_operands = core.list_schema(_scalar, max_length=MAX_IDS, fail_fast=True)


def _checked_length(digits: str) -> str:
    if len(digits) > MAX_ID_LENGTH:
        raise ValueError
    return digits


Id = Annotated[
    str,
    _one_of(f"an id: 1 to {MAX_ID_LENGTH} characters, or a whole number", _name, _whole_as_name),
]
Ids = Annotated[list[Id], Field(max_length=MAX_IDS, fail_fast=True)]
Name = Annotated[str, StringConstraints(min_length=1, max_length=MAX_ID_LENGTH)]
Timestamp = Annotated[
    float | str, _one_of("epoch seconds, epoch milliseconds or ISO 8601 text", _number, _name)
]
AttributeValue = Annotated[
    Any,
    _one_of(
        f"a finite number, a boolean, null, text of up to {MAX_TEXT_LENGTH:,} characters, "
        f"or an array of up to {MAX_LABELS:,} labels, with no deeper nesting",
        *_scalars,
        core.none_schema(),
        core.list_schema(_scalar, max_length=MAX_LABELS, fail_fast=True),
    ),
]
Attributes = Annotated[dict[Name, AttributeValue], Field(max_length=MAX_ATTRIBUTES)]
Condition = Annotated[
    Any,
    _one_of(
        'text, a finite number, a boolean or operators such as {"gte": 5} and {"in": ["a"]}, '
        f"with up to {MAX_IDS:,} values in an array and no deeper nesting",
        *_scalars,
        _operands,
        core.dict_schema(_name, core.union_schema([_scalar, _operands], mode="left_to_right")),
    ),
]
Filter = Annotated[dict[Name, Condition], Field(max_length=MAX_CONDITIONS)]
