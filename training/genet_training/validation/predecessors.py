"""Which earlier versions may stand in for a current one that this gate never judged.

GENET 0.1.0 promoted broken exports. If such a version is current, a sound export differs from it
just as a broken export differs from a sound version. The versions before it tell the two apart.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import polars as pl

from genet_core.model.model import Model
from genet_training.validation.comparison import CLEARLY
from genet_training.validation.known_answers import FORGOTTEN, known_steps
from genet_training.validation.succession import events_of, falls_short
from genet_training.validation.volume import FILED

MOST_VERSIONS = 5


def stand_ins(current: Model, earlier: Iterable[Model]) -> Iterator[Model]:
    """Those of the `earlier` versions, newest first, whose events `current` has largely lost."""
    if FILED in current.metadata.summary:  # Only versions that this gate judged have that line.
        return
    yield from (model for model in islice(earlier, MOST_VERSIONS) if _has_lost(current, model))


def _has_lost(current: Model, earlier: Model) -> bool:
    events = _numbered(earlier, like=current)
    if 2 * len(events) < earlier.metadata.summary["events"]:  # Most are anonymous, and not kept.
        return known_steps(current, earlier).behind(CLEARLY, FORGOTTEN)
    kept = events.join(_numbered(current, like=current), events.columns, "semi")
    return falls_short(len(kept), len(events))


def _numbered(model: Model, like: Model) -> pl.DataFrame:
    """The events of `model`, with users and items as rows of `like`, or -1."""
    log = events_of(model)
    users = like.user_ids.rows(model.user_ids.ids(np.arange(log.shape[0])))
    items = like.item_ids.rows(model.item_ids.ids(np.arange(log.shape[1])))
    return pl.DataFrame({"user": users[log.people], "item": items[log.items], "time": log.times})
