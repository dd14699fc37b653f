"""Histories cut into windows, and windows gathered into batches."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from genet_core.compiled.arrays import Ints, Mask
from genet_training.data.log import Log

LENGTH_JITTER = 1.3  # Lengths are blurred by up to this factor, so that batches differ by epoch.


class Windows(NamedTuple):
    """Runs of one person's events, each starting at `starts` and making `lengths` predictions."""

    starts: Ints
    lengths: Ints


def grid(windows: Windows) -> tuple[Ints, Mask]:
    """Events [steps, windows], short windows repeating their last, and which of them are real."""
    steps = np.arange(windows.lengths.max())[:, None]
    return windows.starts + np.minimum(steps, windows.lengths - 1), steps < windows.lengths


def cut(log: Log, window: int, random: np.random.Generator) -> Windows:
    """Cut each history into windows; a long one at places that differ from epoch to epoch."""
    position = np.arange(len(log)) - log.starts[log.people]
    left = log.lengths[log.people] - 1 - position
    phase = random.integers(window, size=log.shape[0]) * (log.lengths > window + 1)
    room = window - (position + phase[log.people]) % window
    starts = np.flatnonzero(((room == window) | (position == 0)) & (left > 0))
    return Windows(starts, np.minimum(room[starts], left[starts]))


def batched(windows: Windows, events: int, random: np.random.Generator) -> Iterator[Windows]:
    """Windows of like length, about so many events at a time."""
    order = np.argsort(windows.lengths * random.uniform(1, LENGTH_JITTER, len(windows.lengths)))
    batch = np.cumsum(windows.lengths[order]) // events
    for chosen in np.split(order, np.flatnonzero(np.diff(batch)) + 1):
        if len(chosen):
            yield Windows(windows.starts[chosen], windows.lengths[chosen])
