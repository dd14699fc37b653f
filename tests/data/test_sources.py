"""Folders and globs of parts, archives and workbooks."""

import gzip
from datetime import datetime

import polars as pl
import pytest

from genet_core.errors import DataError
from tests.data.saving import json_lines, parquet, workbook, zipped

HEADER = "user_id,item_id\n"
LITTER = [
    "_SUCCESS",
    ".part-2.csv.crc",
    "_temporary/0/part-3.csv",
    "README.md",
    "manifest.json",
    "__MACOSX/._part-2.csv",
]
PARTS = {
    "part-1.parquet": parquet(pl.DataFrame({"item_id": [1], "user_id": ["u"]})),
    "part-2.csv": HEADER + "u,2\n",
    "part-3.csv": "",
    "part-9.json.gz": gzip.compress(b'{"user_id": "u", "item_id": 9}'),
    "part-10": "Item_ID;User ID\n10;u\n",
    **dict.fromkeys(LITTER, "not, a, table"),
}
ORDERS = [
    ["Orders, March"],
    [],
    [None, "Customer ID", "SKU", "Date", "Stars"],
    [None, 123456789012, "007", datetime(2021, 3, 4, 10, 15), 4.5],
    [None, "NA", 42, datetime(2021, 3, 25, 18, 30), 3],
]


def under(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def items_of(result):
    return result.dataset.events["item_id"].to_list()


@pytest.mark.parametrize(
    ("paths", "file"),
    [
        (under("interactions", PARTS), None),
        ({"interactions.zip": zipped(under("export", PARTS))}, None),
        (under("log [2024]/may", PARTS), "log [2024]"),
        (PARTS, "./"),
        (under("_log/may", PARTS), "_log/**"),
        (under("log", PARTS) | {"log/other.csv": HEADER + "u,x"}, "log/part-*"),
        ({"all.zip": zipped(under("log", PARTS) | {"other.csv": HEADER + "u,x"})}, "all.zip/log"),
    ],
    ids=[
        "folder",
        "zip",
        "named folder",
        "the data folder",
        "deep glob",
        "glob",
        "folder in a zip",
    ],
)
def test_parts_are_read_in_the_order_of_their_numbers(reading, paths, file):
    result = reading(paths, genet_toml=f"interactions.file = '{file}'" if file else "")
    assert items_of(result) == ["1", "2", "9", "10"]


def test_files_that_a_glob_reads_are_not_called_unused(reading):
    paths = {"may.csv": HEADER + "u,a", "june.csv": HEADER + "u,b", "notes.json": ""}
    result = reading(paths, genet_toml="interactions.file = '*.csv'")
    assert result.notes[:2] == ["files not used: notes.json", "*.csv: read 2 parts"]


def test_hive_folders_give_columns_that_yield_to_those_in_the_files(reading):
    def part(item):
        return parquet(pl.DataFrame({"user_id": ["u"], "item_id": [item], "ts": [1616697000]}))

    paths = {
        "interactions/date=2021-03-25/event_type=add%20to%20cart/0.parquet": part("a"),
        "interactions/date=2021-03-25/event_type=__HIVE_DEFAULT_PARTITION__/0.parquet": part("b"),
    }
    events = reading(paths).dataset.events.select("item_id", "timestamp", "event_type")
    assert sorted(events.rows()) == [("a", 1616697000.0, "add to cart"), ("b", 1616697000.0, None)]


def test_a_part_may_lack_a_column(reading):
    paths = {
        "items/1.csv": "item_id\na\n",
        "items/2.csv": "item_id,price\nb,2\n",
        "items/3.jsonl": json_lines([{"item_id": "c", "maker": None}]),
        "items/4.jsonl": json_lines([{"item_id": "d", "maker": {"name": "Loom"}}]),
    }
    items = reading(paths).dataset.items
    assert items.columns == ["item_id", "price", "maker.name"]
    assert items.rows()[1::2] == [("b", 2.0, None), ("d", None, ["Loom"])]


def test_parts_without_an_ending_take_the_format_from_a_setting(reading):
    paths = {"interactions/000000_0": PARTS["part-1.parquet"]}
    assert items_of(reading(paths, genet_toml="interactions.format = 'parquet'")) == ["1"]


def test_one_archive_may_hold_several_tables(reading):
    archive = zipped({"x/ratings.csv": HEADER + "u,a", "x/items.csv": "item_id,price\na,2"})
    toml = "interactions.file = 'all.zip/ratings.csv'\nitems.file = 'all.zip'"
    result = reading(all_zip=archive, genet_toml=toml)
    assert (items_of(result), result.dataset.items.rows()) == (["a"], [("a", 2.0)])


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"2.csv": HEADER + "u,b\nu,c,d"}, r"interactions/2\.csv line 3 does not have"),
        ({"2.csv": HEADER + "u,b\nu,"}, r"interactions/2\.csv line 3: no item_id"),
        ({"2.csv": "user_id,item_id,item_id\nu,b,c"}, "two columns named 'item_id'"),
        ({"2.parquet": "torn"}, r"interactions/2\.parquet cannot be read"),
        ({"2.zip": zipped({"a.csv": HEADER + "\n,b"})}, r"2\.zip/a\.csv line 3: no user_id"),
        ({"2.csv": "item_id,title\na,b"}, r"2\.csv and interactions/1\.csv .* different tables"),
        ({"_delta_log/0.json": "{}"}, "Delta or Hudi table"),
    ],
)
def test_a_fault_names_the_part(reading, parts, message):
    with pytest.raises(DataError, match=message):
        reading(under("interactions", {"1.csv": HEADER + "u,a", **parts}))


def test_a_folder_of_pictures_is_no_table(reading):
    assert reading({"items/a.jpg": b"\xff\xd8"}).dataset.items.is_empty()


def test_a_folder_without_parts_is_refused(reading):
    with pytest.raises(DataError, match="interactions holds no files"):
        reading({"interactions/_SUCCESS": ""})


@pytest.mark.parametrize(
    ("sheets", "toml"),
    [
        ({"March": ORDERS, "Notes": [["x"]]}, ""),
        ({"Empty": [], "Notes": [["x"]], "March": ORDERS}, ""),
        ({"Draft": ORDERS[:4], "Interactions": ORDERS}, ""),
        ({"Draft": ORDERS[:4], "March": ORDERS}, "interactions.sheet = 'March'"),
    ],
)
def test_a_workbook_keeps_ids_and_dates(reading, sheets, toml):
    events = reading(interactions_xlsx=workbook(**sheets), genet_toml=toml).dataset.events
    assert events.select("user_id", "item_id", "timestamp", "rating").rows() == [
        ("123456789012", "007", 1614852900.0, 4.5),
        ("NA", "42", 1616697000.0, 3.0),
    ]


@pytest.mark.parametrize(
    ("rows", "toml", "message"),
    [
        ([*ORDERS, [None, "u"]], "", "interactions.xlsx row 6: no item_id"),
        (ORDERS, "interactions.sheet = 'April'", "no sheet 'April'; found 'March'"),
        ([], "", "no user_id or session_id column; found none"),
    ],
)
def test_a_fault_in_a_workbook_is_named(reading, rows, toml, message):
    with pytest.raises(DataError, match=message):
        reading(interactions_xlsx=workbook(March=rows), genet_toml=toml)
