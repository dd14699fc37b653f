"""However a table is saved, it reads as the clean file does, or the message names the cause."""

import gzip
import subprocess
import sys
from datetime import UTC, datetime

import polars as pl
import pytest

from genet_core.errors import DataError
from genet_training.data import read
from genet_training.data.dataset import EVENTS, REVIEWS, SOCIAL
from tests.data.saving import parquet

CLEAN = "user_id,item_id,timestamp,rating\nu1,007,1614852900,4.5\njosé,42,1616697000,3\n"
JSON_LINES = (
    '{"user_id": "u1", "item_id": "007", "timestamp": 1614852900, "rating": 4.5}\n\n'
    '{"rating": "3", "user_id": "josé", "item_id": 42, "timestamp": "2021-03-25T18:30:00Z"}'
)
EXPECTED = [
    ("u1", "007", 1614852900.0, None, 4.5, None, False),
    ("josé", "42", 1616697000.0, None, 3.0, None, False),
]
HEADER, FIRST, SECOND = CLEAN.splitlines(keepends=True)
SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.strip(),
    "spaces": CLEAN.replace(",", " , "),
    "all quoted": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"\n',
    "header as words": " User ID,ITEM-ID ,Timestamp,Rating\n" + FIRST + SECOND,
    "usual names": "customerId,product_id,created_at,stars\n" + FIRST + SECOND,
    "title rows": "Orders, March\n\nExported today,,,\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": HEADER + "\n" + FIRST + ",,,\n  \n" + SECOND + "\n\n",
    "joined files": HEADER + FIRST + HEADER + SECOND,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "separators after the rows alone": HEADER + (FIRST + SECOND).replace("\n", ",,\n"),
    "double colons": CLEAN.replace(",", "::"),
    "spaces around quotes": CLEAN.replace("007", ' "007" '),
    "pandas index": f",{HEADER}0,{FIRST}1,{SECOND}",
}
MIB = 2**20
CHECK_IN_LITTLE_MEMORY = """
import resource, psutil, genet_training.data
from genet_cli.main import main
cap = psutil.Process().memory_info().data + 768 * 2**20
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
main()
"""


@pytest.mark.parametrize("saved", SAVED)
def test_ways_of_saving_csv(reading, saved):
    events = reading(interactions_csv=SAVED[saved]).dataset.events
    assert events.schema == EVENTS
    assert events.rows() == EXPECTED


@pytest.mark.parametrize(
    "files",
    [
        {"interactions_tsv": SAVED["tabs"]},
        {"Interactions_CSV": CLEAN, "interactions_txt": "not a table"},
        {"interactions_csv_gz": gzip.compress(CLEAN.encode())},
        {"interactions_jsonl": "\ufeff" + JSON_LINES},
        {"interactions_json": "[" + JSON_LINES.replace("\n\n", ",\n") + "]"},
        {"interactions_csv": CLEAN, "interactions_xlsx": "what the other was saved from"},
        {"interactions_jsonl_gz": gzip.compress(JSON_LINES.encode())},
        {
            "interactions_csv": CLEAN.encode("utf-16"),
            "genet_toml": "interactions.encoding = 'utf-16'",
        },
        {
            "interactions_csv": CLEAN.encode("cp1252"),
            "genet_toml": "interactions.encoding = 'cp1252'",
        },
    ],
)
def test_formats(reading, files):
    assert reading(**files).dataset.events.rows() == EXPECTED


@pytest.mark.parametrize("zone", [None, "Asia/Kolkata"])
def test_parquet_types(reading, zone):
    moment = datetime(2021, 3, 4, 10, 15, 0, 250000, tzinfo=UTC)
    times = pl.Series([moment]).dt.convert_time_zone(zone or "UTC").dt.replace_time_zone(zone)
    events = pl.DataFrame({"user_id": [42.0], "item_id": [2**53 + 1], "timestamp": times})
    items = pl.DataFrame({"item_id": [7], "tags": [[3, 4]], "price": [9.5], "new": [True]})
    dataset = reading(interactions_parquet=parquet(events), items_parquet=parquet(items)).dataset
    assert dataset.events.row(0)[:3] == ("42", "9007199254740993", moment.timestamp())
    assert dataset.items.rows() == [("7", ["3", "4"], 9.5, ["true"])]


