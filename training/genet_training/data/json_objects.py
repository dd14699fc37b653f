"""JSON: one object a line, or one array of objects. Any object may bring a new field."""

import json
from collections.abc import Iterator, Mapping
from itertools import batched, chain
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
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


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
            for batch in batched(self._objects(), _BATCH, strict=False):
                self._survey([found for _, found in batch if type(found) is dict], (), False)
        if not self.in_array and (first := next(self._objects(), None)) and first[1] != {}:
            raise DataError(f"{file.name} {self.unit} {first[0]} {_NO_OBJECT}")
        parents = {field[:depth] for field in self.in_array for depth in range(len(field))}
        parents -= self.filled
        self.fields = [field for field in self.in_array if field not in parents]
        names = {field: _whole(".".join(field)) for field in self.fields}
        self.header = list(names.values())
        self.nested = {name for field, name in names.items() if len(field) > 1}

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
            if text := line.strip():
                try:
                    value, end = _JSON.raw_decode(text)
                except ValueError, RecursionError:
                    value, end = None, 0
                yield number, value if end == len(text) else None

    def _document(self) -> list[Any]:
        with opened(self.file, self.encoding) as text:
            try:
                document = _JSON.decode(text.read())
            except json.JSONDecodeError as error:
                raise DataError(
                    f"{self.file.name} line {error.lineno} is not valid JSON: {error.msg} "
                    f"(column {error.colno})"
                ) from None
        return document if isinstance(document, list) else [document]

    def _survey(self, objects: list[dict[str, Any]], parent: Field, in_array: bool) -> None:
        """Record the fields of these objects, and whether an array lies on the way to each."""
        types = map(type, chain.from_iterable(map(dict.values, objects)))
        shapes = dict.fromkeys(zip(chain.from_iterable(objects), types, strict=True))
        deeper: dict[str, list[Any]] = {key: [] for key, kind in shapes if kind in (dict, list)}
        for one in objects if deeper else ():
            for key in filter(deeper.__contains__, one):
                deeper[key].append(one[key])
        for key, kind in shapes:
            field, listed = (*parent, key), in_array or (key, list) in shapes
            self.in_array[field] = listed or self.in_array.get(field, False)
            if kind in (str, bool):
                self.filled.add(field)
            if values := deeper.pop(key, None):
                self._survey(list(_objects_in(values)), field, listed)

    def _column(self, objects: list[Any], field: Field) -> pl.Series:
        if self.in_array[field]:
            return pl.Series([_values(one, field) for one in objects], dtype=pl.List(pl.String))
        for key in field:
            objects = [one.get(key) if isinstance(one, dict) else None for one in objects]
        texts = [it if type(it) is str and it.isascii() else _text(it) for it in objects]
        return pl.Series(texts, dtype=pl.String)


def _objects_in(values: list[Any]) -> Iterator[dict[str, Any]]:
    for value in values:
        if isinstance(value, list):
            yield from _objects_in(value)
        elif isinstance(value, dict):
            yield value


def _values(value: Any, field: Field) -> list[str | None]:
    """An object that lacks the field gives None, so that the fields of one array stay in step."""
    if isinstance(value, list):
        return [text for inner in value for text in _values(inner, field)]
    if field and isinstance(value, dict):
        return _values(value.get(field[0]), field[1:])
    return [None if field else _text(value)]


def _whole(text: str) -> str:
    """JSON can hold half of an emoji, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def _text(value: Any) -> str | None:
    if isinstance(value, str):
        return _whole(value)
    return str(value).lower() if isinstance(value, bool) else None
