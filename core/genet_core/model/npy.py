"""Nested records of arrays as a folder of .npy files, with no pickle."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import numpy as np
from pydantic import BaseModel

from genet_core.compiled.arrays import Floats, Ints

_Record = TypeVar("_Record")


def leaves(record: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each array or pydantic model within a dataclass or named tuple, by its dotted name."""
    for field in get_type_hints(type(record)):
        value = getattr(record, field)
        if isinstance(value, np.ndarray | BaseModel):
            yield prefix + field, value
        else:
            yield from leaves(value, f"{prefix}{field}.")


def save(record: Any, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in leaves(record):
        if isinstance(value, BaseModel):
            (folder / f"{name}.json").write_text(value.model_dump_json(), encoding="utf-8")
        else:
            np.save(folder / f"{name}.npy", np.ascontiguousarray(value), allow_pickle=False)


def load(kind: type[_Record], folder: Path, prefix: str = "") -> _Record:
    """Map the arrays copy-on-write: processes share them, and the files never change."""
    fields: dict[str, Any] = {}
    for field, hint in get_type_hints(kind).items():
        if hint in (Floats, Ints):
            mapped = np.load(folder / f"{prefix}{field}.npy", mmap_mode="c", allow_pickle=False)
            fields[field] = np.asarray(mapped)
        elif issubclass(hint, BaseModel):
            fields[field] = hint.model_validate_json(
                (folder / f"{prefix}{field}.json").read_bytes()
            )
        else:
            fields[field] = load(hint, folder, f"{prefix}{field}.")
    return kind(**fields)