def test_ids_are_opaque_text(reading):
    ids = ["42", "007", "7", "NA", "null", "9007199254740993", "1e5", "#1", "a'b"]
    csv = "user_id,item_id\n" + "".join(f"{id_},x\n" for id_ in ids)
    users = '{"user_id": 42}\n{"user_id": "42"}\n{"user_id": 9007199254740993}\n{"user_id": "null"}'
    dataset = reading(interactions_csv=csv, users_jsonl=users).dataset
    assert dataset.events["user_id"].to_list() == ids
    assert dataset.users["user_id"].to_list() == ["42", "9007199254740993", "null"]


def test_json_fields_may_come_late_and_have_any_name(reading):
    lines = [f'{{"item_id": {number}}}' for number in range(30_000)]
    lines.append('{"item_id": "z", "a\'\\"/b.c~": ["x", 1], "paths": [["p", "q"], ["r"]]}')
    items = reading(items_jsonl="\n".join(lines)).dataset.items
    assert items.row(-1, named=True) == {
        "item_id": "z",
        "a'\"/b.c~": ["x", "1"],
        "paths": ["p", "q", "r"],
    }


def test_quotes_and_line_breaks_stay_in_text(reading):
    csv = 'user_id,item_id,text\nu1,a,"Good, ""very""\ngood"\nu1,b,12" pizza\n'
    reviews = reading(reviews_csv=csv).dataset.reviews
    assert reviews.schema == REVIEWS
    assert reviews["text"].to_list() == ['Good, "very"\ngood', '12" pizza']


def test_a_large_file_whose_quoted_cells_look_like_rows(reading):
    text = "x,y,z\n" * 1000 + "end"
    csv = "user_id,item_id,text\n" + f'u,a,"{text}"\n' * 8000
    assert reading(reviews_csv=csv).dataset.reviews["text"].to_list() == [text] * 8000


def test_a_title_that_looks_like_a_column_is_not_the_header(reading):
    items = reading(items_csv="Product\nitem_id;price\na;1,5\n").dataset.items
    assert items.rows() == [("a", 1.5)]


@pytest.mark.parametrize("table", ["items", "users", "social", "reviews"])
@pytest.mark.parametrize(
    ("ending", "content"), [("csv", ""), ("jsonl", ""), ("csv", "user_id,item_id,friend_id,text\n")]
)
def test_an_empty_side_table_is_absent_and_says_so(reading, table, ending, content):
    result = reading(**{f"{table}_{ending}": content})
    assert getattr(result.dataset, table).is_empty()
    assert result.dataset.social.equals(SOCIAL.to_frame())
    assert result.dataset.reviews.equals(REVIEWS.to_frame())
    assert f"{table}.{ending}: holds no rows" in result.notes


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"interactions_csv": "who;what\n1;2\n"}, "no user_id or session_id.*'who', 'what'"),
        ({"interactions_csv": ""}, "no user_id"),
        ({"interactions_csv": HEADER}, "holds no events"),
        (
            {"interactions_csv": "Title\n" + CLEAN + "\na,b,1,2,3\n"},
            "line 6 does not have .* 4 cells",
        ),
        ({"interactions_csv": CLEAN + '"a\nb",c,1,2\nd,e'}, "line 6 does not have"),
        ({"interactions_csv": CLEAN + 'a,b,1,"2\n' + SECOND * 500_000}, "line 4 has a quote"),
        ({"interactions_csv": CLEAN + '"a,b\nc,d\n'}, "line 4 has a quote"),
        ({"interactions_csv": "Title\n" + CLEAN + "\nTotal,,,7.5\n"}, "line 6: no item_id"),
        ({"interactions_csv": CLEAN + "a,b,1,great\n"}, "line 4: rating 'great'"),
        ({"interactions_csv": CLEAN + f"a,{'b' * 257},,"}, "line 4: item_id is longer than 256"),
        ({"interactions_csv": CLEAN.encode("cp1252")}, "encoding"),
        ({"interactions_csv": CLEAN.encode("utf-16")}, "encoding"),
        ({"interactions_csv": "user_id,item_id,Item_ID\n"}, "two columns named 'item_id'"),
        ({"interactions_csv_gz": gzip.compress(CLEAN.encode())[:-9]}, "csv.gz cannot be read"),
        ({"interactions_csv_gz": CLEAN}, "csv.gz cannot be read"),
        ({"interactions_parquet": CLEAN}, "parquet cannot be read"),
        ({"interactions_jsonl": JSON_LINES + "\n\n{oops\n"}, "line 5 is not a JSON object"),
        ({"interactions_jsonl": "user_id,item_id\n"}, "line 1 is not a JSON object"),
        ({"interactions_json": '[{"user_id": 1},\n{"user_id" 2}]'}, "line 2 is not valid JSON"),
        ({"interactions_json": '[{"user_id": 1, "item_id": 2}, 3]'}, "object 2 is not a JSON"),
        ({"interactions_jsonl": JSON_LINES + '\n{"user_id": 1}'}, "line 4: no item_id"),
        ({"interactions_csv": CLEAN, "interactions_tsv": CLEAN}, "both hold interactions"),
        ({"interactions_xlsx": ""}, "interactions.xlsx cannot be read"),
        ({"interactions_zip": CLEAN}, "interactions.zip cannot be read"),
        ({"interactions_avro": ""}, "no interactions table.*found interactions.avro"),
        (
            {"reviews_csv": 'user_id,item_id,text\n1,2,"a\nb"\n3,,c\n'},
            "reviews.csv line 4: no item",
        ),
        ({"reviews_csv": "user_id,item_id\n1,2\n"}, "no text or rating column"),
    ],
)
def test_a_fault_is_named(reading, files, message):
    with pytest.raises(DataError, match=message) as caught:
        reading(**files)
    assert "\n" not in str(caught.value)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
