"""Each check of the gate, on exports of the made-up shop."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from genet_core.serialisation.folder import load_model
from genet_training.data import read
from genet_training.data.corpus import index
from genet_training.data.dataset import Dataset
from genet_training.pipeline import train
from genet_training.recipes import configured
from genet_training.validation.gate import changes_in
from genet_training.validation.succession import Succession
from genet_training.validation.volume import FILED
from tests.synthetic import shop, write

SHOP = shop()
SIZE, END = len(SHOP.events), SHOP.events["timestamp"].max()
USER, ITEM, TIME = map(pl.col, ("user_id", "item_id", "timestamp"))
ROW = pl.int_range(pl.len())
NO_TIME = pl.lit(None, pl.Float64)
UNTRAINED = {
    "dim": 8,
    "pretraining.epochs": 0,
    "long_term.epochs": 0,
    "long_term.content_steps": 0,
    "sequence.epochs": 0,
    "sequence.refit_epochs": 0,
    "ranking.enabled": False,
}
BRIEF = UNTRAINED | {"dim": 16, "sequence.epochs": 4, "sequence.batch": 256}


def number(ids):
    return ids.str.slice(1).cast(int)


def with_events(events):
    return replace(SHOP, events=events.sort("timestamp", maintain_order=True))


def span(start, end):
    return with_events(SHOP.events[int(start * SIZE) : int(end * SIZE)])


def changed(table="events", **columns):
    rows = getattr(SHOP, table).with_columns(**columns)
    return with_events(rows) if table == "events" else replace(SHOP, **{table: rows})


def flooded(count, users, items):
    """With `count` more events, by so many new users on so many items."""
    random = np.random.default_rng(0)
    flood = SHOP.events.sample(count, with_replacement=True, seed=0).with_columns(
        user_id=pl.format("bot{}", ROW % users),
        item_id=pl.Series([f"i{item}" for item in random.integers(items, size=count)]),
        timestamp=END + ROW.cast(float),
    )
    return with_events(pl.concat([SHOP.events, flood]))


def permuted(events):
    ids = SHOP.items["item_id"]
    return events.with_columns(ITEM.replace(ids, ids.shuffle(0)))


def later(events):
    return events.with_columns(TIME + (END - TIME.min() + 1e6))


def trained(dataset, settings=UNTRAINED, filed=None):
    return train(dataset, configured("default", settings), progress=False, filed=filed)


def unjudged(model):
    """The model as GENET 0.1.0 would have summarised it."""
    summary = {name: count for name, count in model.metadata.summary.items() if name != FILED}
    return replace(model, metadata=model.metadata.model_copy(update={"summary": summary}))


def changes(current, export, erased=(), filed=None):
    corpus = index(export)
    return "; ".join(changes_in(Succession(current, corpus, erased), filed or len(corpus.log)))


@pytest.fixture(scope="module")
def current(shop_model):
    return load_model(shop_model)


@pytest.fixture(scope="module")
def sound():
    return trained(SHOP, BRIEF)


BROKEN = {
    "the first tenth": (span(0, 0.1), f"events fell from {SIZE:,} to {SIZE // 10}"),
    "20 rows": (with_events(SHOP.events[:20]), "events fell from"),
    "stale": (span(0, 0.8), "the events end on 2024-01-"),
    "every fourth row lost": (with_events(SHOP.events.filter(ROW % 4 > 0)), "are missing"),
    "a third of the users lost": (
        with_events(SHOP.events.filter(number(USER) % 3 > 0)),
        "along with their user",
    ),
    "every row twice": (with_events(pl.concat([SHOP.events] * 2)), "(50%) events are duplicates"),
    "item ids permuted": (with_events(permuted(SHOP.events)), "are missing"),
    "older item ids permuted": (
        with_events(pl.concat([permuted(SHOP.events[: SIZE // 2]), SHOP.events[SIZE // 2 :]])),
        "known events of the current version are missing",
    ),
    "the item column shuffled": (changed(item_id=ITEM.shuffle(0)), "are missing"),
    "new item ids": (Dataset(changed(item_id=ITEM + "x").events), "on items that are gone"),
    "times shuffled": (changed(timestamp=TIME.shuffle(0)), "now have another time"),
    "times dropped": (changed(timestamp=NO_TIME), "the events have no times"),
    "most ratings one star": (
        changed(rating=pl.when(ROW % 4 > 0).then(1.0).otherwise(5.0)),
        "(75%) events count against their item, up from 0%",
    ),
    "five bots": (flooded(SIZE, users=5, items=240), "of 305 users have 5"),
    "bots on three items": (flooded(SIZE, users=500, items=3), "of 240 items have"),
    "bots on any item": (flooded(2 * SIZE, users=500, items=240), "do not look like this shop's"),
    "a later shop with these ids": (
        with_events(later(permuted(SHOP.events))),
        "do not look like this shop's",
    ),
    "a later shop with other ids": (
        with_events(later(SHOP.events).with_columns(USER + "x", ITEM + "x")),
        "have an unknown user and an unknown item",
    ),
    "a tenth of the items' rows": (
        replace(SHOP, items=SHOP.items[:24]),
        "items lost all attributes",
    ),
    "other ids in items": (changed("items", item_id=ITEM + "x"), "(100%) items lost all"),
    "no brand": (replace(SHOP, items=SHOP.items.drop("brand")), "(100%) items lost their brand"),
    "brands shuffled": (changed("items", brand=pl.col("brand").shuffle(0)), "another brand"),
    "one price": (changed("items", price=0.0), "all 240 items have a price of 0"),
    "places shuffled": (changed("items", lat=pl.col("lat").shuffle(0)), "the lat of 240 items"),
    "no users": (replace(SHOP, users=SHOP.users.clear()), "300 of 300 (100%) users lost all"),
    "no friends": (replace(SHOP, social=SHOP.social.clear()), "600 of 600 (100%) friendships"),
}
ORDINARY = {
    "unchanged": SHOP,
    "growth to double": with_events(pl.concat([SHOP.events, later(shop(seed=1).events)])),
    "a window begins": span(0.3, 1),
    "a window moves past itself": with_events(later(shop(seed=1).events)),
    "each user's oldest events go": with_events(SHOP.events.filter(ROW.over(USER) >= 3)),
    "a few users leave": with_events(SHOP.events.filter(number(USER) >= 10)),
    "a fifth of the items leave": replace(
        with_events(SHOP.events.filter(number(ITEM) % 5 > 0)),
        items=SHOP.items.filter(number(ITEM) % 5 > 0),
    ),
    "a season replaces half the list": changed(
        "items", item_id=pl.when(ROW < 120).then(ITEM + "x").otherwise(ITEM)
    ),
    "every price changes": changed("items", price=pl.col("price").shuffle(0)),
    "brands are renamed": changed("items", brand=pl.col("brand").list.eval(pl.element() + " Ltd")),
    "another time zone": changed(timestamp=TIME + 7200),
}


@pytest.mark.parametrize(("export", "told"), BROKEN.values(), ids=BROKEN)
def test_a_broken_export_is_refused_with_what_changed(current, export, told):
    assert told in changes(current, export)


@pytest.mark.parametrize("export", ORDINARY.values(), ids=ORDINARY)
def test_an_ordinary_night_passes(current, export):
    assert changes(current, export) == ""


def test_a_file_of_items_with_only_its_header_is_refused(current, tmp_path):
    (write(SHOP, tmp_path) / "items.csv").write_text("item_id,title,brand\n")
    assert "(100%) items lost all attributes" in changes(current, read(tmp_path).dataset)


def test_a_rare_attribute_may_go():
    promoted = changed("items", offer=pl.when(ROW < 40).then(pl.concat_list(pl.lit("sale"))))
    assert changes(trained(promoted).model, SHOP) == ""


def test_lost_reviews_are_noticed():
    reviews = SHOP.events.select(USER, ITEM, rating=(ROW % 5 + 1.0), text=pl.lit(None, pl.String))
    assert "reviews fell from" in changes(trained(replace(SHOP, reviews=reviews)).model, SHOP)


def test_ten_known_items_cannot_take_over_a_skewed_catalogue():
    hits = flooded(SIZE, users=500, items=10)
    others = later(hits.events[SIZE:]).with_columns(
        USER + "x", item_id=pl.format("i{}", number(ITEM) + 100)
    )
    export = with_events(pl.concat([hits.events, others]))
    assert "10 items have 3" in changes(trained(hits).model, export)


def test_rows_without_times_must_keep_their_order():
    untimed = changed(timestamp=NO_TIME)
    current = trained(untimed).model
    assert changes(current, untimed) == ""
    doubled = replace(SHOP, events=untimed.events[np.arange(2 * SIZE) // 2])
    assert changes(trained(doubled).model, untimed) == ""
    assert "in another order" in changes(current, replace(SHOP, events=untimed.events.reverse()))


def test_users_who_were_erased_through_the_service_are_no_loss(current):
    export = with_events(SHOP.events.filter(number(USER) >= 150))
    assert "people with events fell from 300 to 150" in changes(current, export)
    assert changes(current, export, erased=[f"u{user}" for user in range(150)]) == ""


def test_live_events_hide_no_loss_in_the_files():
    current = trained(SHOP, filed=SIZE // 4).model
    assert changes(current, SHOP, filed=SIZE // 4) == ""
    cut = changes(current, span(0.25, 1), filed=1)
    assert cut == f"events in files fell from {SIZE // 4} to 1"


def test_a_young_service_grows_from_its_first_events(sound):
    first, second = (trained(Dataset(SHOP.events[:count])) for count in (3, 25))
    assert second.verdict(first.model).accepted
    assert sound.verdict(second.model).accepted
    assert not second.verdict(sound.model).accepted


def test_sessions_are_judged_by_the_steps_that_the_current_version_knows():
    sessions = SHOP.events.with_columns(anonymous=True, timestamp=NO_TIME)
    before, broken = (trained(Dataset(events), BRIEF) for events in (sessions, permuted(sessions)))
    assert before.verdict(before.model).accepted
    assert broken.verdict(None).accepted
    accepted, reason = broken.verdict(before.model)
    assert (accepted, reason.split(":")[0]) == (False, "clearly worse")
    assert reason.endswith("known answers")
    assert before.verdict(unjudged(broken.model), earlier=[before.model]).accepted


def test_sessions_with_times_are_known_by_each_items_events_in_each_period():
    def anonymous(export):
        return Dataset(export.events.with_columns(anonymous=True))

    current = trained(anonymous(SHOP)).model
    for name in ("growth to double", "a window begins", "another time zone"):
        assert changes(current, anonymous(ORDINARY[name])) == ""
    for name in ("every fourth row lost", "item ids permuted", "times shuffled"):
        assert "sessions are missing" in changes(current, anonymous(BROKEN[name][0]))
    for name in ("stale", "bots on any item", "every row twice"):
        export, told = BROKEN[name]
        assert told in changes(current, anonymous(export))


def test_sessions_that_always_repeat_their_items_pass():
    repeating = Dataset(
        pl.concat([SHOP.events] * 3).with_columns(anonymous=True, timestamp=NO_TIME)
    )
    assert changes(trained(repeating).model, repeating) == ""


@pytest.mark.parametrize(
    "spoilt",
    [
        changed(event_type=pl.when(ROW > 0).then(pl.lit("dislike"))),
        changed(timestamp=pl.when(ROW % 10 == 0).then(7.23e9).otherwise(TIME)),
        with_events(pl.concat([SHOP.events] * 2)),
        replace(SHOP, items=SHOP.items.clear()),
    ],
    ids=["nearly all dislikes", "events dated 2199", "every row twice", "no items"],
)
def test_a_sound_export_replaces_a_spoilt_version(sound, spoilt):
    verdict = sound.verdict(unjudged(trained(spoilt).model))
    assert verdict.accepted, verdict.reason


def test_an_earlier_version_stands_in_only_for_an_unjudged_one_that_lost_its_events(sound):
    spoilt, tiny = trained(with_events(permuted(SHOP.events))), trained(span(0, 0.003))
    assert sound.verdict(unjudged(spoilt.model), earlier=[sound.model]).accepted
    assert not sound.verdict(spoilt.model, earlier=[sound.model]).accepted
    assert tiny.verdict(tiny.model).accepted
    assert not tiny.verdict(unjudged(sound.model), earlier=[tiny.model]).accepted


def test_a_damaged_version_is_still_compared_by_size(sound):
    summary = sound.model.metadata.summary
    assert sound.verdict_by_size(summary).accepted
    larger = summary | {"users": 1000}
    assert sound.verdict_by_size(larger) == (False, "users fell from 1,000 to 300")
