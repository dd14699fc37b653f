"""Whether the events of anonymous sessions are still there.

A version keeps no session, but it knows how many events each item had in each period.
"""

from collections.abc import Iterator

import numpy as np

from genet_core.compiled.arrays import Floats, Ints
from genet_core.model.model import ERA_STEPS
from genet_training.models.counting import eras
from genet_training.validation.known_events import STRAY, horizon
from genet_training.validation.succession import NEARLY_ALL, Succession, falls_short, part

POOLS = 4  # Periods are pooled into so many, so that a change of time zone moves few events.


def missing(data: Succession) -> Iterator[str]:
    """Only on the items that stay, and in the periods that the new data covers."""
    log, counts = data.corpus.log.liked, data.current.counts
    if not data.mostly_anonymous or not len(counts.periods) or not log.times.any():
        return
    covered = counts.periods[:-1] >= np.quantile(log.times, STRAY)
    covered &= counts.periods[1:] <= horizon(data)
    staying = data.items >= 0
    tonight = eras(log.where(log.times <= counts.periods[-1]), counts.periods)
    before = _pooled(counts.eras[staying][:, covered])
    now = _pooled(tonight[data.items[staying]][:, covered])
    kept, expected = float(np.minimum(before, now).sum()), float(before.sum())
    if falls_short(kept, expected, NEARLY_ALL):
        yield (
            f"about {part(expected - kept, expected)} events of the current version's sessions "
            "are missing, or have another item or time"
        )


def _pooled(stored: Ints) -> Floats:
    """Events by item and pool. `eras` adds half of each event to both neighbouring periods."""
    events = np.expm1(stored.astype(np.float32) / ERA_STEPS) / 2
    return np.stack([pool.sum(axis=1) for pool in np.array_split(events, POOLS, axis=1)], axis=1)