@pytest.mark.parametrize(
    ("name", "top", "line"),
    [
        ("interactions.csv.gz", "", 1),
        ("interactions.csv", "Title\n" + HEADER + FIRST * 100_000, 100_003),
        ("interactions.jsonl.gz", JSON_LINES + "\n", 4),
        ("interactions.jsonl", "", 1),
    ],
    ids=["csv.gz", "csv", "jsonl.gz", "jsonl"],
)
def test_a_line_of_a_gibibyte_is_refused_in_little_memory(tmp_path, name, top, line):
    with (tmp_path / name).open("wb") as file:
        if name.endswith(".gz"):
            file.write(gzip.compress(top.encode()) + gzip.compress(b"x" * MIB) * 1024)
        else:
            file.write(top.encode())
            file.truncate(1024 * MIB)
    command = [sys.executable, "-c", CHECK_IN_LITTLE_MEMORY, "check", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert f"{name} line {line} is over 8 MiB long" in done.stderr
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)


def test_a_row_may_fill_the_limit_which_counts_bytes(reading):
    row = '{"user_id": "u1", "item_id": "a", "note": "é"}'
    row += " " * (8 * MIB - len(row.encode()))
    assert len(reading(interactions_jsonl=f"{row}\n{row}").dataset.events) == 2
    with pytest.raises(DataError, match="line 2 is over 8 MiB"):
        reading(interactions_jsonl=f"{row}\n{row} ")


def test_a_file_in_place_of_the_folder(folder):
    with pytest.raises(DataError, match="is not a folder"):
        read(folder() / "interactions.csv")


def test_nothing_is_left_out_silently(reading):
    result = reading(
        interactions_csv="user_id,item_id,shop\nu1, a,x\n,,\nu2,,x\n1.2E+15,b,x\n",
        items_csv="item_id,brand,size\na,old,\na,new,\nTotal,,\n",
        social_csv="user_id,friend_id\nu1,u1\n",
        products_csv="",
        genet_toml="interactions.skip_incomplete = true",
    )
    assert result.dataset.events["item_id"].to_list() == ["a", "b"]
    assert result.dataset.items.rows() == [("a", ["new"])]
    for note in (
        "files not used: products.csv",
        "columns not used: shop",
        "item_id values trimmed of spaces: 1",
        "seems to have rounded, such as 1.2E+15: 1",
        "left out blank rows: 1",
        "left out rows with no item_id: 1",
        "left out closing rows of totals: 1",
        "rows merged with a later one of the same item_id: 1",
        "size is empty",
        "left out users named as their own friend: 1",
    ):
        assert note in "\n".join(result.notes)


def test_sessions_stand_in_for_users(reading):
    csv = "user_id,session_id,item_id\n,s1,a\nu1,s1,b\n,s2,c\n,u1,d\nu2,,e\n"
    events = reading(interactions_csv=csv).dataset.events
    assert events.select("user_id", "anonymous").rows() == [
        ("u1", False),
        ("u1", False),
        ("s2", True),
        ("session:u1", True),
        ("u2", False),
    ]
    events = reading(interactions_csv="session_id,item_id\ns1,a\n").dataset.events
    assert events.rows() == [("s1", "a", None, None, None, None, True)]
