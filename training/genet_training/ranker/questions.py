"""Questions with known answers, from events that the model being asked has not learnt."""

from typing import NamedTuple

import numpy as np

from genet_core.compiled.arrays import Floats, Ints, Mask, Ragged, grouped, only, take
from genet_core.model.histories import HISTORY_WINDOW
from genet_core.model.model import Model
from genet_core.model.user_batch import UserBatch, user_batch
from genet_training.data.log import Log
from genet_training.optim import sampling

# Each person's tail is held out: this share of their events and this many more, up to a limit.
TAIL_SHARE, TAIL_EXTRA, LONGEST_TAIL = 0.15, 0.7, 40
# This share of the questions is asked again by a stranger, who has up to this many events.
STRANGER_SHARE, STRANGER_EVENTS = 0.08, 5
# With times, the newest events of all are held out instead: about so many, within these shares.
NEWEST_EVENTS, NEWEST_SHARES = 2000, (0.1, 0.2)
# The coming events are then up to so many, within a share of all events or a number, if larger.
MOST_COMING, HORIZON_SHARE, HORIZON_EVENTS = 20, 0.01, 1000
FIRST_FEW, FEWEST_FIRSTS = 2, 1000  # See `first_events`.
EVENLY_WEIGHED = 100  # With times, up to this many questions of one person each count in full.
CHECKED_ONE_IN = 7
ASKED_IN_A_TAIL = 8  # `coming_events` asks at steps of one part in this many of a long tail.


class Questions(NamedTuple):
    """Each is asked by a trained user or a stranger (-1), after the live events of a span."""

    log: Log
    people: Ints  # whose events it is about
    users: Ints  # the trained user who asks, or -1
    starts: Ints  # of the span, in `log`
    ends: Ints
    answers: Ragged
    weights: Floats
    times: Floats  # that the lists are for
    progress: Floats  # of the log, when each is asked

    def batch(self, model: Model, chosen: Ints, item_rows: Ints) -> UserBatch:
        """`item_rows` are those that the log's items now have in the catalogue."""
        rows, profiles = self.users[chosen].astype(np.int32), self.people[chosen].astype(np.int32)
        profiles[profiles >= len(model.user_ids)] = -1
        live = self.log.spans(self.starts[chosen], self.ends[chosen])
        live = live._replace(items=item_rows[live.items])
        return user_batch(
            model.users, model.counts.periods, rows, profiles, live, self.times[chosen]
        )


def is_checked(people: Ints) -> Mask:
    """The people whose held-out events the ranker is checked on, and does not learn from."""
    chosen: Mask = people % CHECKED_ONE_IN == 0
    return chosen


def newest(log: Log) -> Mask:
    """The newest events of all. Without times, the last few of everyone who has two or more."""
    if log.timed:
        late: Mask = log.progress >= 1 - np.clip(NEWEST_EVENTS / len(log), *NEWEST_SHARES)
        return late
    held = np.round(log.lengths * TAIL_SHARE + TAIL_EXTRA).clip(max=LONGEST_TAIL) * (
        log.lengths > 1
    )
    chosen: Mask = log.starts[log.people + 1] - np.arange(len(log)) <= held[log.people]
    return chosen


def next_events(
    log: Log, held_out: Mask, users: int, most: int, random: np.random.Generator
) -> Questions:
    """Before a held-out event: which item will it be?"""
    ends = _draw(log, np.flatnonzero(held_out & (log.weights > 0)), most, random)
    return _asked(log, held_out, users, ends, ends + 1, random)


def first_events(log: Log, held_out: Mask, most: int, random: np.random.Generator) -> Questions:
    """Which item will someone have of whom no event is known?

    The answers are people's first few events, or if those are too few, any.
    """
    events: Ints = np.flatnonzero(held_out & (log.weights > 0) & log.firsts)
    firsts = events[events - log.starts[log.people[events]] < FIRST_FEW]
    events = _draw(log, firsts if len(firsts) >= FEWEST_FIRSTS else events, most, random)
    people, answers = log.people[events], Ragged(np.arange(len(events) + 1), log.items[events])
    when, strangers = (log.times[events], log.progress[events]), np.full(len(events), -1)
    return Questions(log, people, strangers, events, events, answers, _weights(people), *when)


