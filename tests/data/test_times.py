"""One instant, however it is written, and the same in a file as in a request."""

from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from genet_core.errors import DataError
from genet_core.inputs.times import EARLIEST, LATEST, epoch_seconds

INSTANT = 1616697000.0
SPELLINGS = [
    1616697000,
    "1616697000.0",
    1616697000000,
    1616697000000000,
    1616697000000000000,
    "2021-03-25T18:30:00Z",
    "2021-03-25T18:30",
    "2021-03-25 18:30:00.000 UTC",
    "2021-03-26T00:00:00+05:30",
    "2021-03-25 13:30:00-05",
    "20210325T183000z",
]
instants = st.datetimes(datetime(1974, 1, 1), datetime(2026, 1, 1), timezones=st.just(UTC))
zones = st.integers(-14 * 4, 14 * 4).map(
    lambda quarters: timezone(timedelta(minutes=15 * quarters))
)
quick = settings(
    derandomize=True,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


@st.composite
def written_times(draw):
    moment = draw(instants).replace(microsecond=draw(st.sampled_from([0, 250_000])))
    iso = moment.astimezone(draw(zones)).isoformat(draw(st.sampled_from("T ")))
    seconds = moment.timestamp()
    naive = moment.replace(tzinfo=None).isoformat()
    return draw(st.sampled_from([iso, naive, seconds, round(seconds * 1000)])), seconds


@pytest.fixture
def events(reading):
    """Read events named 0, 1, 2... with these times."""

    def read(times, toml=""):
        rows = "".join(f"u{row}\t{row}\t{time}\n" for row, time in enumerate(times))
        tsv = "user_id\titem_id\ttimestamp\n" + rows
        return reading(interactions_tsv=tsv, genet_toml=toml).dataset.events

    return read


def test_spellings_give_one_instant(events):
    assert {epoch_seconds(spelling) for spelling in SPELLINGS} == {INSTANT}
    assert events(SPELLINGS)["timestamp"].to_list() == [INSTANT] * len(SPELLINGS)


@quick
@given(st.lists(written_times(), min_size=1, max_size=12))
def test_files_and_requests_read_the_instant_written(events, times):
    written, seconds = zip(*times, strict=True)
    assert [epoch_seconds(value) for value in written] == list(seconds)
    assert events(written)["timestamp"].to_list() == sorted(seconds)


@settings(quick, max_examples=500)
@given(st.text() | st.text("0123456789-:T+.Ze ") | st.floats() | st.integers())
def test_any_value_is_a_plausible_time_or_order_or_refused_with_the_fix(value):
    try:
        seconds = epoch_seconds(value)
    except ValueError as error:
        assert "ISO 8601" in str(error)
    else:
        assert seconds is None or EARLIEST <= seconds < LATEST


@pytest.mark.parametrize(
    "times",
    [
        ["25/03/2021 18:30", "01/04/2021"],
        ["3/25/2021 6:30 PM", "4/1/2021 12:00:00 AM"],
        ["25.03.2021 18:30:00", "1.4.2021"],
        ["2021/03/25 18:30", "2021/04/01"],
        ["25 Mar 2021 18:30", "1 April 2021"],
        ["March 25, 2021 6:30 pm", "Apr 1, 2021"],
    ],
)
def test_a_column_settles_its_own_spelling(events, times):
    assert events(times)["timestamp"].to_list() == [INSTANT, 1617235200.0]


def test_an_ambiguous_date_asks_for_the_format(events):
    with pytest.raises(ValueError, match="ambiguous"):
        epoch_seconds("03-04-2021")
    with pytest.raises(DataError, match=r"line 2: .*'03-04-2021' is ambiguous.*time_format"):
        events(["03-04-2021", "05-06-2021"])
    third_of_april = events(["03-04-2021"], "interactions.time_format = '%d-%m-%Y'")
    assert third_of_april["timestamp"].to_list() == [1617408000.0]


@pytest.mark.parametrize(
    "wrong",
    ["soon", "25/03/21", "21-03-25 10:00:00", "2021-02-30", "20210325183000", "inf", "1e999"],
)
def test_what_is_no_time_is_refused(events, wrong):
    with pytest.raises(ValueError, match="ISO 8601"):
        epoch_seconds(wrong)
    with pytest.raises(DataError, match=r"line 3: timestamp .*time_format"):
        events([INSTANT, wrong])


@pytest.mark.parametrize("time_format", ["%Y/%m/%d", "%Q", "%H"])
def test_a_format_that_does_not_fit_is_refused(events, time_format):
    with pytest.raises(DataError, match="time_format"):
        events(["03-04-2021"], f"interactions.time_format = '{time_format}'")


def test_small_numbers_give_order_alone_and_ties_keep_file_order(events):
    assert epoch_seconds(7) is None
    table = events([10, 9] * 500)
    assert table["item_id"].cast(int).to_list() == [*range(1, 1000, 2), *range(0, 1000, 2)]
    assert table["timestamp"].count() == 0


def test_a_row_without_time_stays_after_the_row_above(events):
    table = events(["", INSTANT + 5, "n/a", INSTANT])
    assert table.select("item_id", "timestamp").rows() == [
        ("0", None),
        ("3", INSTANT),
        ("1", INSTANT + 5),
        ("2", None),
    ]
