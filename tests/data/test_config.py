"""genet.toml, and every example of it in docs/data.md."""

import gzip
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from genet_core.errors import DataError
from genet_training.data import read
from tests.data.saving import zipped

MANUAL = (Path(__file__).parents[2] / "docs/data.md").read_text(encoding="utf-8")
EXAMPLES = dict(re.findall(r"^#+ ([^\n]+)\n(?:(?!\n#).)*?```toml\n(.*?)```", MANUAL, re.M | re.S))


@pytest.fixture
def example(tmp_path):
    """Read files in a publisher's layout with the example under a heading."""

    def follow(heading, files):
        for name, text in {**files, "genet.toml": EXAMPLES[heading]}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read(tmp_path)

    return follow


def test_every_example_is_tried():
    assert set(EXAMPLES) == {
        "Parts",
        "SQL",
        "genet.toml",
        "MovieLens",
        "RecBole",
        "Amazon reviews",
        "SNAP check-ins",
    }


def test_the_general_example(example):
    files = {
        "orders.csv": "Buyer;Article;Ordered\n1;a;03.04.2021 10:00\n",
        "items.csv": 'item_id,size,tags,internal_note\na,3,"x,y",secret\n',
    }
    result = example("genet.toml", files)
    assert result.dataset.events.row(0)[:3] == ("1", "a", 1617444000.0)
    assert result.dataset.items.rows() == [("a", 3.0, ["x", "y"])]
    assert result.dataset.event_weights == {"tap": 1.0, "storno": "refund"}
    assert result.training == {"seed": 7, "sequence.epochs": 10}


def test_parts(example):
    files = {
        "log/2024-05/0.csv.gz": gzip.compress(b"user_id,item_id\n1,a"),
        "export.zip": zipped({"products.csv": "sku\na", "orders.csv": "other\nb"}),
        "customers/0.csv": "id\n1",
    }
    dataset = example("Parts", files).dataset
    assert dataset.events.row(0)[:2] == ("1", "a")
    assert (dataset.items.rows(), dataset.users.rows()) == ([("a",)], [("1",)])


def test_sql(example, tmp_path, monkeypatch):
    tables = {
        "GENET_DATABASE_URL": "orders AS SELECT 1 buyer, 'a' sku, 1617444000 placed",
        "CATALOGUE_URL": "products AS SELECT 'a' sku, 'Mug' title, 9.5 price",
    }
    for variable, table in tables.items():
        with closing(sqlite3.connect(tmp_path / variable)) as connection:
            connection.execute(f"CREATE TABLE {table}")
        monkeypatch.setenv(variable, f"sqlite:///{tmp_path / variable}")
    dataset = example("SQL", {}).dataset
    assert dataset.events.row(0)[:3] == ("1", "a", 1617444000.0)
    assert dataset.items.rows() == [("a", "Mug", 9.5)]


def test_movielens(example):
    files = {
        "ratings.csv": "userId,movieId,rating,timestamp\n1,5,4.0,964982703\n",
        "movies.csv": 'movieId,title,genres\n5,"Film, The (1995)",Comedy|Drama\n',
    }
    dataset = example("MovieLens", files).dataset
    assert dataset.events.rows() == [("1", "5", 964982703.0, None, 4.0, None, False)]
    assert dataset.items.rows() == [("5", "Film, The (1995)", ["Comedy", "Drama"])]


def test_recbole(example):
    files = {
        "ml-100k.inter": "user_id:token\titem_id:token\trating:float\ttimestamp:float\n"
        "1\t5\t3\t881250949\n",
        "ml-100k.item": "item_id:token\tmovie_title:token_seq\tyear:token\tclass:token_seq\n"
        '5\t"A" Film\t1995\tComedy Drama\n',
        "ml-100k.user": "user_id:token\tage:token\tzip_code:token\n1\t24\t05711\n",
    }
    dataset = example("RecBole", files).dataset
    assert dataset.events.rows() == [("1", "5", 881250949.0, None, 3.0, None, False)]
    assert dataset.items.rows() == [("5", '"A" Film', 1995.0, ["Comedy", "Drama"])]
    assert dataset.users.rows() == [("1", 24.0, ["05711"])]


def test_amazon(example):
    review = (
        '{"overall": 5.0, "reviewTime": "09 4, 2015", "reviewerID": "A1", "asin": "0001", '
        '"style": {"Size:": " Big"}, "reviewText": "Fine.", "unixReviewTime": 1441324800}\n'
    )
    meta = (
        '{"asin": "0001", "title": "Mug", "brand": "Acme", "category": ["Home", "Cups"], '
        '"price": "$9.50", "also_buy": ["0002"], "details": {"a": 1}}\n'
    )
    dataset = example("Amazon reviews", {"reviews.json": review, "meta.json": meta}).dataset
    assert dataset.events.rows() == [("A1", "0001", 1441324800.0, None, 5.0, None, False)]
    assert dataset.reviews.rows() == [("A1", "0001", 5.0, "Fine.")]
    assert dataset.items.rows() == [("0001", "Mug", ["Acme"], ["Home", "Cups"], 9.5)]


def test_snap(example):
    files = {
        "checkins.txt": "0\t2010-10-19T23:55:27Z\t30.25\t-97.75\t22\n"
        "1\t2010-10-18T22:17:43Z\t30.25\t-97.75\t22\n",
        "edges.txt": "0\t1\n1\t0\n",
    }
    dataset = example("SNAP check-ins", files).dataset
    assert dataset.events[:, :3].rows() == [("1", "22", 1287440263.0), ("0", "22", 1287532527.0)]
    assert dataset.items.rows() == [("22", 30.25, -97.75)]
    assert dataset.social.rows() == [("0", "1"), ("1", "0")]


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("[intractions]", r"unknown key intractions \(known: interactions, items"),
        ("items.time_format = '%Y'", r"unknown key items.time_format \(known: file"),
        ("interactions.columns.user = 'user_id'", "unknown key interactions.columns.user "),
        ("interactions.columns.timestamp = 'when'", "no column 'when'.*'user_id', 'item_id'"),
        ("items.kinds.prize = 'number'", "items.kinds.prize: .* found lat, price"),
        (
            "items.kinds.price = 'float'",
            "items.kinds.price: .*'category', 'date', 'number' or 'text'",
        ),
        ("items.kinds.lat = 'text'", "lat is a coordinate"),
        ("items.attributes = ['prize']", "no column 'prize'"),
        ("items.file = 'gone.csv'", "items.file: .* has no 'gone.csv'"),
        ("items.encoding = 'hex'", "not an encoding"),
        ("items.separator = ''", "items.separator"),
        ("items = { file = 'items.csv', query = 'SELECT 1' }", "items: .*file or query"),
        ("event_weights.view = nan", "event_weights.view"),
        ("[items", "cannot be read as TOML.*at end of document"),
    ],
)
def test_a_mistake_in_the_settings_is_named(reading, toml, message):
    with pytest.raises(DataError, match=message):
        reading(genet_toml=toml, items_csv="item_id,price,lat\na,1,2\n")
