"""The sequence model (section 4.2): a GRU over each person's recent items."""

import copy
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, normalize

from genet_core.arrays import Floats, Ints, Mask, unit_rows
from genet_core.gru import Gru
from genet_training import losses, sampling
from genet_training.descent import Descent, Run, batch_size, boost
from genet_training.hypergraph import Hypergraph
from genet_training.log import Log
from genet_training.long_term import LongTerm
from genet_training.tensors import DEVICE, array, rows_of, tensor

AVERAGED_EPOCHS = 1.5  # the shipped weights are a running mean over about this many epochs
CHECKED_EVENTS, CHECKED_ITEMS = 6000, 4096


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

    def export(self) -> "Sequential":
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


class Sequential(NamedTuple):
    gru: Gru
    items: Floats
    edges: Floats


class Windows(NamedTuple):
    """Runs of one person's events, each starting at `starts` and making `lengths` predictions."""

    starts: Ints
    lengths: Ints


class Learner:
    """Trains a network, and keeps the running mean of its weights."""

    def __init__(self, network: Network, run: Run) -> None:
        self._network, self._run, self._settings = network, run, run.recipe.sequence
        self._descent = Descent(network.parameters(), self._settings.learning_rate)
        self.result = copy.deepcopy(network).eval() if self._settings.patience else network

    def fit(self, log: Log, held_out: Mask) -> None:
        """Learn the events that are not held out, until the held-out ones stop getting better."""
        settings, seen = self._settings, log.where(~held_out).liked
        check = _Check(log, held_out, self._run) if settings.patience else None
        top, kept, waited = -1.0, self.result, 0
        for epoch in self._run.steps(self._epochs(settings.epochs, seen), "sequence model"):
            self._epoch(seen, boost(settings, epoch))
            if check is None or not check.events:
                continue
            if (score := check.score(self.result)) > top * 1.002:
                top, kept, waited = score, copy.deepcopy(self.result), 0
            elif (waited := waited + 1) == settings.patience:
                break
        self.result = kept

    def refit(self, log: Log) -> None:
        """Carry on from the best weights, on every event."""
        self._network.load_state_dict(self.result.state_dict())
        epochs = min(
            self._settings.refit_epochs, self._settings.epochs, self._epochs(99, log) // 2 + 1
        )
        for _ in self._run.steps(epochs, "sequence, all events"):
            self._epoch(log.liked, 1)

    def _epochs(self, wanted: int, log: Log) -> int:
        most = self._settings.most_events
        return min(wanted, math.ceil(most / max(len(log), 1))) if most else wanted

    def _epoch(self, log: Log, factor: float) -> None:
        random = self._run.random
        windows = _windows(log, self._settings.window, random)
        batches = list(_batches(windows, batch_size(self._settings, len(log)), random))
        share = min(1, 1 / (AVERAGED_EPOCHS * max(len(batches), 1)))
        for batch in random.permutation(len(batches)):
            self._descent.step(self._loss(log, batches[batch]), factor)
            with torch.no_grad():
                self._network.ids.mul_(1 - self._settings.id_decay / max(len(batches), 1))
                for mean, now in zip(
                    self.result.parameters(), self._network.parameters(), strict=True
                ):
                    mean.lerp_(now, share)

    def _loss(self, log: Log, windows: Windows) -> Tensor:
        """Eq. 13, or the softmax, at every step of the windows."""
        settings, random = self._settings, self._run.random
        events, real = _grid(windows)
        targets = events[real] + 1
        if self._network.cosine:
            negatives = sampling.some(log.shape[1], settings.negatives, random)
        else:
            negatives = sampling.outsiders(log.matrix, log.people[targets], random)
        users, positives, others = _forward(self._network, log, events, real, negatives)
        if not self._network.cosine:
            return losses.ranking(users, positives, others)
        weights = tensor(np.sqrt(log.weights[targets]))
        return losses.softmax(settings.scale * users, positives, others, weights)


class _Check:
    """How high held-out events rank among a sample of items, given the events before them."""

    def __init__(self, log: Log, held_out: Mask, run: Run) -> None:
        self._log, self._held_out = log.liked, held_out[log.weights > 0]
        log, window = self._log, run.recipe.sequence.window
        counts = np.bincount(log.people[self._held_out], minlength=log.shape[0])
        people = run.random.permutation(np.flatnonzero((counts > 0) & (log.lengths > 1)))
        people = people[np.cumsum(counts[people]) - counts[people] < CHECKED_EVENTS]
        lengths = np.minimum(log.lengths[people] - 1, window)
        windows = Windows(log.starts[people + 1] - 1 - lengths, lengths)
        self._batches = list(_batches(windows, 8192, run.random))
        self._rivals = sampling.some(log.shape[1], CHECKED_ITEMS, run.random)
        self.events = int(counts[people].sum())

    @torch.no_grad()
    def score(self, network: Network) -> float:
        total = 0.0
        for windows in self._batches:
            events, real = _grid(windows)
            real &= self._held_out[events + 1]
            users, answers, rivals = _forward(network, self._log, events, real, self._rivals)
            margins = (users @ rivals.T).sub_((users * answers).sum(1, keepdim=True) + 1e-6)
            total += float((1 / (margins.gt_(0).sum(1) + 2).log2()).sum())
        return total / self.events


def _forward(
    network: Network, log: Log, events: Ints, real: Mask, others: Ints
) -> tuple[Tensor, Tensor, Tensor]:
    """The user vector after each real event, the next event's item vector, and the others'."""
    items = np.concatenate([log.items[events].ravel(), log.items[events[real] + 1], others])
    distinct, places = np.unique(items, return_inverse=True)
    vectors = rows_of(network.item_vectors(tensor(distinct)), tensor(places))
    inputs, following, rest = vectors.tensor_split([events.size, len(items) - len(others)])
    users = network.user_vectors(inputs.view(*events.shape, -1), tensor(log.people[events[0]]))
    return users.flatten(0, 1).index_select(0, tensor(np.flatnonzero(real))), following, rest


def _grid(windows: Windows) -> tuple[Ints, Mask]:
    """Events [steps, windows], short windows repeating their last, and which of them are real."""
    steps = np.arange(windows.lengths.max())[:, None]
    return windows.starts + np.minimum(steps, windows.lengths - 1), steps < windows.lengths


def _windows(log: Log, window: int, random: np.random.Generator) -> Windows:
    """Cut each history into windows; a long one at places that differ from epoch to epoch."""
    position = np.arange(len(log)) - log.starts[log.people]
    left = log.lengths[log.people] - 1 - position
    phase = random.integers(window, size=log.shape[0]) * (log.lengths > window + 1)
    room = window - (position + phase[log.people]) % window
    starts = np.flatnonzero(((room == window) | (position == 0)) & (left > 0))
    return Windows(starts, np.minimum(room[starts], left[starts]))


def _batches(windows: Windows, events: int, random: np.random.Generator) -> Iterator[Windows]:
    """Windows of like length, about so many events at a time."""
    order = np.argsort(windows.lengths * random.uniform(1, 1.3, len(windows.lengths)))
    batch = np.cumsum(windows.lengths[order]) // events
    for chosen in np.split(order, np.flatnonzero(np.diff(batch)) + 1):
        if len(chosen):
            yield Windows(windows.starts[chosen], windows.lengths[chosen])
