"""The ranker's examples are made in time order, and each sees only what was known then."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from genet_core.catalogue.live_counts import Signals
from genet_core.engine import Engine
from genet_core.model.weights import Head
from genet_core.query import Event, Query
from genet_core.ranking.features.rows import FEATURES
from genet_training.data.dataset import EVENTS, Dataset
from genet_training.models import trends
from genet_training.pipeline import train
from genet_training.ranker import questions
from genet_training.ranker.examples import candidates
from genet_training.recipes import configured
from tests.cli.running import SHORT
from tests.synthetic import START, group_of, shop


def newsroom(events=12_000):
    """An article appears every 40 events, and readers click one of the newest few."""
    random = np.random.default_rng(0)
    articles = np.maximum(np.arange(events) // 40 - random.geometric(0.4, events) + 1, 0)
    rows = [
        (f"u{random.integers(3000)}", f"a{article}", START + 10.0 * at, None, None, None, False)
        for at, article in enumerate(articles)
    ]
    return Dataset(pl.DataFrame(rows, EVENTS, orient="row"))


@pytest.fixture(scope="module")
def news():
    return train(newsroom(), configured("default", SHORT | {"ranking.steps": 300}), progress=False)


def examples_of(candidate, log):
    held_out, users = questions.newest(log), len(candidate.corpus.user_ids)
    asked = questions.next_events(log, held_out, users, 10_000, np.random.default_rng(0))
    found = candidates(candidate.draft, asked, candidate.draft.quotas[Head.NEXT], sent=held_out)
    return [(asked.progress[one.question], one.features) for one in found]


def test_no_later_event_changes_an_earlier_example(news):
    log, cut = news.corpus.log, 0.95
    others = np.random.default_rng(1).integers(log.shape[1], size=len(log), dtype=np.int32)
    later = log.progress >= cut
    changed = replace(log, items=np.where(later, others, log.items), times=log.times + 99 * later)
    pairs = list(zip(examples_of(news, log), examples_of(news, changed), strict=True))
    earlier = [(one, other) for (at, one), (_, other) in pairs if at < cut]
    assert 400 < len(earlier) < len(pairs) - 400
    for one, other in earlier:
        assert_array_equal(one, other)
    assert not np.array_equal(pairs[-1][0][1], pairs[-1][1][1])


def test_an_example_has_the_counts_that_the_service_would_have(news):
    log, ids = news.corpus.log, news.corpus.item_ids
    *_, (progress, features) = examples_of(news, log)
    engine, sent = Engine(news.draft), questions.newest(log) & (log.progress < progress)
    engine.catalogue.counts.add(Signals(ids, trends.signals(log, trends.in_order(log, sent))))
    state = engine.catalogue.counts.live.trends
    fastest = max(trends.trends.faded(state, slot)[0] for slot in range(len(ids)))
    assert_allclose(features[:, FEATURES.index("count_fast")].max(), np.log1p(4 * fastest), 1e-5)


def test_freshness_is_learnt_where_it_matters(news):
    engine = Engine(news.model)
    for number in range(5):
        engine.catalogue.put(f"new{number}")
        clicks = [
            (100 * number + tag, f"new{number}", []) for tag in range(7 if number == 4 else 40)
        ]
        engine.catalogue.counts.add(Signals.of(clicks))
    for query in (Query(k=3), Query("next", "u1", k=3), Query("recommend", "u1", k=3)):
        assert "new4" in engine.ask(query).item_ids


def test_a_catalogue_without_events_gives_a_model_that_learns_from_the_first_ones():
    data = replace(shop(), events=EVENTS.to_frame())
    candidate = train(data, configured("default", {}), progress=False)
    assert candidate.verdict(None).accepted
    engine, query = Engine(candidate.model), Query("next", events=[Event("i7"), Event("i13")])
    listed = engine.ask(query).item_ids
    assert sum(group_of(item_id) == group_of("i7") for item_id in listed) >= 8
    liked = next(id_ for id_ in engine.ask(replace(query, k=100)).item_ids[40:])
    engine.catalogue.counts.add(Signals.of([(tag, liked, ["i13"]) for tag in range(5)]))
    assert liked in engine.ask(query).item_ids
