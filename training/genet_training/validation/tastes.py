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
from genet_training.validation.succession import FEWEST, Succession

MOST_STEPS = 20_000
FLOOD = 0.2  # A smaller share of new events is not examined.
LEAST_FAMILIAR = 0.3  # of the lead that the current version's own users have
SURELY = 3.0  # standard errors


class Lead(NamedTuple):
    """How much more often a step's item is the closer one than another step's: 0 by chance."""

    mean: float
    error: float
    steps: int


def unfamiliar(data: Succession, sole_evidence: bool, random: np.random.Generator) -> Iterator[str]:
    """As the `sole_evidence` that this is the same shop, the steps must prove it."""
    log, new = data.corpus.log, _new(data)
    if new.mean() < FLOOD and not sole_evidence:
        return
    rows = np.full(log.shape[1], -1)
    rows[data.items[data.items >= 0]] = np.flatnonzero(data.items >= 0)
    lead = _lead(data.current.counts.together, log.people, rows[log.items], new, random)
    usual = _own_lead(data.before.liked, random)
    least = LEAST_FAMILIAR * max(0, usual.mean - SURELY * usual.error)
    figures = (
        f"their {lead.steps:,} steps between known items beat chance by {lead.mean:.2f}, "
        f"and those of the current version's users by {usual.mean:.2f}"
    )
    if sole_evidence and lead.mean - SURELY * lead.error <= least:
        yield f"no known event is left, and the new ones do not look like this shop's: {figures}"
    elif least and lead.mean + SURELY * lead.error < least:
        yield f"{new.sum():,} new events do not look like this shop's: {figures}"


def _new(data: Succession) -> Mask:
    """The events in favour of an item that the current version has not seen their person with."""
    log, before = data.corpus.log, data.before
    users, items = data.users[before.people].astype(np.int64), data.items[before.items]
    known = (users * log.shape[1] + items)[(users >= 0) & (items >= 0)]
    pairs = log.people.astype(np.int64) * log.shape[1] + log.items
    return (log.weights > 0) & ~np.isin(pairs, known)


def _own_lead(log: Log, random: np.random.Generator) -> Lead:
    """That of half the users, under links counted from the other half."""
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
