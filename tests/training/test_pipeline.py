from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from genet_core.engine import Engine
from genet_core.errors import DataError
from genet_core.query import Event, Query
from genet_core.serialisation import npy, shapes
from genet_core.serialisation.folder import load_model, save_model
from genet_core.serialisation.layout import CURRENT
from genet_training.data.dataset import EVENTS, Dataset
from genet_training.pipeline import train
from genet_training.recipes import configured
from genet_training.validation.comparison import CLEARLY, Comparison
from genet_training.validation.gate import TOLERATED
from tests.synthetic import group_of, shop

QUICK = {
    "pretraining.epochs": 3,
    "long_term.epochs": 2,
    "sequence.epochs": 3,
    "ranking.steps": 50,
    "long_term.content_steps": 10,
}


def trained(dataset, recipe="default", **changes):
    result = train(dataset, configured(recipe, QUICK | changes), progress=False)
    shapes.check(result.model, CURRENT)
    return result


def events(rows):
    def event(user, item, kind=None):
        return user, item, None, kind, None, None, False

    return pl.DataFrame([event(*row) for row in rows], EVENTS, orient="row")


def weights(model):
    return {name: value.tobytes() for name, value in npy.leaves(model) if name != "metadata"}


def test_a_seed_reproduces_a_run():
    first, again, other = (trained(shop(), seed=seed).model for seed in (1, 1, 2))
    assert weights(first) == weights(again)
    assert weights(first)["records"] != weights(other)["records"]


def test_the_shipped_model_holds_every_event(shop_model):
    people = Engine(load_model(shop_model)).users
    for user, items in shop().events.group_by("user_id").agg("item_id").rows():
        assert [event.item_id for event in people.history(user)] == items


def test_an_item_met_only_in_held_out_events_is_learnt():
    dataset = shop(60, 60)
    last = events([(f"u{user}", "late") for user in range(0, 60, 6)])
    engine = Engine(trained(replace(dataset, events=pl.concat([dataset.events, last]))).model)
    assert engine.catalogue.describe("late")["events"] == 10
    assert not engine.catalogue.new_among(["late"])


@pytest.mark.parametrize("recipe", ["default", "paper"])
@pytest.mark.parametrize("kept", [(), ("items",), ("social",), ("items", "users", "social")])
def test_any_mix_of_side_information_finds_the_tastes(recipe, kept):
    full = shop(120, 120)
    untimed = full.events.with_columns(timestamp=pl.lit(None, pl.Float64))
    dataset = Dataset(untimed, **{name: getattr(full, name) for name in kept})
    engine = Engine(trained(dataset, recipe, **{"long_term.epochs": 10}).model)
    users = [f"u{n}" for n in range(30)]
    hits = [
        group_of(item) == group_of(user)
        for user in users
        for item in engine.ask(Query(user_id=user, k=3)).item_ids
    ]
    assert np.mean(hits) > 0.7


@pytest.mark.parametrize("recipe", ["default", "paper"])
@pytest.mark.parametrize(
    "rows", [[("u", "a")], [("u", "a"), ("u", "a")], [("u", "a"), ("u", "b"), ("v", "a")]]
)
def test_tiny_data_trains_and_serves(recipe, rows, tmp_path):
    candidate = trained(Dataset(events(rows)), recipe)
    save_model(candidate.model, tmp_path)
    engine = Engine(load_model(tmp_path))
    assert candidate.verdict(None).accepted
    assert candidate.verdict(engine.model).accepted
    assert engine.ask(Query(k=1)).item_ids == ["a"]
    listed = engine.ask(Query("next", "u", repeats="allow", explain=True, diversity=1)).item_ids
    assert sorted(listed) == sorted({item for _, item in rows})


def test_sessions_alone_train_a_model_without_users():
    sessions = shop().events.with_columns(anonymous=True)
    engine = Engine(trained(Dataset(sessions)).model)
    assert len(engine.model.user_ids) == 0
    assert "i18" in engine.ask(Query("next", events=[Event("i6"), Event("i12")], k=3)).item_ids


def test_data_without_tastes_is_served_no_worse_than_by_popularity():
    random = np.random.default_rng(0)
    odds = 1 / np.arange(1, 201)
    picks = [random.choice(200, 5, replace=False, p=odds / odds.sum()) for _ in range(1500)]
    rows = [(f"u{user}", f"i{item}") for user, items in enumerate(picks) for item in items]
    figures = trained(Dataset(events(rows))).model.metadata.validation
    assert figures["ndcg@10"] >= 0.97 * figures["popularity ndcg@10"] > 0.1


