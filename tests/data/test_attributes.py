from datetime import datetime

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


@pytest.mark.parametrize(
    ("cell", "amount"),
    [
        *((cell, 1234.5) for cell in ("R$ 1.234,50", "1 234,50 zł", "Rs. 1,234.50", "kr. 1234,5")),
        *((cell, 1234.5) for cell in ("CA$1,234.50", "1234.50 PEN", "CHF 1'234.50", "R 1234.50")),
        *(
            (cell, 1200)
            for cell in ("1,200円", "￥1,200", "Rp 1.200", "1.200 ₫", "$1,200", "1200TRY")
        ),
        *(
            (cell, 199)
            for cell in ("199 kr", "199,-", "kr 199:-", "Rs 199/-", "199 Kč", "199 eur", "199 Ft")
        ),
        *((cell, -5) for cell in ("-$5", "SEK -5", "(5 zł)", "-R$ 5")),
    ],
)
def test_prices_in_any_currency(column, cell, amount):
    assert column("price", [cell])[:2] == ("number", [amount])


def test_mixed_currencies_are_reported(column):
    assert "price is in $, JPY, and is not" in column("price", ["$5.50", "-$1", "3", "800 JPY"])[2]


def test_a_currency_makes_a_number_under_any_name(column):
    assert column("価格", ["500円", "80円"])[:2] == ("number", [500.0, 80.0])


@pytest.mark.parametrize("code", ["A{}", "XL {}", "R{}", "AMD {}", "TOP {}", "{} KGS", "{} Ft"])
def test_a_code_is_no_price(column, code):
    assert column("model", [code.format(number) for number in range(50)])[0] == "category"


def test_a_code_among_prices_is_missing(column):
    assert column("price", ["5", "6", "A12", "XL 5"])[1] == [5.0, 6.0, None, None]


def test_a_price_that_may_be_grouped_by_dots_is_ambiguous(column):
    with pytest.raises(DataError, match="ambiguous; set decimal"):
        column("price", ["1.299 kr", "99 kr"])


@pytest.mark.parametrize(
    ("name", "cells", "toml"),
    [
        ("from", ["2021-04-03", "2099-12-25T01:00:00+01:00"], ""),
        ("from", ["03/04/2021", "25/12/2099"], ""),
        ("from", ["Apr 3, 2021", "December 25, 2099"], ""),
        ("created_at", ["1617408000", "4101840000000"], ""),
        ("brand_launch_date", ["20210403", "20991225"], ""),
        ("Release Date", ["44289", "73044"], ""),
        ("from", ["1617408000", "4101840000"], "items.kinds.from = 'date'"),
        ("from", ["2021 093", "2099 359"], "items.date_format = '%Y %j'"),
    ],
)
def test_dates(column, name, cells, toml):
    days = [datetime(2021, 4, 3), datetime(2099, 12, 25), None]
    assert column(name, [*cells, "n/a"], toml)[:2] == ("date", days)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("from", ["03/04/2021", "05/06/2021"]),
        ("from", ["2021-04-03", "spring"]),
        ("serial", ["1617408000", "1617408001"]),
        ("released", ["1999", "2004"]),
        ("version", ["1.2.3", "2021-W05"]),
        ("title", ["2021-04-03"]),
    ],
)
def test_what_may_not_be_dates_stays_as_it_is(column, name, cells):
    assert column(name, cells)[0] in ("category", "text")


def test_an_amount_is_no_date_whatever_else_its_name_says(column):
    assert column("price_added", ["44289", "73044"])[0] == "number"


def test_declared_dates_are_refused_if_ambiguous_and_counted_if_stray(column):
    toml = "items.kinds.from = 'date'"
    with pytest.raises(DataError, match=r"line 2 .*'03/04/2021' is no date.*date_format"):
        column("from", ["03/04/2021", "05/06/2021"], toml)
    _, values, notes = column("from", ["2021-04-03", "spring"], toml)
    assert values == [datetime(2021, 4, 3), None]
    assert "not dates and count as missing, such as 'spring': 1" in notes


def test_rows_of_one_id_complete_each_other(reading):
    csv = "item_id,title,price,brand\na,Scarf,5,Loom\nb,Hat,,\na,,7,\na,,,Brim\nb,,,\n"
    assert reading(items_csv=csv).dataset.items.rows() == [
        ("a", "Scarf", 7.0, ["Brim"]),
        ("b", "Hat", None, None),
    ]


@pytest.mark.parametrize(
    ("name", "cell", "labels"),
    [
        ("Tags", "Wool, Red", ["Wool", "Red"]),
        ("genre", "Action,Drama", ["Action", "Drama"]),
        ("productCategories", "Bars, Hair & Nails", ["Bars", "Hair & Nails"]),
        ("tags", "['Wool', \"Men's, large\"]", ["Wool", "Men's, large"]),
        ("category", "Clothing, Shoes & Jewelry", ["Clothing, Shoes & Jewelry"]),
        ("categories", "Pens, blue|Office", ["Pens, blue", "Office"]),
        ("brand", "Smith, Inc.", ["Smith, Inc."]),
        ("city", "Portland, OR", ["Portland, OR"]),
    ],
)
def test_commas_join_tags_and_not_names(column, name, cell, labels):
    assert column(name, [cell])[1] == [labels]
