"""Columns of arrays become plain columns of text."""

from collections.abc import Mapping

import polars as pl

from genet_training.data.source import Rows


def flattened(rows: Rows, columns: Mapping[str, str], ids: list[str]) -> Rows:
    """An array of ids gives a row for each. The values of any other array are joined by `|`.

    `columns` has each column's name in the file. The fields that share an array of objects with
    the id, as `items.quantity` does with `items.item_id`, are dealt out with it.
    """
    cells, numbers = rows.cells, rows.numbers
    for name in ids:
        if name not in arrays(cells):
            continue
        parent, lengths = columns[name].rpartition(".")[0], cells[name].list.len()
        beside = [
            other
            for other in arrays(cells)
            if parent
            and columns[other].startswith(f"{parent}.")
            and cells[other].list.len().equals(lengths)
        ]
        cells = cells.explode(list({name, *beside}), empty_as_null=True)
        numbers = pl.select(pl.lit(numbers).repeat_by(lengths.fill_null(1).clip(1)).explode())[:, 0]
    joined = cells.with_columns(cells[name].list.join("|") for name in arrays(cells))
    return Rows(joined, numbers, rows.malformed)


def arrays(cells: pl.DataFrame) -> list[str]:
    return [name for name, dtype in cells.schema.items() if isinstance(dtype, pl.List)]
