"""Held-out events, sent to a model's catalogue in time order, as the service would get them."""

import numpy as np

from genet_core.catalogue.items import Catalogue
from genet_core.compiled.arrays import Ints, Mask
from genet_core.inputs.feedback import FIRST_EVENTS
from genet_core.model import trends
from genet_training.data.log import Log
from genet_training.models.trends import in_order, signals


class Replay:
    """`rows` give the trained row of each of the log's items in the catalogue's model, or -1."""

    def __init__(
        self, catalogue: Catalogue, log: Log, sent: Mask, rows: Ints | None = None
    ) -> None:
        self._catalogue, events = catalogue, in_order(log, sent)
        self._progress, self._signals = log.progress[events], signals(log, events)
        if rows is not None:
            self._signals[:, trends.ITEM :] = np.append(rows, -1)[self._signals[:, trends.ITEM :]]
        items = self._signals[:, trends.ITEM]
        new = np.flatnonzero((items >= 0) & catalogue.untrained(items))
        new = new[np.argsort(items[new], kind="stable")]
        earlier = np.arange(len(new)) - np.searchsorted(items[new], items[new])
        self._firsts = np.sort(new[earlier < FIRST_EVENTS])
        self._counted = self._observed = 0

    def count_until(self, progress: float) -> None:
        """Count the events before this point."""
        if (end := int(self._progress.searchsorted(progress))) > self._counted:
            trends.fold(self._catalogue.counts.live.trends, self._signals[self._counted : end])
            self._counted = end

    def observe_until(self, progress: float) -> None:
        """Let new items' first events before this point shape them, which may move their rows."""
        end = int(self._firsts.searchsorted(self._progress.searchsorted(progress)))
        for signal in self._signals[self._firsts[self._observed : end], trends.ITEM :].tolist():
            item_id, *before = (self._catalogue.id(row) for row in signal if row >= 0)
            self._catalogue.observe(item_id, before[::-1])
        self._observed = max(end, self._observed)
