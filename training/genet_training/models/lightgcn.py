"""Long-term vectors (section 4.1): the hypergraph update, then LightGCN."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from torch import Tensor
from torch.nn.functional import normalize

from genet_core.compiled.arrays import Floats, Ints, unit_rows
from genet_training.data.log import Log
from genet_training.optim import sampling
from genet_training.optim.adam import Adam
from genet_training.optim.objectives import Softmax, objective_of
from genet_training.optim.run import Run
from genet_training.optim.schedule import batch_size, boost
from genet_training.optim.tensors import SparseMatrix, array, rows_of, scaled

NODES_AT_ONCE = 20_000
LARGEST_BATCH = 131_072
UNIT_START = 0.5  # Normalised vectors start as this much of Eq. 9, and as much noise.
PAPER_NOISE = 0.1  # The paper's start as Eq. 9 itself, with noise of this length.
# A batch for the content vectors is one part in this many of the events, within these sizes.
CONTENT_PARTS, CONTENT_BATCH = 50, (2048, 16_384)
CONTENT_START = 0.1  # the length that content vectors start at
CONTENT_RATE, CONTENT_DECAY = 0.03, 1.0


class LongTerm(NamedTuple):
    people: Floats
    items: Floats


def bipartite(log: Log) -> Any:
    """The graph A of Eq. 10: sparse and symmetric, over people and then items."""
    pairs = log.liked.matrix.sign()
    return sparse.block_array([[None, pairs], [pairs.T, None]], format="csr")


def updated(incidence: Any, edges: Floats, graph: Any) -> Floats:
    """Eq. 9: X, plus the mean of the hyperedges that a node or any of its neighbours is in."""
    nodes: Floats = scaled(incidence, rows=1) @ edges
    for start in range(0, len(nodes), NODES_AT_ONCE):
        rows = slice(start, start + NODES_AT_ONCE)
        joined = (incidence[rows] + graph[rows] @ incidence).sign()
        nodes[rows] += joined @ edges / np.maximum(joined.sum(axis=1), 1)[:, None]
    return nodes


def light_gcn(adjacency: SparseMatrix, nodes: Tensor, layers: int) -> Tensor:
    """Eq. 10: the mean of the layers, each a step over the symmetrically normalised graph."""
    total = nodes
    for _ in range(layers):
        total = (adjacency @ total).add_(nodes)
    return total / (layers + 1)


def fine_tune(log: Log, incidence: Any, edges: Floats, run: Run) -> LongTerm:
    """Eq. 9 to 11."""
    settings, liked, people = run.recipe.long_term, log.liked, log.shape[0]
    graph = bipartite(log)
    nodes = run.tensor(_start(updated(incidence, edges, graph), run)).requires_grad_()
    adjacency = SparseMatrix(scaled(graph, rows=0.5, columns=0.5), run.device)
    adam, pairs = Adam([nodes], settings.learning_rate), _pairs(liked, run)
    objective, unit_length = objective_of(run.recipe, settings), run.recipe.unit_length
    for epoch in run.steps(settings.epochs, "long-term vectors"):
        for batch in _batches(len(pairs), run):
            table = light_gcn(adjacency, nodes, settings.layers)
            users, items = pairs.people[batch], pairs.items[batch]
            negatives = objective.negatives(liked, users, run.random)
            rows = run.tensor(np.concatenate([users, people + items, people + negatives]))
            vectors = normalize(rows_of(table, rows)) if unit_length else rows_of(table, rows)
            u, v, w = vectors.split([len(users), len(items), len(negatives)])  # type: ignore[no-untyped-call]
            loss = objective.loss(u, v, w, run.tensor(_weights(pairs, batch)))
            adam.step(loss, boost(settings, epoch))
    tuned = array(light_gcn(adjacency, nodes, settings.layers))
    tuned = unit_rows(tuned) if unit_length else tuned
    return LongTerm(tuned[:people], tuned[people:])


def fit_content(log: Log, incidence: Any, edges: Floats, items: Floats, run: Run) -> Floats:
    """Tune the item hyperedges, so that their mean can stand in for an item without events.

    That mean learns to be chosen by the person's other items, as if the item had no id.
    """
    settings, pairs = run.recipe.long_term, _pairs(log.liked, run)
    if not settings.content_steps or not incidence.nnz or not len(pairs):
        return edges
    table = run.tensor(CONTENT_START * unit_rows(edges)).requires_grad_()
    means, vectors = scaled(incidence, rows=1), run.tensor(items)
    sums, known = run.tensor(pairs.matrix @ items), np.unique(pairs.items)
    adam = Adam([table], CONTENT_RATE, CONTENT_DECAY)
    size = int(np.clip(len(pairs) // CONTENT_PARTS, *CONTENT_BATCH))
    for step in run.steps(settings.content_steps, "content vectors"):
        batch = sampling.some(len(pairs), size, run.random)
        chosen = pairs.items[batch]
        rest = normalize(
            sums[run.tensor(pairs.people[batch])] - vectors[run.tensor(chosen)], eps=1e-3
        )
        negatives = known[sampling.some(len(known), settings.negatives, run.random)]
        content = SparseMatrix(means[np.concatenate([chosen, negatives])], run.device) @ table
        positives, others = content.tensor_split([len(chosen)])
        loss = Softmax(settings).loss(rest, positives, others, run.tensor(_weights(pairs, batch)))
        adam.step(loss, 1 - step / settings.content_steps)
    return array(table)


def _start(nodes: Floats, run: Run) -> Floats:
    """Eq. 9's vectors, with noise that tells apart the nodes that share all their hyperedges."""
    noise = run.random.standard_normal(nodes.shape, np.float32) / math.sqrt(nodes.shape[1])
    if run.recipe.unit_length:
        return UNIT_START * (unit_rows(nodes) + noise)
    return nodes + PAPER_NOISE * noise


def _pairs(liked: Log, run: Run) -> Log:
    """Under the softmax, a person's repeats of an item count once."""
    return liked.where(liked.firsts) if run.recipe.objective == "softmax" else liked


def _weights(pairs: Log, batch: Ints) -> Floats:
    """Event weights, lowered for heavy users so that they do not drown out the rest."""
    weights: Floats = pairs.weights[batch] / np.sqrt(pairs.lengths[pairs.people[batch]])
    return weights


def _batches(events: int, run: Run) -> Iterator[Ints]:
    """An epoch. A step costs a pass over the whole graph, so on large data it is a sample."""
    size, order = batch_size(run.recipe.long_term, events), run.random.permutation(events)
    for start in range(0, events, size):
        yield order[start : start + min(size, LARGEST_BATCH)]
