"""The sequence model (section 4.2): item vectors, and a GRU over a person's recent items."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, normalize

from genet_core.compiled.arrays import Floats, unit_rows
from genet_core.model.weights import Gru
from genet_training.hypergraph.graph import Hypergraph
from genet_training.models.lightgcn import LongTerm
from genet_training.optim.adam import Run
from genet_training.optim.tensors import DEVICE, array, rows_of, tensor


class Sequential(NamedTuple):
    gru: Gru
    items: Floats
    edges: Floats


class Network(nn.Module):
    """Item vectors and the GRU.

    In the paper's form an item starts as its LightGCN vector, and the user vector is the state
    plus the long-term vector. Under the softmax an item is that plus its hyperedges, and the user
    vector is the state plus the last item; both have unit length.
    """

    def __init__(self, graph: Hypergraph, edges: Floats, long_term: LongTerm, run: Run) -> None:
        super().__init__()
        recipe = run.recipe
        self.cosine, self.gain = recipe.cosine, math.sqrt(recipe.dim) if recipe.cosine else 1.0
        edges = edges[: graph.item_edge_count]
        self.ids = nn.Parameter(tensor(long_term.items * (0.3 if self.cosine else 1)))
        self.edges = nn.Parameter(tensor(0.3 * unit_rows(edges) if self.cosine else edges))
        self.residual = nn.Parameter(torch.full([recipe.dim], 0.3 * self.cosine))
        self.gru = nn.GRU(recipe.dim, recipe.dim)
        self.dropout = recipe.sequence.dropout
        self.joined = tensor(graph.item_edges)
        self.people = None if self.cosine else tensor(long_term.people)
        self.to(DEVICE)

    def item_vectors(self, items: Tensor) -> Tensor:
        vectors = rows_of(self.ids, items)
        if not self.cosine:
            return vectors
        if len(self.edges):
            joined = self.joined[items]
            sizes = (joined >= 0).sum(1)
            sums = embedding_bag(
                joined[joined >= 0], self.edges, sizes.cumsum(0) - sizes, mode="sum"
            )
            vectors = vectors + sums / sizes.clamp(min=1).sqrt()[:, None]
        return normalize(vectors)

    def user_vectors(self, inputs: Tensor, people: Tensor) -> Tensor:
        """Eq. 12 after each step of `inputs` [steps, people, dim]."""
        inputs = self._thinned(inputs * self.gain)
        vectors: Tensor = self._thinned(self.gru(inputs)[0])
        if self.people is not None:
            return vectors + self.people[people]
        return normalize(vectors + self.residual * inputs, dim=-1)

    def _thinned(self, values: Tensor) -> Tensor:
        """Dropout, which torch's own takes three times as long over on a CPU."""
        if not self.training or not self.dropout:
            return values
        return values * torch.rand_like(values).ge_(self.dropout).div_(1 - self.dropout)

    def export(self) -> Sequential:
        weights = {name: array(values) for name, values in self.gru.named_parameters()}
        gru = Gru(
            input_weights=weights["weight_ih_l0"].T.copy() * self.gain,
            input_bias=weights["bias_ih_l0"],
            state_weights=weights["weight_hh_l0"].T.copy(),
            state_bias=weights["bias_hh_l0"],
            residual=array(self.residual * self.gain),
            blend=np.full(len(self.residual), not self.cosine, np.float32),
        )
        items = self.item_vectors(torch.arange(len(self.ids), device=DEVICE))
        return Sequential(gru, array(items), array(self.edges))
