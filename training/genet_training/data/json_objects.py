"""JSON: one object a line, or one array of objects. Any object may bring a new field."""

import json
from collections.abc import Iterator, Mapping
from itertools import batched
from typing import Any

import polars as pl

from genet_core.errors import DataError
from genet_training.data.config import TableConfig
from genet_training.data.files import File, explained
from genet_training.data.source import Rows, Source, counted
from genet_training.data.text import blocks, lines, opened

type Field = tuple[str, ...]  # the keys that lead to a value
_BATCH = 1_000  # objects
_PEEK = 2**16  # characters
_NO_OBJECT = "is not a JSON object; the file must hold one whole object a line, or one array"
# Numbers keep their spelling, so that an id is the same as in a CSV file however long it is.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None).decode


class Json(Source):
    """It is read twice, so that only the fields in use are kept."""

    sparse = True

    def __init__(self, file: File, config: TableConfig) -> None:
        self.file, self.encoding = file, config.encoding
        with opened(file, self.encoding) as text:
            top = text.read(_PEEK).lstrip()
        # An object that is spread over many lines is a whole document, as an array is.
        self.whole = top.startswith(("[", "{\n"))
        self.unit = "object" if self.whole else "line"
        self.in_array: dict[Field, bool] = {}
        self.filled: set[Field] = set()
        with explained(file.name):
            for _, found in self._objects():
                if isinstance(found, dict):
                    self._survey(found, (), False)
        if not self.in_array and (first := next(self._objects(), None)) and first[1] != {}:
            raise DataError(f"{file.name} {self.unit} {first[0]} {_NO_OBJECT}")
        parents = {field[:depth] for field in self.in_array for depth in range(len(field))}
        parents -= self.filled
        self.fields = [field for field in self.in_array if field not in parents]
        self.header = [".".join(field) for field in self.fields]
        self.nested = {".".join(field) for field in self.fields if len(field) > 1}

    def rows(self, places: Mapping[str, int]) -> Rows:
        fields = {name: self.fields[at] for name, at in places.items()}
        frames = [pl.DataFrame({name: self._column([], field) for name, field in fields.items()})]
        numbers, malformed = [counted(0, 0)], list[tuple[int, str]]()
        for batch in batched(self._objects(), _BATCH, strict=False):
            objects = {number: found for number, found in batch if isinstance(found, dict)}
            malformed += ((number, _NO_OBJECT) for number, _ in batch if number not in objects)
            found = list(objects.values())
            frames.append(pl.DataFrame({n: self._column(found, f) for n, f in fields.items()}))
            numbers.append(pl.Series(list(objects), dtype=pl.UInt32))
        return Rows(pl.concat(frames), pl.concat(numbers), malformed)

    def _objects(self) -> Iterator[tuple[int, Any]]:
        """Each value with its number. A line of broken JSON is None."""
        if self.whole:
            yield from enumerate(self._document(), 1)
            return
        for number, line in enumerate(lines(blocks(self.file, self.encoding)), 1):
            try:
                yield number, _decode(line)
            except ValueError, RecursionError:
                if line.strip():
                    yield number, None

    def _document(self) -> list[Any]:
        with opened(self.file, self.encoding) as text:
            try:
                document = _decode(text.read())
            except json.JSONDecodeError as error:
                raise DataError(
                    f"{self.file.name} line {error.lineno} is not valid JSON: {error.msg} "
                    f"(column {error.colno})"
                ) from None
        return document if isinstance(document, list) else [document]

    def _survey(self, value: Any, field: Field, in_array: bool) -> None:
        """Record each field below this one, and whether an array lies on the way to its values."""
        if isinstance(value, dict):
            for key, inner in value.items():
                self._survey(inner, (*field, key), in_array)
        elif isinstance(value, list):
            for inner in value or [None]:
                self._survey(inner, field, True)
        elif in_array or field not in self.filled:
            self.in_array[field] = in_array or self.in_array.get(field, False)
            if value is not None:
                self.filled.add(field)

    def _column(self, objects: list[Any], field: Field) -> pl.Series:
        if self.in_array[field]:
            return pl.Series([_values(one, field) for one in objects], dtype=pl.List(pl.String))
        for key in field:
            objects = [one.get(key) if isinstance(one, dict) else None for one in objects]
        return pl.Series(list(map(_text, objects)), dtype=pl.String)


def _values(value: Any, field: Field) -> list[str | None]:
    """An object that lacks the field gives None, so that the fields of one array stay in step."""
    if isinstance(value, list):
        return [text for inner in value for text in _values(inner, field)]
    if field and isinstance(value, dict):
        return _values(value.get(field[0]), field[1:])
    return [None if field else _text(value)]


def _text(value: Any) -> str | None:
    if isinstance(value, str):
        # JSON can hold half of an emoji, which UTF-8 cannot.
        return value if value.isascii() else value.encode(errors="replace").decode()
    return str(value).lower() if isinstance(value, bool) else None
