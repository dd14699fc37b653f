"""One training run: its settings, its source of chance, its device and its progress bars."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from genet_core.errors import DataError
from genet_training.optim.tensors import tensor
from genet_training.recipes import Recipe


@dataclass(frozen=True)
class Run:
    recipe: Recipe
    random: np.random.Generator
    device: torch.device
    progress: bool = False

    @classmethod
    def seeded(cls, recipe: Recipe, progress: bool = False) -> Run:
        torch.manual_seed(recipe.seed)
        return cls(recipe, np.random.default_rng(recipe.seed), _device(recipe.device), progress)

    def tensor(self, array: Any) -> Tensor:
        return tensor(array, self.device)

    def steps(self, count: int, name: str) -> Iterator[int]:
        yield from tqdm(range(count), f"{name:<22}", disable=not self.progress, mininterval=1)


def _device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, number = name.partition(":")
    if kind == "cuda" and int(number or 0) >= (gpus := torch.cuda.device_count()):
        raise DataError(
            f"training setting device: there is no {name}, as torch {torch.__version__} sees "
            f"{gpus} GPUs; choose another, or cpu"
        )
    return torch.device(kind, int(number)) if number else torch.device(kind)
