"""What the training loops share: the optimiser, its schedule, batch sizes and progress bars."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from genet_training.recipes import FineTuning, Recipe

BOOST = 10
FEWEST_BATCHES = 8  # an epoch, so that small data gets enough steps


@dataclass(frozen=True)
class Run:
    """One training run's settings and its source of chance."""

    recipe: Recipe
    random: np.random.Generator
    progress: bool = False

    @classmethod
    def seeded(cls, recipe: Recipe, progress: bool = False) -> "Run":
        torch.manual_seed(recipe.seed)
        return cls(recipe, np.random.default_rng(recipe.seed), progress)

    def steps(self, count: int, name: str) -> Iterator[int]:
        yield from tqdm(range(count), f"{name:<22}", disable=not self.progress, mininterval=1)


class Descent:
    """Adam."""

    def __init__(self, parameters: Iterable[Tensor], rate: float, decay: float = 0) -> None:
        self._rate = rate
        self._adam = torch.optim.AdamW(parameters, rate, weight_decay=decay, fused=True)

    def step(self, loss: Tensor, factor: float = 1) -> None:
        """Go down the loss, at `factor` times the learning rate."""
        self._adam.param_groups[0]["lr"] = self._rate * factor
        self._adam.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        self._adam.step()


@torch.no_grad()
def average(mean: nn.Module, live: nn.Module, share: float) -> None:
    """Move a running mean of weights the given share of the way to the live ones."""
    for old, new in zip(mean.parameters(), live.parameters(), strict=True):
        old.lerp_(new, share)


def boost(settings: FineTuning, epoch: int) -> float:
    """The paper's schedule: the first epochs run at ten times the learning rate."""
    return BOOST if epoch < settings.boosted_epochs else 1


def batch_size(settings: FineTuning, events: int, least: int = 0) -> int:
    size = settings.batch
    if settings.most_batches:
        size = max(size, least, math.ceil(events / settings.most_batches))
    return max(1, min(size, math.ceil(events / FEWEST_BATCHES)))
