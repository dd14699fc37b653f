from dataclasses import replace

import polars as pl
import pytest

from genet_core.query import Event, Query
from genet_training.evaluation.live_baselines import live_baselines
from genet_training.evaluation.questions import Arrival, asking
from genet_training.evaluation.replay import replayed
from genet_training.evaluation.scoring import score
from genet_training.evaluation.serving import served
from genet_training.evaluation.splits import SPLITS
from genet_training.pipeline import train
from genet_training.recipes import configured
from tests.cli.running import SHORT
from tests.synthetic import shop

LIVE = ["GENET", "live trending", "live sequential rules"]
UNCHANGED = 100  # events of the replay


@pytest.fixture(scope="module")
def model():
    return train(SPLITS["time"](shop()).train, configured("default", SHORT), progress=False).model


def live(who, model, split):
    return ({"GENET": served(model, split)} | live_baselines(split))[who]


def with_a_surge():
    """The shop's split in time, with an unheard-of item in all but the first replayed events."""
    data = shop()
    late = pl.int_range(pl.len()) >= len(SPLITS["time"](data).train.events) + UNCHANGED
    events = data.events.with_columns(
        item_id=pl.when(late).then(pl.lit("hit")).otherwise("item_id")
    )
    return SPLITS["time"](replace(data, events=events))


def lists(who, model, split, route):
    """Each list ranks every item, so that one event heard too early shows."""
    questions = asking(split.questions[route], k=1000)
    turns = replayed(live(who, model, split), questions, split)
    return [follower.lists([one.query])[0] for follower, due in turns for one in due]


@pytest.mark.parametrize("route", ["/sequence/next", "/recommend"])
@pytest.mark.parametrize("who", LIVE)
def test_no_later_event_changes_an_earlier_list(model, who, route):
    usual = lists(who, model, SPLITS["time"](shop()), route)
    surging = lists(who, model, with_a_surge(), route)
    through_the_first_changed_answer = slice(UNCHANGED + 1)
    assert surging[through_the_first_changed_answer] == usual[through_the_first_changed_answer]
    assert any("hit" in listing.item_ids[:10] for listing in surging[UNCHANGED + 1 :])


@pytest.mark.parametrize("who", LIVE)
def test_each_scoring_starts_from_training_whatever_the_order_of_its_questions(model, who):
    split = with_a_surge()
    recommender, questions = live(who, model, split), split.questions["/recommend"]
    first = score(recommender, questions, split)
    assert first.new_share > 0
    assert score(recommender, questions[::-1], split) == first


@pytest.mark.parametrize(("event_type", "leads"), [("view", True), ("dislike", False)])
def test_genet_counts_other_peoples_events_in_favour_of_an_item(model, event_type, leads):
    service = served(model, SPLITS["time"](shop())).start()
    item = service.lists([Query(k=100)])[0].item_ids[-1]
    event = Event(item, event_type=event_type)
    service.hear([Arrival((f"stranger{number}", False), event, []) for number in range(300)])
    assert (item in service.lists([Query()])[0].item_ids) == leads
