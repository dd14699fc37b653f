"""Ids and their row numbers, held in flat arrays so that workers share one copy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from genet_core.compiled.arrays import Ints
from genet_core.compiled.decorators import inner, kernel

_END = 0xFF  # closes each string; UTF-8 never uses this byte
_FNV_OFFSET, _FNV_PRIME = np.uint64(14695981039346656037), np.uint64(1099511628211)  # FNV-1a hash


def _packed(strings: Sequence[str]) -> Ints:
    return np.frombuffer(bytearray(b"\xff").join([*map(str.encode, strings), b""]), np.uint8)


def slot_count(strings: int) -> int:
    """The size of the hash table: a power of two that leaves it less than half full."""
    return 1 << (2 * strings).bit_length()


@dataclass(frozen=True)
class Strings:
    """A list of strings."""

    text: Ints
    starts: Ints

    @classmethod
    def of(cls, strings: Sequence[str]) -> Strings:
        text = _packed(strings)
        return Strings(text, np.append(0, np.flatnonzero(text == _END) + 1))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, row: int) -> str:
        return self.text[self.starts[row] : self.starts[row + 1] - 1].tobytes().decode()

    def ids(self, rows: Ints | Sequence[int]) -> list[str]:
        text = _gather(self.text, self.starts, np.asarray(rows, np.int32))
        return list(map(bytes.decode, text.tobytes().split(b"\xff")[:-1]))


@dataclass(frozen=True)
class Vocabulary(Strings):
    """A list of distinct strings, with a hash table that finds them."""

    slots: Ints

    @classmethod
    def of(cls, strings: Sequence[str]) -> Self:
        listed = Strings.of(strings)
        slots = np.full(slot_count(len(strings)), -1, np.int32)
        _enter(listed.text, listed.starts, slots)
        return cls(listed.text, listed.starts, slots)

    def rows(self, ids: Sequence[str]) -> Ints:
        """The row of each id, or -1."""
        return _find(self.text, self.starts, self.slots, _packed(ids), len(ids))

    def row(self, id_: str) -> int:
        return int(self.rows([id_])[0])


@inner
def _probe(text: Ints, starts: Ints, slots: Ints, wanted: Ints, at: int) -> tuple[int, int]:
    """The slot that holds, or would hold, the string at `wanted[at]`, and that string's length."""
    code, length = _FNV_OFFSET, 0
    while wanted[at + length] != _END:
        code = (code ^ np.uint64(wanted[at + length])) * _FNV_PRIME
        length += 1
    slot = np.int64((code ^ (code >> np.uint64(32))) & np.uint64(len(slots) - 1))
    while slots[slot] >= 0:
        start, same = starts[slots[slot]], 0
        while same < length and text[start + same] == wanted[at + same]:
            same += 1
        if same == length and text[start + length] == _END:
            break
        slot = (slot + 1) & (len(slots) - 1)
    return int(slot), length


@kernel
def _enter(text: Ints, starts: Ints, slots: Ints) -> None:
    for row in range(len(starts) - 1):
        slots[_probe(text, starts, slots, text, starts[row])[0]] = row


@kernel
def _find(text: Ints, starts: Ints, slots: Ints, wanted: Ints, count: int) -> Ints:
    rows, at = np.empty(count, np.int32), 0
    for i in range(count):
        slot, length = _probe(text, starts, slots, wanted, at)
        rows[i] = slots[slot]
        at += length + 1
    return rows


@kernel
def _gather(text: Ints, starts: Ints, rows: Ints) -> Ints:
    size = 0
    for row in rows:
        size += starts[row + 1] - starts[row]
    gathered, at = np.empty(size, np.uint8), 0
    for row in rows:
        for place in range(starts[row], starts[row + 1]):
            gathered[at] = text[place]
            at += 1
    return gathered
