"""CSV and its kin.

Polars pads short rows, drops stray quotes and names no line, so it gets only the blocks of text in
which each line is one sound row. The slower `csv` reads the others.
"""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice

import polars as pl

from genet_training.data.config import FILE_NAME, TableConfig
from genet_training.data.files import File
from genet_training.data.source import (
    TOP_LINES,
    HeaderTest,
    Rows,
    Source,
    counted,
    header_among,
)
from genet_training.data.text import LONGEST_ROW, blocks, lines

SEPARATORS = (",", "\t", ";", "|", "::")
_STAND_IN = "\x1f"  # for a separator of several bytes, which neither parser takes
_WIDEST = 200  # columns; the pattern of a wider row is slow to compile
_MISFIT = (
    "does not have the header's {} cells; remove it if it is no data, or quote the cells that "
    "hold a separator"
)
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
        readings = [self._cells(line[: 2**16], one) for line in top for one in separators]
        width = len(config.header or ())
        at = header_among(readings, (lambda cells: len(cells) == width) if width else is_header)
        self.separator = separators[at % len(separators)]
        self.mark = self.separator if len(self.separator.encode()) == 1 else _STAND_IN
        self.header = config.header or readings[at]
        self.above = 0 if width else at // len(separators) + 1
        self.schema = {str(at): pl.String for at in range(len(self.header))}

    def rows(self, places: Mapping[str, int]) -> Rows:
        """A file that breaks the standard's rules for quotes may keep those of another dialect."""
        rows = self._rows(places, self._blocks())
        dialects: list[Callable[[str], str]] = [_without_backslashes, self._without_padding]
        for standard in dialects:
            if rows.malformed and any(standard(block) != block for block in self._blocks()):
                other = self._rows(places, map(standard, self._blocks()))
                rows = other if len(other.malformed) < len(rows.malformed) else rows
        return rows

    def _rows(self, places: Mapping[str, int], text: Iterator[str]) -> Rows:
        chosen = {name: pl.nth(at) for name, at in places.items()}
        if self.mark != self.separator:
            chosen = {
                name: column.str.replace_many([self.mark], [self.separator])
                for name, column in chosen.items()
            }
        frames = [pl.DataFrame(schema=self.schema).select(**chosen)]
        numbers, malformed, line = [counted(0, 0)], list[tuple[int, str]](), self.above + 1
        for block in text:
            if self._is_sound(block):
                rows, line = self._by_polars(block, line)
            else:
                rows, line = self._by_csv(block, text, line)
            frames.append(rows.cells.select(**chosen))
            numbers.append(rows.numbers)
            malformed += rows.malformed
        return Rows(pl.concat(frames), pl.concat(numbers), malformed)

    def _is_sound(self, block: str) -> bool:
        mark, width = rf"\x{ord(self.mark):02x}", len(self.header)
        cell = rf'(?:[^"{mark}\n]*|"(?:[^"\n]|"")*")' if self.config.quoted else rf"[^{mark}\n]*"
        sound = rf"^(?:{cell}(?:{mark}{cell}){{{width - 1}}}\n)*$"
        return 1 < width <= _WIDEST and pl.Series([block]).str.contains(sound).item()

    def _by_polars(self, block: str, line: int) -> tuple[Rows, int]:
        """The rows, and the number of the next line."""
        cells = pl.read_csv(
            f"\n{block}".encode(),  # Polars would take a start such as "x^" for compressed data.
            skip_lines=1,
            has_header=False,
            schema=self.schema,
            separator=self.mark,
            quote_char='"' if self.config.quoted else None,
        )
        return Rows(cells, counted(line, len(cells))), line + len(cells)

    def _by_csv(self, block: str, text: Iterator[str], line: int) -> tuple[Rows, int]:
        """The same. It takes further blocks from `text` while a quoted cell runs on."""
        width, ahead, taken = len(self.header), deque(lines([block])), list[str]()
        records, numbers, malformed = [], [], []

        def feed() -> Iterator[str]:
            while ahead:
                taken.append(ahead.popleft())
                yield taken[-1]
                if not ahead:
                    ahead.extend(lines(islice(text, 1)))

        reader = self._reader(feed(), self.mark, strict=True)
        while ahead:
            taken.clear()
            try:
                cells = next(reader)
            except csv.Error:
                # The lines that an open quote has swallowed are read again.
                malformed.append((line, _OPEN_QUOTE))
                ahead.extendleft(taken[:0:-1])
                reader, line = self._reader(feed(), self.mark, strict=True), line + 1
                continue
            # Separators at the end of a row add no cells.
            if len(cells) >= width and not any(cells[width:]):
                records += cells[:width]
                numbers.append(line)
            elif taken[0].strip():
                malformed.append((line, _MISFIT.format(width)))
            line += len(taken)
        frame = pl.DataFrame({str(at): records[at::width] for at in range(width)}, self.schema)
        return Rows(frame, pl.Series(numbers, dtype=pl.UInt32), malformed), line

    def _reader(self, text: Iterable[str], mark: str, strict: bool) -> Iterator[list[str]]:
        return csv.reader(
            text,
            delimiter=mark,
            quoting=csv.QUOTE_MINIMAL if self.config.quoted else csv.QUOTE_NONE,
            skipinitialspace=mark != " ",
            strict=strict,
        )

    def _cells(self, line: str, separator: str) -> list[str]:
        text = [line.replace(separator, _STAND_IN)] if line.strip() else []
        cells = next(self._reader(text, _STAND_IN, strict=False), [])
        return [cell.replace(_STAND_IN, separator) for cell in cells]

    def _blocks(self) -> Iterator[str]:
        text = blocks(self.file, self.config.encoding, self.above)
        return (block.replace(self.separator, self.mark) for block in text)

    def _without_padding(self, block: str) -> str:
        return re.sub(rf'" +(?={re.escape(self.mark)}|\n)', '"', block)


def _without_backslashes(block: str) -> str:
    return re.sub(r'\\(["\\])', lambda escape: '""' if escape[1] == '"' else "\\", block)
