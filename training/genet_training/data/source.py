"""What every reader gives: a header, and columns of text, so that `007` stays `007`."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

TOP_LINES = 30  # The header is among these.
type HeaderTest = Callable[[list[str]], bool]


@dataclass(frozen=True)
class Rows:
    """Cells, each row's line or row number, and the number and fault of each malformed row.

    A column that holds arrays is a list of texts.
    """

    cells: pl.DataFrame
    numbers: pl.Series
    malformed: Sequence[tuple[int, str]] = ()


class Source:
    """A file or a query that has been opened far enough to know its columns."""

    header: list[str]
    nested: Collection[str] = ()  # the dotted names in the header that are fields of an object
    unit = "row"  # what the numbers of its rows count
    separator = ""
    sparse = False  # whether a column without values may be absent from the header
    notes: Sequence[str] = ()

    def rows(self, places: Mapping[str, int]) -> Rows:
        """The columns at these places in the header, under these names."""
        raise NotImplementedError


def header_among(lines: Sequence[list[str]], is_header: HeaderTest) -> int:
    """The place of the first line that names the needed columns, or else of the fullest."""
    filled = [sum(bool(cell.strip()) for cell in line) for line in lines]
    # A title such as "Product" is the header only if no fuller line is.
    for at in sorted(range(len(lines)), key=lambda at: filled[at] <= 1):
        if is_header(lines[at]):
            return at
    return filled.index(max(filled))


def counted(first: int, count: int) -> pl.Series:
    return pl.int_range(first, first + count, dtype=pl.UInt32, eager=True)
