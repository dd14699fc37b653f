"""genet.toml: the optional description of a data folder."""

import codecs
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    PlainValidator,
    ValidationError,
    field_validator,
    model_validator,
)

from genet_core.errors import DataError, RequestError
from genet_core.inputs.attributes import Kind, number
from genet_core.inputs.event_types import FAMILIES, type_key

FILE_NAME = "genet.toml"


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class TableConfig(_Strict):
    """Where one table is, and how it is written. `columns` maps our name to the file's."""

    file: str | None = None
    format: Literal["csv", "json", "parquet", "xlsx"] | None = None
    sheet: str | None = None
    query: Annotated[str, Field(min_length=1)] | None = None
    url_variable: Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")] = "GENET_DATABASE_URL"
    columns: dict[str, str] = {}
    ignore: list[str] = []
    header: list[str] | None = None
    separator: Annotated[str, Field(pattern=r'^[^"\r\n]+$')] | None = None
    quoted: bool = True
    encoding: str = "utf-8"
    decimal: Literal[".", ","] | None = None
    skip_incomplete: bool = False

    @field_validator("encoding")
    @classmethod
    def _known(cls, name: str) -> str:
        try:
            "a".encode(name)
        except LookupError:
            raise ValueError(f"{name!r} is not an encoding; try cp1252 or utf-16") from None
        return codecs.lookup(name).name

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.file and self.query:
            raise ValueError("set file or query, and not both")
        return self


class EventsConfig(TableConfig):
    """The interactions table."""

    time_format: str | None = None
    top_rating: Annotated[FiniteFloat, Field(gt=0)] | None = None
    unrated: list[FiniteFloat] | None = None
    anonymous: list[str] = []


class AttributesConfig(TableConfig):
    """The items or users table. `split` gives a column another joiner of categories than `|`."""

    attributes: list[str] | None = None
    kinds: dict[str, Kind] = {}
    date_format: str | None = None
    split: dict[str, Annotated[str, Field(min_length=1)]] = {}


def _meaning(value: object) -> float | str:
    if isinstance(value, str) and type_key(value) in FAMILIES:
        return value
    try:
        return number(value, "")
    except RequestError:
        known = ", ".join(dict.fromkeys(FAMILIES.values()))
        raise ValueError(f"expected a finite number, or a type to count as: {known}") from None


class Config(_Strict):
    """The whole file."""

    interactions: EventsConfig = EventsConfig()
    items: AttributesConfig = AttributesConfig()
    users: AttributesConfig = AttributesConfig()
    social: TableConfig = TableConfig()
    reviews: TableConfig = TableConfig()
    event_weights: dict[str, Annotated[float | str, PlainValidator(_meaning)]] = {}
    training: dict[str, Any] = {}


def load_config(folder: Path) -> Config:
    """The folder's genet.toml, or the defaults if it has none."""
    path = folder / FILE_NAME
    if not path.exists():
        return Config()
    try:
        return Config.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        faults = (_fault(one["loc"], one["type"], one["msg"]) for one in error.errors())
        raise DataError(f"{FILE_NAME}: {'; '.join(faults)}") from None
    except (OSError, ValueError) as error:
        raise DataError(f"{FILE_NAME} cannot be read as TOML in UTF-8: {error}") from None


def dotted(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Flatten nested tables: {"sequence": {"epochs": 3}} becomes {"sequence.epochs": 3}."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        name = prefix + key
        flat |= dotted(value, f"{name}.") if isinstance(value, Mapping) else {name: value}
    return flat


def _fault(place: tuple[int | str, ...], kind: str, message: str) -> str:
    key = ".".join(map(str, place))
    if kind != "extra_forbidden":
        return f"{key}: {message}"
    section = Config if len(place) == 1 else type(getattr(Config(), str(place[0])))
    return f"unknown key {key} (known: {', '.join(section.model_fields)})"
