"""Whether new events show the tastes that the current version knows.

People step from an item to one that goes with it. Bots do not, and nor do the people of another
shop whose ids happen to look alike.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from genet_core.compiled.arrays import Floats, Ints, Links, Mask
from genet_training.data.log import Log
from genet_training.models.counting import COVISITS_KEPT, TOGETHER_STEPS, covisits
from genet_training.optim import sampling
from genet_training.validation.succession import FEWEST, Succession, part

MOST_STEPS = 20_000
FLOOD = 0.2  # New events are examined when they make up this share of all events.
LEAST_FAMILIAR = 0.2  # They need this share of the lead that earlier events have.
LEAST_RELATED = 0.2  # In doubt, this share of them needs a known user or a known item.
SURELY = 3.0  # standard errors


class Lead(NamedTuple):
    """How far real steps beat chance, from -1 to 1.

    A step wins if its first item is more closely linked to its second item than to the second
    item of a random step, and loses if less. `mean` is the share of wins less that of losses.
    """

    mean: float
    error: float
    steps: int


def unfamiliar(data: Succession, doubt: str | None, random: np.random.Generator) -> Iterator[str]:
    """New events pass unless they are surely unfamiliar. Given a `doubt`, they must dispel it."""
    log, new = data.corpus.log, _new(data)
    if new.mean() < FLOOD:
        return
    rows = np.full(log.shape[1], -1)
    rows[data.items[data.items >= 0]] = np.flatnonzero(data.items >= 0)
    lead = _lead(data.current.counts.together, log.people, rows[log.items], new, random)
    usual = _own_lead((log.where(~new) if data.mostly_anonymous else data.before).liked, random)
    least = LEAST_FAMILIAR * max(0, usual.mean - SURELY * usual.error)
    figures = (
        f"their {lead.steps:,} steps between known items beat chance by {lead.mean:.2f}, "
        f"and those of earlier events by {usual.mean:.2f}"
    )
    if least and lead.mean + SURELY * lead.error < least:
        yield f"{new.sum():,} new events do not look like this shop's: {figures}"
    elif doubt:
        related = new & ((rows[log.items] >= 0) | np.isin(log.people, data.users))
        if related.sum() < LEAST_RELATED * new.sum():
            strange = part(int(new.sum() - related.sum()), int(new.sum()))
            yield f"{doubt}, and {strange} new events have an unknown user and an unknown item"
        elif lead.mean - SURELY * lead.error <= 0:
            yield f"{doubt}, and the new events cannot be shown to be this shop's: {figures}"


def _new(data: Succession) -> Mask:
    """The events in favour of an item that the current version has not learnt.

    It has learnt a user's event if it knows that user with that item. It does not keep sessions,
    so their events are told by their time.
    """
    log, before = data.corpus.log, data.before
    users, items = data.users[before.people].astype(np.int64), data.items[before.items]
    known = (users * log.shape[1] + items)[(users >= 0) & (items >= 0)]
    pairs = log.people.astype(np.int64) * log.shape[1] + log.items
    learnt, periods = np.isin(pairs, known), data.current.counts.periods
    if data.anonymous_events and len(periods):
        learnt |= (log.people >= len(data.corpus.user_ids)) & (log.times <= periods[-1])
    return (log.weights > 0) & ~learnt


def _own_lead(log: Log, random: np.random.Generator) -> Lead:
    """The lead of half the people, under links counted from the other half."""
    asked = log.people % 2 == 0
    counted, alike = log.where(~asked & log.firsts), np.ones(TOGETHER_STEPS)
    links = covisits(counted, alike, alike, COVISITS_KEPT, source_power=0.5, target_power=0.5)
    return _lead(links, log.people, log.items, asked, random)


def _lead(
    links: Links, people: Ints, items: Ints, asked: Mask, random: np.random.Generator
) -> Lead:
    """Over the steps to the `asked` events, between items that have links. Item -1 has none."""
    linked = np.append(np.diff(links.starts) > 0, False)[items]
    stepped = (np.diff(people) == 0) & (np.diff(items) != 0) & linked[:-1] & linked[1:]
    steps = np.flatnonzero(stepped & asked[1:])
    steps = steps[sampling.some(len(steps), MOST_STEPS, random)]
    if len(steps) < FEWEST:
        return Lead(0, 1, len(steps))
    size = len(links.starts) - 1
    closeness: Any = sparse.csr_array((links.weights, links.items, links.starts), (size, size))
    sources, targets = items[steps], items[steps + 1]
    real, chance = closeness[sources, targets], closeness[sources, random.permutation(targets)]
    wins: Floats = np.sign(real - chance)
    return Lead(float(wins.mean()), float(wins.std(ddof=1) / np.sqrt(len(wins))), len(wins))
