"""What fine-tuning minimises: a sampled softmax by default, or the paper's pairwise loss."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from genet_core.compiled.arrays import Ints
from genet_training.data.log import Log
from genet_training.optim import losses, sampling
from genet_training.recipes import FineTuning, Recipe


@dataclass(frozen=True)
class Softmax:
    """Each event's item against negatives that the batch shares, by scaled cosines."""

    settings: FineTuning

    def negatives(self, log: Log, people: Ints, random: np.random.Generator) -> Ints:
        return sampling.some(log.shape[1], self.settings.negatives, random)

    def loss(self, users: Tensor, items: Tensor, negatives: Tensor, weights: Tensor) -> Tensor:
        return losses.softmax(self.settings.scale * users, items, negatives, weights)


class Bpr:
    """Eq. 11 and 13: each event's item against one that its person never had. All weigh alike."""

    def negatives(self, log: Log, people: Ints, random: np.random.Generator) -> Ints:
        return sampling.outsiders(log.matrix, people, random)

    def loss(self, users: Tensor, items: Tensor, negatives: Tensor, weights: Tensor) -> Tensor:
        return losses.ranking(users, items, negatives)


def objective_of(recipe: Recipe, settings: FineTuning) -> Softmax | Bpr:
    return Softmax(settings) if recipe.objective == "softmax" else Bpr()
