"""Live counts: what they hold, and what they do to the lists of a model that never saw a trend."""

import random

import numpy as np
import pytest
from numpy.testing import assert_equal

from genet_core.catalogue import live_counts
from genet_core.catalogue.live_counts import Signals
from genet_core.engine import Engine
from genet_core.model import trends
from genet_core.query import Event, Query

USERS = [f"u{number}" for number in range(0, 300, 3)]


def send(engine, item_id, people, before=()):
    engine.catalogue.counts.add(Signals.of([(tag, item_id, before) for tag in people]))


def share_with(engine, item_id, route):
    queries = [Query(route, user, repeats="allow") for user in USERS]
    return np.mean([item_id in listing.item_ids for listing in engine.answer(queries)])


def unpopular(engine):
    return engine.ask(Query(k=1000)).item_ids[-1]


def random_signals(draw, ids, count):
    events = [(draw.randrange(50), draw.choice(ids), draw.sample(ids, 3)) for _ in range(count)]
    return Signals.of(events, draw.random())


def test_counts_halve_with_each_half_life_of_other_events():
    state = trends.blank_trends(2, half_life=10)
    rows = [[tag, int(tag > 0), *[-1] * trends.PREVIOUS] for tag in range(101)]
    trends.fold(state, np.array(rows, np.int32))
    assert trends.faded(state, 0) == pytest.approx([2**-10, 2**-1, 2**-0.1, 2**-0.01])
    for scale in range(trends.SCALES):
        total = sum(trends.faded(state, slot)[scale] for slot in (0, 1))
        assert total == pytest.approx(trends.mass(state, scale), rel=0.04)
    assert state.leaders[:, :3].tolist() == [[1, 0, -1]] * trends.SCALES


@pytest.mark.parametrize("item_id", ["trained", "posted"])
@pytest.mark.parametrize("route", ["recommend", "next"])
def test_a_surge_that_training_never_showed_reaches_most_lists(engine, item_id, route):
    item_id = unpopular(engine) if item_id == "trained" else item_id
    engine.catalogue.put(item_id)
    assert share_with(engine, item_id, route) < 0.2
    send(engine, item_id, range(200))
    assert share_with(engine, item_id, route) > 0.9
    for listed in (Query(explain=True), Query("trending", explain=True)):
        listing = engine.ask(listed)
        assert (listing.item_ids[0], listing.reasons[0][0]) == (item_id, "trending")
    assert item_id not in engine.ask(Query(exclude=[item_id])).item_ids
    assert item_id not in engine.ask(Query("similar", events=[Event("i1")])).item_ids[:3]


def test_several_new_hits_are_not_spaced_out(engine):
    hits = [f"hit{number}" for number in range(3)]
    for item_id in hits:
        engine.catalogue.put(item_id)
    for tag in range(600):
        send(engine, hits[tag % 3], [tag])
    assert set(engine.ask(Query("next", "u1", k=8)).item_ids) >= set(hits)


def test_one_person_makes_no_trend_however_they_cycle(engine):
    before, ids = engine.ask(Query()).item_ids, engine.ask(Query(k=1000)).item_ids[-100:]
    for item_id in [ids[0]] * 1000 + ids * 20:
        send(engine, item_id, [7])
    assert set(engine.ask(Query()).item_ids).isdisjoint(ids)
    assert len(set(engine.ask(Query()).item_ids) & set(before)) >= 7
    assert max(engine.ask(Query("trending", candidates=ids)).scores) < np.log1p(1.5)
    clock = engine.catalogue.counts.live.trends.clock
    assert clock[trends.NOW] - clock[trends.TRAINED] < 2 * trends.BURST


def test_a_few_events_years_later_do_not_outrank_everything(engine):
    item_id = unpopular(engine)
    engine.catalogue.counts.add(Signals.of([(tag, item_id, []) for tag in range(3)], 1.9e9))
    assert engine.ask(Query()).item_ids[0] != item_id
    assert share_with(engine, item_id, "recommend") < 0.25


def test_what_people_have_together_becomes_similar(engine):
    for item_id in ("tent", "pegs"):
        engine.catalogue.put(item_id)
    query = Query("similar", events=[Event("tent")], explain=True)
    assert engine.ask(query).source == "popular"
    send(engine, "pegs", range(5), before=["tent"])
    listing = engine.ask(query)
    assert (listing.source, listing.item_ids[0]) == ("item", "pegs")
    assert "lately goes with tent" in listing.reasons[0]


def test_an_item_that_is_posted_after_its_events_has_them(model):
    early, late = Engine(model), Engine(model)
    early.catalogue.put("x")
    for engine in (early, late):
        send(engine, "x", range(50), before=["i1"])
    late.catalogue.put("x")
    assert early.ask(Query("next", "u1")) == late.ask(Query("next", "u1"))


@pytest.mark.parametrize("seed", range(5))
def test_previews_and_snapshots_leave_the_same_counts(model, seed, monkeypatch):
    monkeypatch.setattr(live_counts, "MOST_UNTRAINED", 40)
    draw, ids = random.Random(seed), [f"i{number}" for number in range(200, 320)]
    plain, busy = Engine(model).catalogue.counts, Engine(model).catalogue.counts
    for _ in range(60):
        for _ in range(draw.randrange(3)):
            busy.add_tentatively(random_signals(draw, ids, 3))
        if draw.random() < 0.2:
            snapshot, busy = busy.save(), Engine(model).catalogue.counts
            busy.load(*snapshot)
        signals = random_signals(draw, ids, draw.randrange(6))
        plain.add(signals)
        busy.add(signals)
    assert_equal(busy.save(), plain.save())
    assert 0 < len(plain.save()[1]) <= 40


def test_a_flood_of_unknown_ids_forgets_only_the_rare_ones(model, monkeypatch):
    monkeypatch.setattr(live_counts, "MOST_UNTRAINED", 40)
    engine = Engine(model)
    send(engine, "junk", [1])
    engine.catalogue.put("hit")
    send(engine, "hit", range(400), before=["i1"])
    for number in range(100):
        send(engine, f"junk{number}", [1000 + number], before=["hit"])
    assert engine.ask(Query("trending", k=1)).item_ids == ["hit"]
    assert "junk" not in engine.catalogue.counts.save()[1]


def test_a_list_is_for_its_timestamp_or_else_for_the_newest_event(engine):
    def scores(**when):
        return engine.ask(Query("next", "u1", **when)).scores

    newest = engine.catalogue.counts.newest_time
    last = engine.users.history("u1")[-1].timestamp
    assert scores() == scores(timestamp=newest) != scores(timestamp=last + 60)


def test_labels_match_whatever_their_case_and_words_whatever_their_ending(engine):
    def similar(**attributes):
        engine.catalogue.put(item_id := str(attributes), attributes)
        return engine.ask(Query("similar", events=[Event(item_id)], exclude=list(posted), k=5))

    posted = set()
    for attributes in ({"category": "TOYS"}, {"title": "A Toy"}):
        listing = similar(**attributes)
        posted.add(str(attributes))
        assert (listing.source, {int(id_[1:]) % 6 for id_ in listing.item_ids}) == ("item", {2})
    assert similar(title="zzz", category="unheard of").source == "popular"
