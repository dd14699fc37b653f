"""CSV and its kin.

Polars' own reader is not used: it pads short rows, drops stray quotes, and names no line.
"""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from itertools import batched, chain, islice

import polars as pl

from genet_training.data.config import FILE_NAME, TableConfig
from genet_training.data.files import File
from genet_training.data.source import TOP_LINES, HeaderTest, Rows, Source, counted, header_among
from genet_training.data.text import LONGEST_ROW, blocks, lines

SEPARATORS = (",", "\t", ";", "|", "::")
_BATCH = 20_000  # rows
# Control characters that text does not hold. One stands for a separator of several characters,
# which `csv` does not take, and the other joins the cells that `csv` has found.
_STAND_IN, _JOINT = "\x1f", "\0\1"
_OPEN_QUOTE = (
    f"has a quote that does not end with its cell, or is over {LONGEST_ROW >> 20} MiB long; "
    f"double the quotes in a quoted cell, or set quoted = false in {FILE_NAME}"
)


class Delimited(Source):
    """The header is the first line that names the needed columns. It also settles the separator."""

    unit = "line"

    def __init__(self, file: File, config: TableConfig, is_header: HeaderTest) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))
        self.file, self.config = file, config
        separators = [config.separator] if config.separator else SEPARATORS
        top = list(islice(lines(blocks(file, config.encoding)), TOP_LINES)) or [""]
        readings = [self._cells(line[: 2**16], mark) for line in top for mark in separators]
        width = len(config.header or ())
        at = header_among(readings, (lambda cells: len(cells) == width) if width else is_header)
        self.separator = separators[at % len(separators)]
        self.header = config.header or readings[at]
        self.above = 0 if width else at // len(separators) + 1

    def rows(self, places: Mapping[str, int]) -> Rows:
        """A file that breaks the standard's rules for quotes may keep those of another dialect."""
        rows = self._rows(places, str)
        for standardised in (_without_backslashes, self._without_padding):
            if rows.malformed and any(standardised(block) != block for block in self._blocks()):
                rows = min(rows, self._rows(places, standardised), key=_malformed_count)
        return rows

    def _rows(self, places: Mapping[str, int], standardised: Callable[[str], str]) -> Rows:
        width = len(self.header)
        misfit = (
            f"does not have the header's {width} cells; remove it if it is no data, or quote the "
            "cells that hold a separator"
        )
        frames = [pl.DataFrame(schema=dict.fromkeys(places, pl.String))]
        numbers, malformed = [counted(0, 0)], list[tuple[int, str]]()
        for starts, texts, joint in self._records(map(standardised, self._blocks())):
            cells = texts.str.splitn(joint, width + 1).struct.unnest()
            # Separators at the end of a row add no cells.
            rest = cells[:, width].str.strip_chars(joint).fill_null("")
            fits = cells[:, width - 1].is_not_null() & (rest == "")
            if width == 1 or not fits.all():
                filled = texts.str.strip_chars().ne_missing("")
                wrong, fits = filled & ~fits, filled & fits
                faults = (_OPEN_QUOTE if text is None else misfit for text in texts.filter(wrong))
                malformed += zip(starts.filter(wrong), faults, strict=True)
                cells, starts = cells.filter(fits), starts.filter(fits)
            frames.append(pl.DataFrame({name: cells[:, at] for name, at in places.items()}))
            numbers.append(starts)
        return Rows(pl.concat(frames), pl.concat(numbers), malformed)

    def _records(self, text: Iterator[str]) -> Iterator[tuple[pl.Series, pl.Series, str]]:
        """Batches of rows: the line of each, its text, and what joins the cells in that text."""
        line = self.above + 1
        for block in text:
            if self.config.quoted and '"' in block:
                rest = self._quoted(chain([block], text), line)
                for batch in batched(rest, _BATCH, strict=False):
                    starts, texts = zip(*batch, strict=True)
                    yield pl.Series("", starts, pl.UInt32), pl.Series("", texts, pl.String), _JOINT
            else:
                # Until the first quote, each line is a row.
                plain = pl.Series(block.split("\n")[:-1], dtype=pl.String)
                yield counted(line, len(plain)), plain, self.separator
                line += len(plain)

    def _quoted(self, text: Iterator[str], line: int) -> Iterator[tuple[int, str | None]]:
        """A row with an open quote is None, and the lines that it swallowed are read again."""
        ahead, again, taken = lines(text), deque[str](), list[str]()

        def feed() -> Iterator[str]:
            while one := again.popleft() if again else next(ahead, ""):
                taken.append(one)
                yield one

        while True:
            try:
                for cells in self._reader(feed(), self.separator, strict=True):
                    yield line, _JOINT.join(cells)
                    line += len(taken)
                    taken.clear()
                return
            except csv.Error:
                yield line, None
                line += 1
                again.extendleft(taken[:0:-1])
                taken.clear()

    def _reader(self, text: Iterator[str], separator: str, strict: bool) -> Iterator[list[str]]:
        if len(separator) > 1:
            text = (line.replace(separator, _STAND_IN) for line in text)
            rows = self._reader(text, _STAND_IN, strict)
            return ([cell.replace(_STAND_IN, separator) for cell in cells] for cells in rows)
        return csv.reader(
            text,
            delimiter=separator,
            quoting=csv.QUOTE_MINIMAL if self.config.quoted else csv.QUOTE_NONE,
            skipinitialspace=separator != " ",
            strict=strict,
        )

    def _cells(self, line: str, separator: str) -> list[str]:
        return next(self._reader(iter([line]), separator, strict=False), []) if line.strip() else []

    def _blocks(self) -> Iterator[str]:
        return blocks(self.file, self.config.encoding, self.above)

    def _without_padding(self, block: str) -> str:
        return re.sub(rf'" +(?={re.escape(self.separator)}|\n)', '"', block)


def _without_backslashes(block: str) -> str:
    return re.sub(r'\\(["\\])', lambda escape: '""' if escape[1] == '"' else "\\", block)


def _malformed_count(rows: Rows) -> int:
    return len(rows.malformed)
