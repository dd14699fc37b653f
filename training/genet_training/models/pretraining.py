"""Pre-training on side information alone (sections 3.2 to 3.4)."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from genet_core.compiled.arrays import Floats, Ints
from genet_training.optim import losses, sampling
from genet_training.optim.adam import Adam
from genet_training.optim.run import Run
from genet_training.optim.tensors import SparseMatrix, array, rows_of, scaled, tensor
from genet_training.recipes import Pretraining

START = 0.1  # standard deviation of the first node vectors
DRAWS_A_NODE = 4  # In a small hypergraph, a batch draws each node this often on average.
INTER_NODES = 256  # of a batch, contrasted with each other in Eq. 6
INTRA_EDGES = 16  # of a batch, each contrasted within in Eq. 7


class Encoder:
    """The light hypergraph encoder. One-hot X0 times Theta is Theta itself: a table."""

    def __init__(self, incidence: Any, theta: Tensor) -> None:
        self.theta = theta.requires_grad_()
        self._to_edges = SparseMatrix(scaled(incidence.T, rows=1), theta.device)
        self._to_nodes = scaled(incidence, rows=1)
        self._degrees = tensor(incidence.sum(axis=1), theta.device)

    def edges(self) -> Tensor:
        """Eq. 1: E [hyperedges, dim]."""
        return self._to_edges @ self.theta

    def nodes(self, nodes: Ints, edges: Tensor) -> Tensor:
        """Eq. 1: these nodes' rows of X, as [*nodes.shape, dim]."""
        means = SparseMatrix(self._to_nodes[nodes.ravel()], edges.device)
        return (means @ edges).view(*nodes.shape, -1)

    def without(self, nodes: Ints, vectors: Tensor, edge_vectors: Tensor) -> Tensor:
        """Eq. 3: the nodes' vectors, had each not been in the hyperedge given for it."""
        return vectors - edge_vectors / self._degrees[tensor(nodes, vectors.device)].unsqueeze(-1)


def corrupted(vectors: Tensor, augmented: Tensor, settings: Pretraining) -> Tensor:
    """Eq. 2 and 4."""
    noisy = vectors + math.sqrt(settings.noise) * torch.randn_like(vectors)
    return noisy + augmented if settings.perturb_incidence else noisy


def objective(
    encoder: Encoder, edges: Ints, triples: Ints, groups: Ints, settings: Pretraining
) -> Tensor:
    """Eq. 8 for one batch.

    `triples` [3, batch] are the anchor, positive and negative node of each of `edges`; `groups`
    [a few, K] are members of the first few.
    """
    edge_table = encoder.edges()
    shared = rows_of(edge_table, tensor(edges, edge_table.device))
    anchors, positives, negatives = encoder.nodes(triples, edge_table)
    augmented = encoder.without(triples[1], positives, shared)
    members = encoder.nodes(groups, edge_table)
    apart = encoder.without(groups, members, shared[: len(groups), None])
    link = losses.ranking(anchors, corrupted(positives, augmented, settings), negatives)
    intra = losses.contrast(members, apart, settings.temperature)
    inter = losses.contrast(positives[:INTER_NODES], augmented[:INTER_NODES], settings.temperature)
    return link + settings.intra * intra + settings.inter * inter


def pretrain(incidence: Any, run: Run) -> Floats:
    """E [hyperedges, dim], learnt from H [nodes, hyperedges]."""
    settings, random = run.recipe.pretraining, run.random
    incidence = incidence[np.diff(incidence.indptr) > 0]
    if not incidence.nnz:
        return np.zeros((incidence.shape[1], run.recipe.dim), np.float32)
    nodes, members = incidence.shape[0], incidence.T.tocsr()
    encoder = Encoder(incidence, START * torch.randn(nodes, run.recipe.dim, device=run.device))
    adam = Adam([encoder.theta], settings.learning_rate)
    steps = settings.epochs * math.ceil(nodes / settings.batch)
    for _ in run.steps(min(steps, settings.most_steps or steps), "pre-training"):
        anchors = random.integers(nodes, size=min(settings.batch, DRAWS_A_NODE * nodes))
        edges = sampling.members(incidence, anchors, random)
        others = (
            sampling.members(members, edges, random),
            sampling.outsiders(members, edges, random),
        )
        grouped = np.repeat(edges[:INTRA_EDGES], settings.members)
        groups = sampling.members(members, grouped, random).reshape(-1, settings.members)
        adam.step(objective(encoder, edges, np.stack([anchors, *others]), groups, settings))
    return array(encoder.edges())
