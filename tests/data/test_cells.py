"""A cell arrives as it was written, whatever its type, quoting and neighbours."""

import csv
import io
import json
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from genet_core.errors import DataError
from tests.data.saving import json_lines, parquet

KEY = UUID("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11")
MOMENT = datetime(2021, 3, 25, 18, 30, tzinfo=UTC)
SKIP = "reviews.skip_incomplete = true"
quick = settings(
    derandomize=True,
    deadline=None,
    max_examples=20,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
texts = st.lists(st.text('ab"\\,;:|\t\n é').map(lambda text: f"<{text}>"), min_size=1, max_size=6)


@quick
@given(texts, st.sampled_from(",;\t|"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_what_a_csv_writer_wrote_is_read(reading, texts, separator, quoting):
    file = io.StringIO()
    rows = [("user_id", "text", "item_id"), *(("u", text, "a") for text in texts)]
    csv.writer(file, delimiter=separator, quoting=quoting).writerows(rows)
    assert reading(reviews_csv=file.getvalue()).dataset.reviews["text"].to_list() == texts


@quick
@given(texts, st.data())
def test_a_malformed_row_is_named_or_skipped_alone(reading, texts, data):
    rows = ['u,a,"{}"\n'.format(text.replace('"', '""')) for text in texts]
    at = data.draw(st.integers(0, len(rows)))
    rows.insert(at, data.draw(st.sampled_from(["u,a\n", "u,a,b,c\n", 'u,a,"open\n', 'u,"a"b,c\n'])))
    file, line = "user_id,item_id,text\n" + "".join(rows), 2 + "".join(rows[:at]).count("\n")
    with pytest.raises(DataError, match=f"line {line} .*skip_incomplete"):
        reading(reviews_csv=file)
    result = reading(reviews_csv=file, genet_toml=SKIP)
    assert result.dataset.reviews["text"].to_list() == texts
    assert f"malformed rows, such as reviews.csv line {line}: 1" in result.notes[-1]


@pytest.mark.parametrize("separator", [";", "::"])
@pytest.mark.parametrize("text", ['The "Red" Boat', '12"', '"a";b::c', 'C:\\ "\\'])
def test_quotes_after_backslashes(reading, separator, text):
    rows = [("item_id", "title", "brand"), ("a", text, "x"), ("b", "plain", "y")]
    file = "".join(separator.join(map(json.dumps, row)) + "\n" for row in rows)
    assert reading(items_csv=file).dataset.items["title"].to_list() == [text, "plain"]


def test_a_late_quote_leaves_lines_counted(reading):
    file = "user_id,item_id\n" + "user,item\n" * 150_000 + '"a\nb",c\n\nd\n'
    with pytest.raises(DataError, match="line 150005 does not have"):
        reading(interactions_csv=file)


def test_unreadable_rows_are_skipped_and_counted(reading):
    good = [{"user_id": "u", "item_id": "a", "timestamp": "25/03/2021", "rating": 4}] * 3
    file = json_lines([good[0] | {"timestamp": "soon"}, good[0] | {"rating": "great"}, *good])
    result = reading(
        interactions_jsonl=file + '{"user', genet_toml=SKIP.replace("reviews", "interactions")
    )
    assert len(result.dataset.events) == 3
    assert "malformed rows, such as interactions.jsonl line 6: 1" in result.notes[0]
    assert "left out rows with an unreadable rating or timestamp: 2" in result.notes[1]


def test_a_column_that_is_wrong_throughout_is_not_skipped(reading):
    with pytest.raises(DataError, match="ambiguous"):
        reading(
            interactions_csv="user_id,item_id,date\nu,a,03/04/2021\nu,b,05/06/2021\n",
            genet_toml="interactions.skip_incomplete = true",
        )


def test_whole_floats_are_whole_ids_in_every_table(reading):
    kept = ["1.10", "007", "1.0.3", "007.0", "v1.0", "10.", "1.05", "100"]
    ids = ["200.0", "0.0", "-3.000000000", *kept]
    file = "user_id,item_id,friend_id,text\n" + "".join(f"{it},{it},9.0,x\n" for it in ids)
    tables = ("interactions", "items", "users", "social", "reviews")
    dataset = reading({f"{table}.csv": file for table in tables}).dataset
    for table in (dataset.events, dataset.items, dataset.users, dataset.social, dataset.reviews):
        assert table[:, 0].to_list() == ["200", "0", "-3", *kept]
    assert set(dataset.social["friend_id"]) == {"9"}


def test_json_keeps_long_numbers_and_survives_half_an_emoji(reading):
    line = '{"id": 123456789012345678901234567890, "title": "a\\ud83d", "\\ud83d x": NaN}'
    items = reading(items_jsonl=line).dataset.items
    assert items.rows() == [("123456789012345678901234567890", "a?")]


@pytest.mark.parametrize(
    ("values", "spelt"),
    [
        (pa.array([Decimal(100)], pa.decimal128(38, 9)), "100"),
        (pa.array([Decimal(100)], pa.decimal128(20, 0)), "100"),
        (pa.array([KEY.bytes], pa.uuid()), str(KEY)),
        (pa.array([UUID(int=1).bytes], pa.binary()), str(UUID(int=1))),
        (pa.array([b"sixteen letters!"], pa.binary(16)), "sixteen letters!"),
        (pa.array([b"\xff\x00\x10"]), "ff0010"),
        (pa.array(["007"]).dictionary_encode(), "007"),
        (pa.array([100.0]).dictionary_encode(), "100"),
        (pa.array([100.0], pa.float32()), "100"),
        (pa.array([2**64 - 1], pa.uint64()), str(2**64 - 1)),
    ],
    ids=str,
)
def test_typed_ids(reading, values, spelt):
    users = reading(users_parquet=parquet(pa.table({"user_id": values}))).dataset.users
    assert users.rows() == [(spelt,)]


@pytest.mark.parametrize("zone", ["+05:30", "-03:00", "UTC", "America/New_York", None])
@pytest.mark.parametrize("unit", ["s", "ns"])
def test_any_zone_gives_the_instant(reading, zone, unit):
    times = pa.array([MOMENT], pa.timestamp(unit, zone))
    file = parquet(pa.table({"user_id": [1], "item_id": [2], "timestamp": times}))
    dataset = reading(interactions_parquet=file, items_parquet=file).dataset
    assert dataset.events["timestamp"].to_list() == [MOMENT.timestamp()]
    assert dataset.items["timestamp"].to_list() == [MOMENT.replace(tzinfo=None)]


def test_the_types_of_pandas(reading):
    india = timezone(timedelta(hours=5, minutes=30))
    columns = {
        "brand": (pd.Categorical(["x", None]), ["x"]),
        "stock": (pd.array([3, None], dtype="Int8"), 3.0),
        "fresh": (pd.array([True, None], dtype="boolean"), ["true"]),
        "weight": (pd.array([0.5, None], dtype="float16"), 0.5),
        "price": ([Decimal("1.50"), None], 1.5),
        "added": ([MOMENT.astimezone(india), None], MOMENT.replace(tzinfo=None)),
        "day": ([date(2021, 3, 25), None], datetime(2021, 3, 25)),
        "duration": ([timedelta(minutes=2), None], 120.0),
        "tags": ([["a, b"], None], ["a, b"]),
    }
    frame = pd.DataFrame({name: values for name, (values, _) in columns.items()})
    frame = frame.assign(nothing=None).set_axis(pd.Index([7, 8], name="item_id"))
    assert reading(items_parquet=parquet(frame)).dataset.items.rows() == [
        ("7", *(value for _, value in columns.values())),
        ("8", *[None] * len(columns)),
    ]


def test_a_filtered_frame_of_pandas_gains_no_attribute(reading):
    frame = pd.DataFrame({"item_id": list("abcd")}).iloc[[0, 1, 3]]
    assert reading(items_parquet=parquet(frame)).dataset.items.columns == ["item_id"]


def test_the_types_of_polars(reading):
    frame = pl.DataFrame(
        {
            "item_id": pl.Series([2**100], dtype=pl.Int128),
            "brand": pl.Series(["x"], dtype=pl.Enum(["x", "y"])),
            "genres": pl.Series([["a", "b"]], dtype=pl.List(pl.Categorical)),
            "sizes": pl.Series([[1.0, 2.5]], dtype=pl.Array(pl.Float32, 2)),
            "makers": [[KEY.bytes]],
            "opens": [time(9, 30)],
            "none": [[]],
            "^a.*$": ["x"],
        }
    )
    assert reading(items_parquet=parquet(frame)).dataset.items.rows() == [
        (str(2**100), ["x"], ["a", "b"], ["1", "2.5"], [str(KEY)], ["09:30:00"], ["x"])
    ]


def test_a_map_gives_fields_as_an_object_does(reading):
    pairs = pa.array([[("product_id", "a"), ("page", "/")]], pa.map_(pa.string(), pa.string()))
    file = parquet(pa.table({"user_id": [1], "properties": pairs}))
    assert reading(interactions_parquet=file).dataset.events["item_id"].to_list() == ["a"]
