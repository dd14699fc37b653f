"""Nested records of arrays as a folder of .npy files, with no pickle."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np
from pydantic import BaseModel

from genet_core.compiled.arrays import Floats, Ints

Files = Mapping[str, Any]
"""By file name: the array in each .npy file, and the bytes of each .json file."""


def leaves(record: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each array or pydantic model within a dataclass or named tuple, by its dotted name."""
    for field in get_type_hints(type(record)):
        value = getattr(record, field)
        if isinstance(value, np.ndarray | BaseModel):
            yield prefix + field, value
        else:
            yield from leaves(value, f"{prefix}{field}.")


def write(record: Any, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in leaves(record):
        if isinstance(value, BaseModel):
            (folder / f"{name}.json").write_text(value.model_dump_json(), encoding="utf-8")
        else:
            np.save(folder / f"{name}.npy", np.ascontiguousarray(value), allow_pickle=False)


def read(folder: Path) -> Files:
    """Map the arrays copy-on-write: processes share them, and the files never change."""
    documents = {path.name: path.read_bytes() for path in folder.glob("*.json")}
    return documents | {
        path.name: np.asarray(np.load(path, mmap_mode="c", allow_pickle=False))
        for path in folder.glob("*.npy")
    }


def assembled[Record](kind: type[Record], files: Files, prefix: str = "") -> Record:
    """The record that `write` made these files of. Raises KeyError for a missing one."""
    fields: dict[str, Any] = {}
    for field, hint in get_type_hints(kind).items():
        if hint in (Floats, Ints):
            fields[field] = files[f"{prefix}{field}.npy"]
        elif issubclass(hint, BaseModel):
            fields[field] = hint.model_validate_json(files[f"{prefix}{field}.json"])
        else:
            fields[field] = assembled(hint, files, f"{prefix}{field}.")
    return kind(**fields)