def coming_events(
    log: Log, held_out: Mask, users: int, most: int, random: np.random.Generator
) -> Questions:
    """Which items will come? Without times, it is asked only in the first half of each tail."""
    events = np.flatnonzero(held_out)
    if log.timed:
        ends = _draw(log, events, most, random)
        places = log.people + log.progress / 2  # These rise all through the log.
        horizon = min(max(HORIZON_SHARE, HORIZON_EVENTS / len(log)), NEWEST_SHARES[1])
        horizons = np.searchsorted(places, places[ends] + horizon / 2)
        return _asked(log, held_out, users, ends, np.minimum(horizons, ends + MOST_COMING), random)
    length = np.bincount(log.people[events], minlength=log.shape[0])[log.people[events]]
    into = events - (log.starts[log.people[events] + 1] - length)
    ends = _draw(
        log,
        events[(into <= length // 2) & (into % (length // ASKED_IN_A_TAIL + 1) == 0)],
        most,
        random,
    )
    return _asked(log, held_out, users, ends, log.starts[log.people[ends] + 1], random)


def new_items(
    log: Log, new: Mask, in_turn: bool, most: int, random: np.random.Generator
) -> Questions:
    """Which of the new items did a stranger with these other events have?

    `in_turn` asks for one item, after the events that preceded it; otherwise for all of them.
    """
    events: Ints = np.flatnonzero(new[log.items] & (log.weights > 0))
    known = log.where(~new[log.items])
    if in_turn:
        events = _draw(log, events, most, random)
        people = log.people[events]
        ends: Ints = np.cumsum(~new[log.items], dtype=np.int64)[events]
        answers = Ragged(np.arange(len(events) + 1), log.items[events])
    else:
        people = np.unique(log.people[events])
        people = people[sampling.some(len(people), most, random)]
        answers = take(grouped(log.people[events], log.items[events], log.shape[0]), people)
        ends = known.starts[people + 1]
    starts = np.maximum(known.starts[people], ends - HISTORY_WINDOW)
    weights = _weights(people) * (ends > starts)
    strangers = np.full(len(people), -1)
    times, none = known.times[(ends - 1).clip(0)] if len(known) else 0.0 * ends, np.zeros(len(ends))
    return Questions(known, people, strangers, starts, ends, answers, weights, times, none)


def newcomers(log: Log, people: Ints) -> Questions:
    """Which items will someone have of whom only friends and attributes are known?"""
    liked, none = log.liked, np.zeros(len(people), np.int64)
    answers = take(Ragged(liked.starts, liked.items), people)
    return Questions(log, people, none - 1, none, none, answers, none + 1.0, none * 0.0, none * 0.0)


def _draw(log: Log, events: Ints, most: int, random: np.random.Generator) -> Ints:
    """Up to `most` of the events; when that is not all, heavy users lose the most."""
    share = 1 / np.sqrt(np.bincount(log.people[events])[log.people[events]])
    return np.sort(events[np.argsort(random.exponential(size=len(events)) / share)[:most]])


def _weights(people: Ints, in_full: int = 1) -> Floats:
    """Past `in_full` questions, halfway between counting a person once and each question once."""
    weights: Floats = 1 / np.sqrt(np.maximum(np.bincount(people)[people] / in_full, 1))
    return weights


def _asked(
    log: Log, held_out: Mask, users: int, ends: Ints, horizons: Ints, random: np.random.Generator
) -> Questions:
    """Ask before each of `ends` for the events up to its horizon.

    Some are asked again as by a stranger with only the last few events, which is how a new
    session looks.
    """
    again = np.flatnonzero(random.random(len(ends)) < STRANGER_SHARE)
    brief = np.arange(len(ends) + len(again)) >= len(ends)
    ends, horizons = np.append(ends, ends[again]), np.append(horizons, horizons[again])
    people = log.people[ends]
    first, tail = log.starts[people], np.bincount(log.people[held_out], minlength=log.shape[0])
    stranger = brief | (people >= users)
    recalled = np.where(brief, random.integers(1, STRANGER_EVENTS + 1, len(ends)), HISTORY_WINDOW)
    starts = np.where(
        stranger, np.maximum(first, ends - recalled), log.starts[people + 1] - tail[people]
    )
    coming = log.spans(ends, horizons)
    answers = only(Ragged(coming.starts, coming.items), coming.weights > 0)
    asking = np.where(stranger | (tail[people] == log.lengths[people]), -1, people)
    when = log.times[ends], log.progress[ends]
    weights = _weights(people, EVENLY_WEIGHED if log.timed else 1)
    return Questions(log, people, asking, starts, ends, answers, weights, *when)
