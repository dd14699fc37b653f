import pytest

from genet_core.errors import DataError
from genet_training.data.dataset import kinds


@pytest.fixture
def column(reading):
    """Read one attribute from its cells."""

    def read(name, cells, toml="", separator="\t"):
        rows = "".join(f"i{row}{separator}{cell}\n" for row, cell in enumerate(cells))
        result = reading(items_csv=f"item_id{separator}{name}\n{rows}", genet_toml=toml)
        items = result.dataset.items
        return *kinds(items).values(), items[:, 1].to_list(), "\n".join(result.notes)

    return read


@pytest.mark.parametrize(
    ("name", "cells", "kind", "values"),
    [
        ("brand", ["274", "274.0", ""], "category", [["274"], ["274"], None]),
        ("category", ["1|2|1", " a | b", "|"], "category", [["1", "2"], ["a", "b"], None]),
        ("country", ["NA", "None"], "category", [["NA"], ["None"]]),
        ("in_stock", ["TRUE", "false"], "category", [["true"], ["false"]]),
        ("colour", ["3", "4"], "category", [["3"], ["4"]]),
        ("brand_name", ["Long name of a maker"], "category", [["Long name of a maker"]]),
        ("price", ["5", "20"], "number", [5.0, 20.0]),
        ("categoryCount", ["5", "20"], "number", [5.0, 20.0]),
        ("abv", ["4.5", "5"], "number", [4.5, 5.0]),
        ("serial", [str(n) for n in range(50)], "number", [float(n) for n in range(50)]),
        ("price", ["$1,234.50", "9.99 USD", "(2)", "3-"], "number", [1234.5, 9.99, -2.0, -3.0]),
        ("price", ["1.234,5", "9,9 €", "1 000", "1.000"], "number", [1234.5, 9.9, 1000.0, 1000.0]),
        ("price", ["\u22121.5", "\uff14", "1.234"], "number", [-1.5, 4.0, 1.234]),
        ("price", ["cheap", "dear"], "category", [["cheap"], ["dear"]]),
        ("title", ["1984", "A|B"], "text", ["1984", "A|B"]),
        ("blurb", ["A mug that keeps tea warm"], "text", ["A mug that keeps tea warm"]),
    ],
)  # fmt: skip
def test_kinds_and_values(column, name, cells, kind, values):
    assert column(name, cells)[:2] == (kind, values)


def test_a_dash_and_a_blank_in_a_price_are_counted_as_missing(column):
    kind, values, notes = column("price", ["9.5", "-", ""])
    assert (kind, values) == ("number", [9.5, None, None])
    assert "price is a number (2 of 3 missing)" in notes


def test_words_and_infinity_among_numbers_are_reported(column):
    _, values, notes = column("price", ["9.5", "2", "call us", "inf"])
    assert values == [9.5, 2.0, None, None]
    assert "such as 'call us': 2" in notes


@pytest.mark.parametrize(("cell", "separator"), [("1,234", "\t"), ("1.234", ";")])
def test_an_ambiguous_number_asks_for_the_decimal_mark(column, cell, separator):
    with pytest.raises(DataError, match=r"line 3: price .* is ambiguous; set decimal"):
        column("price", ["5", cell], separator=separator)
    values = {
        column("price", [cell], f"items.decimal = '{mark}'", separator)[1][0] for mark in ".,"
    }
    assert values == {1.234, 1234.0}


def test_two_decimal_marks_in_a_column_are_refused(column):
    with pytest.raises(DataError, match="one decimal mark"):
        column("price", ["9.5", "9,5"])


def test_kinds_can_be_set(column):
    assert column("Size", ["3"], "items.kinds.Size = 'number'")[:2] == ("number", [3.0])
    assert column("price", ["3"], "items.kinds.price = 'category'")[:2] == ("category", [["3"]])
    assert column("price", [""], "items.kinds.price = 'number'")[:2] == ("number", [None])


def test_names_are_tidied(reading):
    csv = "Latitude,LNG,ID,Release Year,shelfLife\n40.7,-74,a,1999,x\n"
    items = reading(items_csv=csv).dataset.items
    assert items.columns == ["item_id", "lat", "lon", "release_year", "shelfLife"]
    assert items.rows() == [("a", 40.7, -74.0, 1999.0, ["x"])]


def test_swapped_coordinates_are_refused(reading):
    with pytest.raises(DataError, match=r"line 2: lat -122\.4 is outside -90 to 90"):
        reading(items_csv="item_id,lat,lon\na,-122.4,37.8\n")
