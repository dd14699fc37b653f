"""The optimiser, and a running mean of the weights that it visits."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn


class Adam:
    """Adam with decoupled weight decay."""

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
