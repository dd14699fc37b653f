"""Keeps one version's live counts in step with the shared log of signals."""

import io
import logging
from collections.abc import Sequence
from zipfile import BadZipFile

import numpy as np
import orjson

from genet_core.catalogue.live_counts import LiveCounts, Signals
from genet_core.model.trends import SavedTrends, Trends
from genet_service.store.model import BUCKETS, Marks
from genet_service.store.signals import Record, SignalLog, SignalPage

SNAPSHOT_EVENTS, SNAPSHOT_RECORDS = 100_000, 5_000  # A snapshot is due after either.

log = logging.getLogger(__name__)


class CountFollower:
    """Events up to the `marks` are in the model's own counts, and are passed over.

    It is `outdated` once records have left the log that it had not read.
    """

    def __init__(self, counts: LiveCounts, marks: Marks) -> None:
        self._counts = counts
        self._marks = np.array([marks.get(bucket, 0) for bucket in range(BUCKETS)])
        self.position = self._previewed = self._events = self._records = 0
        self.outdated = False

    def load(self, signals: SignalLog, version: str) -> None:
        """Start from the version's snapshot, if there is one, and follow the log to its end."""
        if found := signals.snapshot(version):
            try:
                self._counts.load(*decoded(found[1]))
                self.position = found[0]
            except (BadZipFile, KeyError, ValueError) as error:
                log.warning("passing over a snapshot of the live counts: %s", error)
        self.position = max(self.position, signals.exchange(self.position).trimmed)
        self.catch_up(signals)

    def catch_up(self, signals: SignalLog) -> None:
        while self.follow(signals.exchange(self.position)):
            pass

    def follow(self, page: SignalPage) -> bool:
        """Count the page that follows `position`. Returns whether to read another."""
        self.outdated |= page.trimmed > self.position
        for record in page.records:
            self._counts.add(self._unlearnt(record))
            self._previewed = 0
            self._events += len(record.rows)
        self.position, self._records = page.position, self._records + len(page.records)
        return page.more

    def preview(self, waiting: Sequence[Record]) -> None:
        """Count this worker's records that the log lacks. The list may only have grown."""
        for record in waiting[self._previewed :]:
            self._counts.add_tentatively(self._unlearnt(record))
        self._previewed = len(waiting)

    def end_preview(self) -> None:
        self._counts.take_back()
        self._previewed = 0

    @property
    def snapshot_due(self) -> bool:
        return self._events >= SNAPSHOT_EVENTS or self._records >= SNAPSHOT_RECORDS

    def restart_interval(self) -> None:
        self._events = self._records = 0

    def saved(self) -> tuple[SavedTrends, list[str]]:
        self.end_preview()
        return self._counts.save()

    def _unlearnt(self, record: Record) -> Signals:
        rows = np.array(record.rows, np.int64, ndmin=2)
        rows = rows[rows[:, 1] > self._marks[rows[:, 0]], 2:]
        return Signals(record.item_ids, rows.astype(np.int32, order="C"), record.newest)


def encoded(saved: SavedTrends, untrained: Sequence[str]) -> bytes:
    ids, content = np.frombuffer(orjson.dumps(untrained), np.uint8), io.BytesIO()
    np.savez(content, counted=saved.counted, untrained=ids, **saved.trends._asdict())
    return content.getvalue()


def decoded(content: bytes) -> tuple[SavedTrends, list[str]]:
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
        trends = Trends(*(arrays[name] for name in Trends._fields))
        return SavedTrends(arrays["counted"], trends), orjson.loads(arrays["untrained"].tobytes())
