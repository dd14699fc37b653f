"""From data frames to lists, in one process."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from genet_core.errors import DataError, ModelError, RequestError
from genet_recommender import Recommender, train
from tests.cli.running import SHORT
from tests.synthetic import shop

BRIEFLY = {"training": SHORT}


@pytest.fixture(scope="module")
def frames():
    """The shop as pandas holds it, with whole numbers for ids."""
    data = shop()
    events = pd.DataFrame(
        {
            "Customer ID": data.events["user_id"].str.slice(1).cast(float).to_numpy(),
            "StockCode": [id_ if id_ == "i7" else int(id_[1:]) for id_ in data.events["item_id"]],
            "date": pd.to_datetime(data.events["timestamp"].to_numpy(), unit="s", utc=True),
        }
    )
    items = pd.DataFrame(
        {
            "brand": pd.Categorical([f"brand{n % 12}" for n in range(240)]),
            "stock": pd.array([n or None for n in range(240)], "Int64"),
            "released": pd.date_range("2023-01-01", periods=240),
        },
        pd.RangeIndex(240, name="item_id"),
    )
    return events, items


@pytest.fixture(scope="module")
def trained(frames, tmp_path_factory):
    models = tmp_path_factory.mktemp("notebook") / "models"
    users = pl.LazyFrame({"user_id": range(300), "country": ["NO", "SE"] * 150})
    return models, train(*frames, users, models=models, config=BRIEFLY, quiet=True)


@pytest.fixture
def recommender(trained):
    with Recommender(trained[0]) as recommender:
        yield recommender


def test_frames_train_a_version_without_torch_in_this_process(recommender, trained):
    assert (recommender.version, "torch" in sys.modules) == (trained[1], False)
    assert recommender.recommend(np.int64(3)).source == "history"
    last_week = {"released": {"gt": "now-7d"}, "stock": {"lt": 238}}
    found = recommender.recommend(filter=last_week, timestamp="2023-08-28", with_attributes=True)
    assert sorted(found.item_ids) == ["233", "234", "235", "236", "237"]
    assert "2023-08-22" in [attributes["released"] for attributes in found.attributes]


def test_arrays_stand_for_lists(recommender):
    plain = recommender.next(items=["1", "13"], k=3, exclude=["19"])
    assert (
        recommender.next(items=np.array([1, 13]), k=np.int32(3), exclude=pd.Series([19.0])) == plain
    )


@pytest.mark.parametrize("route", ["recommend", "next"])
def test_many_users_get_the_lists_that_each_would(recommender, route):
    users, many = np.array([5, 999, 5, 8]), getattr(recommender, f"{route}_many")
    frame = many(users, k=3, explain=True, with_attributes=True)
    singly = [getattr(recommender, route)(user, k=3) for user in users]
    assert frame["item_id"].to_list() == [id_ for one in singly for id_ in one.item_ids]
    assert frame.select("user_id", "rank", "source").row(4) == ("999", 2, "popular")
    assert frame.row(0, named=True).keys() >= {"score", "reasons", "attributes"}
    assert many([]).shape == (0, 5)
    with pytest.raises(RequestError, match=r"user_ids\.1"):
        many([1, np.nan])


def test_unusable_frames_raise_their_cause(tmp_path):
    with pytest.raises(DataError, match=r"^interactions row 2: rating 'good' is not a number"):
        rows = {"user_id": [1, 2], "item_id": [1, 2], "rating": ["4", "good"]}
        train(pl.DataFrame(rows), models=tmp_path, quiet=True)
    with pytest.raises(DataError, match="items is a list"):
        train(None, [], models=tmp_path)


def test_a_refused_version_raises_its_findings(frames, trained, capsys):
    with pytest.raises(ModelError, match=r"(?s)^Version .* was refused:.*stays current"):
        train(frames[0].head(200), models=trained[0], config=BRIEFLY)
    assert "Trained in" in capsys.readouterr().out


def test_the_documented_example_runs(shop_data, tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GENET_SET", " ".join(f"{key}={value}" for key, value in SHORT.items()))
    shutil.copytree(shop_data, "data")
    exec(page.partition("```python")[2].partition("```")[0], {})
    assert "shape: (5, 5)" in capsys.readouterr().out
