"""Losses. Each takes vectors [..., dim] and returns one number."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


def ranking(anchors: Tensor, positives: Tensor, negatives: Tensor) -> Tensor:
    """Eq. 5, 11 and 13, as the mean of minus log-sigmoid."""
    return -functional.logsigmoid((anchors * (positives - negatives)).sum(-1)).mean()


def contrast(nodes: Tensor, augmented: Tensor, temperature: float) -> Tensor:
    """Eq. 6 for [nodes, dim]; Eq. 7 for [hyperedges, members, dim]. Similarity is the cosine."""
    nodes, augmented = functional.normalize(nodes, dim=-1), functional.normalize(augmented, dim=-1)
    own = (nodes * augmented).sum(-1) / temperature
    return ((nodes @ nodes.mT / temperature).logsumexp(-1) - own).mean()


def softmax(queries: Tensor, positives: Tensor, negatives: Tensor, weights: Tensor) -> Tensor:
    """Each query's positive against all the `negatives`, which the queries share."""
    rest: Tensor = _LogSumExp.apply(queries, negatives)  # type: ignore[no-untyped-call]
    return (
        functional.softplus(rest - (queries * positives).sum(-1)) * weights
    ).sum() / weights.sum()


class _LogSumExp(torch.autograd.Function):
    """logsumexp(queries @ keys.T) with one large matrix in memory; autograd would make five."""

    @staticmethod
    def forward(context: Any, queries: Tensor, keys: Tensor) -> Tensor:
        scores = queries @ keys.T
        highest = scores.amax(1, keepdim=True)
        totals = scores.sub_(highest).exp_().sum(1, keepdim=True)
        context.save_for_backward(queries, keys, scores, totals)
        return (totals.log() + highest).squeeze(1)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        queries, keys, powers, totals = context.saved_tensors
        share = gradients[0][:, None] / totals
        return powers @ keys * share, ((queries * share).T @ powers).T
