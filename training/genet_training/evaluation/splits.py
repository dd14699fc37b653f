"""The ways to cut a dataset into training data and questions."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import polars as pl

from genet_training.data.dataset import Dataset
from genet_training.evaluation.questions import (
    PERSON,
    Question,
    Split,
    arrivals,
    asking,
    one_a_person,
    one_an_event,
)

TIME_QUESTIONS = 10_000
LEAST_TRAINED = (
    0.8  # Times are too coarse where a cut between two leaves a smaller share before it.
)
_LENGTH = pl.len().over(PERSON)
_FROM_END = _LENGTH - 1 - pl.int_range(pl.len()).over(PERSON)

Chooser = Callable[[pl.Series], list[str]]


def default_split(dataset: Dataset) -> str:
    """The split in time where the events have times that are fine enough for it."""
    times = dataset.events["timestamp"]
    timed = times.count() > 0 and _cut_in_time(times) >= LEAST_TRAINED * len(times)
    return "time" if timed else "leave-one-out"


def leave_one_out(dataset: Dataset) -> Split:
    """Each person's last event is the answer. The one before it arrives after training."""
    long_enough = _LENGTH >= 3
    events = dataset.events.with_columns(
        trained=~long_enough | (_FROM_END >= 2), answer=long_enough & (_FROM_END == 0)
    )
    live = arrivals(events, ~pl.col("trained") & ~pl.col("answer"))
    questions = one_a_person(events, "next", arrived=len(live))
    return Split(_trained(dataset, events), _by_both_routes(questions), arrivals=live)


def top_n(dataset: Dataset) -> Split:
    """The last fifth of each person's events are the answers."""
    held = _FROM_END < _LENGTH // 5
    events = dataset.events.with_columns(trained=~held, answer=held)
    return Split(_trained(dataset, events), {"/recommend": one_a_person(events, "recommend")})


def in_time(dataset: Dataset) -> Split:
    """Train on the first 90% of all events, and replay the rest. Evenly spaced ones are asked."""
    row, cut = pl.int_range(pl.len()), _cut_in_time(dataset.events["timestamp"])
    stride = max(1, -(-(len(dataset.events) - cut) // TIME_QUESTIONS))
    events = dataset.events.with_columns(
        trained=row < cut, answer=(row >= cut) & ((row - cut) % stride == 0)
    )
    live = arrivals(events, ~pl.col("trained"))
    return Split(_trained(dataset, events), _by_both_routes(one_an_event(events)), arrivals=live)


def new_items(dataset: Dataset, choose: Chooser) -> Split:
    """The chosen items arrive after training, with their attributes and no events."""
    described = dataset.events.join(dataset.items, on="item_id", how="semi")
    new = choose(described["item_id"])
    held = pl.col("item_id").is_in(new)
    events = dataset.events.with_columns(trained=~held, answer=held & (~held).any().over(PERSON))
    questions = one_a_person(events.filter(pl.col("trained") | pl.col("answer")), "recommend")
    return Split(
        replace(_trained(dataset, events), items=dataset.items.filter(~held)),
        {"whole catalogue": questions, "among new items": asking(questions, candidates=new)},
        dataset.items.filter(held),
    )


def new_users(dataset: Dataset, choose: Chooser) -> Split:
    """The chosen users arrive after training, with their attributes and friends and no events."""
    new = choose(dataset.events.filter(~pl.col("anonymous"))["user_id"])
    held, befriended = pl.col("user_id").is_in(new), pl.col("friend_id").is_in(new)
    chosen = held & ~pl.col("anonymous")
    events = dataset.events.with_columns(trained=~chosen, answer=chosen)
    backwards = dataset.social.select(user_id="friend_id", friend_id="user_id")
    links = pl.concat([dataset.social, backwards]).filter(held & ~befriended).unique()
    friends = dict(links.group_by("user_id").agg(pl.col("friend_id").sort()).iter_rows())
    profiles = dataset.users.filter(held).rows_by_key("user_id", named=True, unique=True)
    questions = [
        asking([one], attributes=profiles.get(one.person), friends=friends.get(one.person))[0]
        for one in one_a_person(events, "recommend")
    ]
    users, social = dataset.users.filter(~held), dataset.social.filter(~held, ~befriended)
    train = replace(_trained(dataset, events), users=users, social=social)
    return Split(train, {"/recommend": questions})


def a_tenth(ids: pl.Series) -> list[str]:
    """The ids whose hash divides by ten."""
    return sorted(id_ for id_ in ids.unique() if _hash(id_) % 10 == 0)


def rarest_hundredth(ids: pl.Series) -> list[str]:
    """The 1% of ids that occur least, as in section 5.5 of the paper."""
    counts: Iterable[tuple[str, int]] = ids.value_counts().iter_rows()
    ranked = sorted(counts, key=lambda counted: (counted[1], _hash(counted[0])))
    return sorted(id_ for id_, _ in ranked[: -(-len(ranked) // 100)])


def _cut_in_time(times: pl.Series) -> int:
    """How many events are trained on. Those of one instant stay together."""
    cut = len(times) * 9 // 10
    if not times.count():
        return cut
    filled = times.fill_null(strategy="forward").fill_null(strategy="backward")
    return int(filled.search_sorted(filled[cut], side="left"))


def _by_both_routes(questions: list[Question]) -> dict[str, list[Question]]:
    return {"/sequence/next": questions, "/recommend": asking(questions, route="recommend")}


def _hash(id_: str) -> int:
    return int.from_bytes(hashlib.sha256(id_.encode()).digest()[:8])


def _trained(dataset: Dataset, events: pl.DataFrame) -> Dataset:
    """The dataset with its `trained` events alone. A review of any other would give it away."""
    kept = events.filter("trained").select(dataset.events.columns)
    reviews = dataset.reviews.join(
        kept, on=["user_id", "item_id"], how="semi", maintain_order="left"
    )
    return replace(dataset, events=kept, reviews=reviews)


SPLITS: dict[str, Callable[[Dataset], Split]] = {
    "leave-one-out": leave_one_out,
    "top-n": top_n,
    "time": in_time,
    "new-items": partial(new_items, choose=a_tenth),
    "new-users": partial(new_users, choose=a_tenth),
    "rare-items": partial(new_items, choose=rarest_hundredth),
    "rare-users": partial(new_users, choose=rarest_hundredth),
}
