"""One sheet of a workbook."""

from collections.abc import Mapping

import fastexcel
import polars as pl

from genet_core.errors import DataError
from genet_training.data.config import FILE_NAME, TableConfig
from genet_training.data.files import File, explained
from genet_training.data.source import TOP_LINES, HeaderTest, Rows, Source, counted, header_among


class Sheet(Source):
    """The sheet that the settings name, else the first that has the needed columns.

    One that is named as the table is tried before the others.
    """

    def __init__(self, file: File, table: str, config: TableConfig, is_header: HeaderTest) -> None:
        with explained(file.name, fastexcel.FastExcelError):
            book = fastexcel.read_excel(file.seekable())
            names = sorted(book.sheet_names, key=lambda name: name.lower() != table)
            if config.sheet and config.sheet not in names:
                raise DataError(
                    f"{FILE_NAME}: {table}.sheet: {file.name} has no sheet {config.sheet!r}; "
                    f"found {', '.join(map(repr, names))}"
                )
            fitting = (it for it in names if any(map(is_header, _top(_cells(book, it, TOP_LINES)))))
            name = config.sheet or (next(fitting, names[0]) if names[1:] else names[0])
            cells = _cells(book, name, None)
        if names[1:] and not config.sheet:
            self.notes = [f"read the sheet {name!r} of {len(names)}; `sheet` names another"]
        top = _top(cells)
        self.above = 0 if config.header else header_among(top, is_header) + 1
        self.header = config.header or top[self.above - 1]
        if len(self.header) != cells.width:
            raise DataError(
                f"{file.name} has {cells.width} columns, and `header` {len(self.header)}"
            )
        self.cells = cells.slice(self.above)

    def rows(self, places: Mapping[str, int]) -> Rows:
        cells = pl.DataFrame({name: self.cells[:, at] for name, at in places.items()})
        return Rows(cells, counted(self.above + 1, len(cells)))


def _cells(book: fastexcel.ExcelReader, name: str, rows: int | None) -> pl.DataFrame:
    """Empty rows at the top are kept, so that rows have the numbers that a person sees."""
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=rows, dtypes="string")
    return pl.DataFrame(sheet)


def _top(cells: pl.DataFrame) -> list[list[str]]:
    return [[cell or "" for cell in row] for row in cells.head(TOP_LINES).rows()] or [[]]
