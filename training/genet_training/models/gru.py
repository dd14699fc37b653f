"""The sequence model (section 4.2): item vectors, and a GRU over a person's recent items."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, normalize

from genet_core.compiled.arrays import Floats, Ints, unit_rows
from genet_core.model.weights import Gru
from genet_core.retrieval.user_vectors import sequence_vector
from genet_training.hypergraph.graph import Hypergraph
from genet_training.models.lightgcn import LongTerm
from genet_training.optim.run import Run
from genet_training.optim.tensors import array, rows_of

START = 0.3  # By default, an item's own vector, its hyperedges and the residual start this small.


class SequenceParts(NamedTuple):
    gru: Gru
    items: Floats
    edges: Floats


class GruNetwork(nn.Module):
    """The paper's form: an item starts as its LightGCN vector, and the user vector is the state
    plus the long-term vector.
    """

    def __init__(self, items: Floats, edges: Floats, people: Floats, run: Run) -> None:
        super().__init__()
        dim = run.recipe.dim
        self.ids, self.edges = nn.Parameter(run.tensor(items)), nn.Parameter(run.tensor(edges))
        self.residual = nn.Parameter(run.tensor(np.zeros(dim)), requires_grad=False)
        self.gru = nn.GRU(dim, dim).to(run.device)
        self.people = run.tensor(people)
        self.gain, self.blend, self.dropout = 1.0, 1.0, run.recipe.sequence.dropout

    def item_vectors(self, items: Tensor) -> Tensor:
        return rows_of(self.ids, items)

    def user_vectors(self, inputs: Tensor, people: Tensor) -> Tensor:
        """Eq. 12 after each step of `inputs` [steps, people, dim]."""
        inputs = self._dropout(inputs * self.gain)
        states = self._dropout(self.gru(inputs)[0])
        long_term = self.people[people] if self.blend else 0
        vectors: Tensor = sequence_vector(states, inputs, long_term, self.residual, self.blend)
        return vectors

    def export(self) -> SequenceParts:
        weights = {name: array(values) for name, values in self.gru.named_parameters()}
        gru = Gru(
            input_weights=weights["weight_ih_l0"].T.copy() * self.gain,
            input_bias=weights["bias_ih_l0"],
            state_weights=weights["weight_hh_l0"].T.copy(),
            state_bias=weights["bias_hh_l0"],
            residual=array(self.residual * self.gain),
            blend=np.full(len(self.residual), self.blend, np.float32),
        )
        items = self.item_vectors(torch.arange(len(self.ids), device=self.ids.device))
        return SequenceParts(gru, array(items), array(self.edges))

    def _dropout(self, values: Tensor) -> Tensor:
        """On a CPU, torch's own dropout takes three times as long as this."""
        if not self.training or not self.dropout:
            return values
        return values * torch.rand_like(values).ge_(self.dropout).div_(1 - self.dropout)


class NormalisedGruNetwork(GruNetwork):
    """The default form: an item is its own vector plus its hyperedges, and the user vector is the
    state plus the last item. Both have unit length.
    """

    def __init__(self, items: Floats, edges: Floats, joined: Ints, run: Run) -> None:
        super().__init__(START * items, START * unit_rows(edges), items[:0], run)
        self.residual = nn.Parameter(run.tensor(np.full(run.recipe.dim, START)))
        self.joined = run.tensor(joined)
        self.gain, self.blend = math.sqrt(run.recipe.dim), 0.0

    def item_vectors(self, items: Tensor) -> Tensor:
        vectors = super().item_vectors(items)
        if len(self.edges):
            joined = self.joined[items]
            sizes = (joined >= 0).sum(1)
            sums = embedding_bag(
                joined[joined >= 0], self.edges, sizes.cumsum(0) - sizes, mode="sum"
            )
            vectors = vectors + sums / sizes.clamp(min=1).sqrt()[:, None]
        return normalize(vectors)

    def user_vectors(self, inputs: Tensor, people: Tensor) -> Tensor:
        return normalize(super().user_vectors(inputs, people), dim=-1)


def gru_network(graph: Hypergraph, edges: Floats, long_term: LongTerm, run: Run) -> GruNetwork:
    """The recipe's form of the network, starting from the pre-trained and long-term vectors."""
    of_items = edges[: graph.item_edge_count]
    if run.recipe.unit_length:
        return NormalisedGruNetwork(long_term.items, of_items, graph.item_edges, run)
    return GruNetwork(long_term.items, of_items, long_term.people, run)
