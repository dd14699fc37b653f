"""Losses. Each takes vectors [..., dim] and returns one number."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

QUERIES_AT_ONCE = 2048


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
    shares = weights / weights.sum()
    loss: Tensor = _Softmax.apply(queries, positives, negatives, shares)  # type: ignore[no-untyped-call]
    return loss


class _Softmax(torch.autograd.Function):
    """Works out the gradients with the loss, for so few queries at a time that they stay in cache.

    Autograd would hold five matrices of [queries, negatives].
    """

    @staticmethod
    def forward(
        context: Any, queries: Tensor, positives: Tensor, negatives: Tensor, shares: Tensor
    ) -> Tensor:
        of_queries, of_positives = torch.empty_like(queries), torch.empty_like(positives)
        of_negatives, loss = torch.zeros_like(negatives), queries.new_zeros(())
        for start in range(0, len(queries), QUERIES_AT_ONCE):
            rows = slice(start, start + QUERIES_AT_ONCE)
            query, positive, scores = queries[rows], positives[rows], queries[rows] @ negatives.T
            highest = scores.amax(1, keepdim=True)
            totals = scores.sub_(highest).exp_().sum(1, keepdim=True)
            margins = totals.log() + highest - (query * positive).sum(1, keepdim=True)
            loss += functional.softplus(margins[:, 0]) @ shares[rows]
            pull = margins.sigmoid() * shares[rows, None]
            of_queries[rows] = (scores @ negatives).div_(totals).sub_(positive).mul_(pull)
            of_positives[rows] = query * -pull
            of_negatives += ((query * (pull / totals)).T @ scores).T
        context.save_for_backward(of_queries, of_positives, of_negatives)
        return loss

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return *(saved * gradients[0] for saved in context.saved_tensors), None
