"""Tables as the bytes of a file."""

import io
import json
import zipfile
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter


def parquet(table):
    """From a table of Polars, pandas or Arrow, by that library's own writer."""
    buffer = io.BytesIO()
    if isinstance(table, pa.Table):
        pq.write_table(table, buffer)
    elif hasattr(table, "to_parquet"):
        table.to_parquet(buffer)
    else:
        table.write_parquet(buffer)
    return buffer.getvalue()


def json_lines(objects):
    return "".join(json.dumps(one) + "\n" for one in objects)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(**sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        day_first = book.add_format({"num_format": "dd/mm/yy hh:mm"})
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for row, cells in enumerate(rows):
                for column, cell in enumerate(cells):
                    sheet.write(row, column, cell, day_first if type(cell) is datetime else None)
    return buffer.getvalue()
