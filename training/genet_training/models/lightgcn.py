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
from genet_training.optim import losses, sampling
from genet_training.optim.adam import Descent, Run, batch_size, boost
from genet_training.optim.tensors import SparseMatrix, array, rows_of, scaled, tensor

NODES_AT_ONCE = 20_000
LARGEST_BATCH = 131_072
CONTENT_BATCH = 2048, 16_384  # fewest and most events
CONTENT_RATE = 0.03
CONTENT_DECAY = 1.0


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
    nodes = tensor(_start(updated(incidence, edges, graph), run)).requires_grad_()
    adjacency = SparseMatrix(scaled(graph, rows=0.5, columns=0.5))
    descent, pairs = Descent([nodes], settings.learning_rate), _pairs(liked, run)
    for epoch in run.steps(settings.epochs, "long-term vectors"):
        for batch in _batches(len(pairs), run):
            table = light_gcn(adjacency, nodes, settings.layers)
            users, items = pairs.people[batch], pairs.items[batch]
            if run.recipe.cosine:
                negatives = sampling.some(log.shape[1], settings.negatives, run.random)
            else:
                negatives = sampling.outsiders(liked.matrix, users, run.random)
            rows = tensor(np.concatenate([users, people + items, people + negatives]))
            sizes = [len(users), len(items), len(negatives)]
            if run.recipe.cosine:
                u, v, w = normalize(rows_of(table, rows)).split(sizes)  # type: ignore[no-untyped-call]
                loss = losses.softmax(settings.scale * u, v, w, _fairness(pairs, batch))
            else:
                loss = losses.ranking(*rows_of(table, rows).split(sizes))  # type: ignore[no-untyped-call]
            descent.step(loss, boost(settings, epoch))
    tuned = array(light_gcn(adjacency, nodes, settings.layers))
    tuned = unit_rows(tuned) if run.recipe.cosine else tuned
    return LongTerm(tuned[:people], tuned[people:])


def fit_content(log: Log, incidence: Any, edges: Floats, items: Floats, run: Run) -> Floats:
    """Tune the item hyperedges, so that their mean can stand in for an item without events.

    That mean learns to be chosen by the person's other items, as if the item had no id.
    """
    settings, pairs = run.recipe.long_term, _pairs(log.liked, run)
    if not settings.content_steps or not incidence.nnz or not len(pairs):
        return edges
    table = tensor(0.1 * unit_rows(edges)).requires_grad_()
    means, vectors = scaled(incidence, rows=1), tensor(items)
    sums, known = tensor(pairs.matrix @ items), np.unique(pairs.items)
    descent = Descent([table], CONTENT_RATE, CONTENT_DECAY)
    size = int(np.clip(len(pairs) // 50, *CONTENT_BATCH))
    for step in run.steps(settings.content_steps, "content vectors"):
        batch = sampling.some(len(pairs), size, run.random)
        chosen = pairs.items[batch]
        rest = normalize(sums[tensor(pairs.people[batch])] - vectors[tensor(chosen)], eps=1e-3)
        negatives = known[sampling.some(len(known), settings.negatives, run.random)]
        content = SparseMatrix(means[np.concatenate([chosen, negatives])]) @ table
        positives, others = content.tensor_split([len(chosen)])
        loss = losses.softmax(settings.scale * rest, positives, others, _fairness(pairs, batch))
        descent.step(loss, 1 - step / settings.content_steps)
    return array(table)


def _start(nodes: Floats, run: Run) -> Floats:
    """Eq. 9's vectors, with noise that tells apart the nodes that share all their hyperedges."""
    noise = run.random.standard_normal(nodes.shape, np.float32) / math.sqrt(nodes.shape[1])
    return 0.5 * (unit_rows(nodes) + noise) if run.recipe.cosine else nodes + 0.1 * noise


def _pairs(liked: Log, run: Run) -> Log:
    """Under the softmax, a person's repeats of an item count once."""
    return liked.where(liked.firsts) if run.recipe.cosine else liked


def _fairness(pairs: Log, batch: Ints) -> Tensor:
    """Event weights, lowered for heavy users so that they do not drown out the rest."""
    return tensor(pairs.weights[batch] / np.sqrt(pairs.lengths[pairs.people[batch]]))


def _batches(events: int, run: Run) -> Iterator[Ints]:
    """An epoch. A step costs a pass over the whole graph, so on large data it is a sample."""
    size, order = batch_size(run.recipe.long_term, events), run.random.permutation(events)
    for start in range(0, events, size):
        yield order[start : start + min(size, LARGEST_BATCH)]
