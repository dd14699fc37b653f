"""The learning rate of each epoch of fine-tuning, and the size of its batches."""

import math

from genet_training.recipes import FineTuning

BOOST = 10
FEWEST_BATCHES = 8  # in an epoch, so that small data gets enough steps


def boost(settings: FineTuning, epoch: int) -> float:
    """The paper's schedule: the first epochs run at ten times the learning rate."""
    return BOOST if epoch < settings.boosted_epochs else 1


def batch_size(settings: FineTuning, events: int, least: int = 0) -> int:
    size = settings.batch
    if settings.most_batches:
        size = max(size, least, math.ceil(events / settings.most_batches))
    return max(1, min(size, math.ceil(events / FEWEST_BATCHES)))
