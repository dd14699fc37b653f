"""The text of a file, packed or not and in any encoding."""

import gzip
import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import TextIO

from genet_core.errors import DataError
from genet_training.data.files import File, explained

LONGEST_ROW = 8 * 2**20  # bytes
_BLOCK = 2**20  # characters; too few to hold a whole line that is too long


def blocks(file: File, encoding: str, above: int = 0) -> Iterator[str]:
    """Runs of whole lines, each ended by LF, without the first `above`."""
    with opened(file, encoding) as text:
        for _ in range(above):
            text.readline()
        number = above
        while block := text.read(_BLOCK) + text.readline(LONGEST_ROW + 1):
            block = block.removesuffix("\n")
            number += block.count("\n") + 1
            if len(block.rpartition("\n")[2].encode()) > LONGEST_ROW:
                raise DataError(
                    f"{file.name} line {number} is over {LONGEST_ROW >> 20} MiB long, "
                    "the limit for a row; the file must hold one row a line"
                )
            yield block + "\n"


def lines(blocks: Iterable[str]) -> Iterator[str]:
    return chain.from_iterable(map(io.StringIO, blocks))


@contextmanager
def opened(file: File, encoding: str) -> Iterator[TextIO]:
    with explained(file.name), file.path.open("rb") as raw:
        packed = file.name.lower().endswith(".gz")
        encoding = "utf-8-sig" if encoding == "utf-8" else encoding
        with io.TextIOWrapper(gzip.GzipFile(fileobj=raw) if packed else raw, encoding) as text:
            yield text