def test_the_data_decides_whether_users_repeat(shop_model):
    assert not load_model(shop_model).metadata.repeats
    rows = [(f"u{user}", f"i{user + step % 2}") for user in range(20) for step in range(6)]
    engine = Engine(trained(Dataset(events(rows))).model)
    assert set(engine.ask(Query(user_id="u3", k=2)).item_ids) == {"i3", "i4"}
    assert not {"i3", "i4"} & set(engine.ask(Query(user_id="u3", repeats="never")).item_ids)


def test_event_weights_can_be_changed():
    rows = [("u", "a", "view"), ("u", "b", "Returned"), ("v", "b", "ping"), ("v", "a", "view")]
    dataset = Dataset(events(rows), event_weights={"returned": -1, "Ping": 0})
    engine = Engine(trained(dataset).model)
    assert engine.ask(Query(user_id="u", repeats="allow")).item_ids == ["a"]
    assert [event.item_id for event in engine.users.history("v")] == ["a"]


def test_a_dislike_lowers_what_follows_it_even_if_people_went_on_to_that():
    dataset = shop()
    rated = dataset.events.with_columns(
        rating=pl.when(pl.int_range(pl.len()) % 7 == 0).then(1.0).otherwise(5.0)
    )
    engine = Engine(trained(replace(dataset, events=rated), **{"ranking.steps": 300}).model)
    for item in range(1, 100, 6):
        asked = Query("next", candidates=[f"i{item + 6}"])
        walks = ([Event("i2"), Event("i8"), Event(f"i{n}", rating=1)] for n in (item, item + 3))
        near, far = (engine.ask(replace(asked, events=events)).scores for events in walks)
        assert near < far


def test_nothing_but_dislikes_is_refused():
    with pytest.raises(DataError, match="no event in favour"):
        trained(Dataset(events([("u", "a", "dislike")])))


def test_a_model_is_compared_with_the_current_one_only_on_events_new_to_both(shop_model):
    current = load_model(shop_model)
    unchanged = trained(shop())
    assert len(unchanged.held_out.against(unchanged.draft, current).own) == 0
    dataset = shop()
    last = dataset.events.group_by("user_id", maintain_order=True).last()
    stepped = last.with_columns(
        item_id=pl.format("i{}", (pl.col("item_id").str.slice(1).cast(int) + 6) % 240)
    )
    grown = replace(dataset, events=pl.concat([dataset.events, stepped]))
    crippled = trained(grown, "paper", **{"long_term.epochs": 0, "sequence.epochs": 0})
    assert crippled.held_out.against(crippled.draft, current).behind(CLEARLY, TOLERATED)
    assert not crippled.verdict(current).accepted


def test_only_a_clear_loss_refuses_a_model():
    rival = np.tile([1.0, 0.0], 50)
    assert not Comparison(np.roll(rival, 1) * 0.9, rival).behind(CLEARLY, TOLERATED)
    assert Comparison(rival * 0.5, rival).behind(CLEARLY, TOLERATED)
    assert not Comparison(rival[:10] * 0, rival[:10]).behind(CLEARLY, TOLERATED)


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"sequence.epoch": 1}, "expected epochs"), ({"dim": 0}, "dim: Input should be greater")],
)
def test_a_wrong_setting_is_named(changes, message):
    with pytest.raises(DataError, match=message):
        configured("default", changes)


def test_an_item_that_every_buyer_returned_is_last_for_everyone_else():
    """Choices are random here, so what the ranker learns of popularity may point either way."""
    random = np.random.default_rng(0)
    rows = [
        (f"u{n}", f"i{item}", "purchase")
        for n in range(120)
        for item in random.permutation(40)[:10]
    ]
    rows += [(f"u{n}", "lemon", kind) for n in range(0, 120, 2) for kind in ("purchase", "return")]
    engine = Engine(
        train(Dataset(events(rows)), configured("default", QUICK), progress=False).model
    )
    queries = [
        Query(route, f"u{n}", k=41) for n in range(1, 120, 2) for route in ("next", "recommend")
    ]
    assert {listing.item_ids[-1] for listing in engine.answer(queries)} == {"lemon"}
