"""Training the sequence model, until held-out events stop getting better."""

import copy
import math
from functools import partial

import numpy as np
import torch
from torch import Tensor

from genet_core.compiled.arrays import Ints, Mask
from genet_training.data.log import Log
from genet_training.models.gru import GruNetwork
from genet_training.models.windows import Windows, batched, cut, grid
from genet_training.optim import sampling
from genet_training.optim.adam import Adam, average
from genet_training.optim.objectives import objective_of
from genet_training.optim.run import Run
from genet_training.optim.schedule import batch_size, boost
from genet_training.optim.tensors import rows_of, tensor

AVERAGED_EPOCHS = 1.5  # The shipped weights are a running mean over about this many epochs.
LEAST_GAIN = 1.002  # An epoch counts as better if it raises the score by this factor.
REFIT_SHARE = 0.5  # of `most_events`, that carrying on with every event may use
LONGEST_SKIP = 3  # events, that `skip_share` passes over
CHECKED_EVENTS, CHECKED_ITEMS, CHECKED_AT_ONCE = 6000, 4096, 8192
TIE = 1e-6  # A rival must score more than this above the answer to rank before it.
# A step updates every item, so a batch has at least one event for each this many items.
ITEMS_AN_EVENT = 32


class GruTrainer:
    """Trains a network, and keeps the running mean of its weights."""

    def __init__(self, network: GruNetwork, run: Run) -> None:
        self._network, self._run, self._settings = network, run, run.recipe.sequence
        self._adam = Adam(network.parameters(), self._settings.learning_rate)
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
            if (score := check.score(self.result)) > top * LEAST_GAIN:
                top, kept, waited = score, copy.deepcopy(self.result), 0
            elif (waited := waited + 1) == settings.patience:
                break
        self.result = kept

    def refit(self, log: Log) -> None:
        """Carry on from the best weights, on every event."""
        self._network.load_state_dict(self.result.state_dict())
        epochs = self._epochs(
            min(self._settings.refit_epochs, self._settings.epochs), log, REFIT_SHARE
        )
        for _ in self._run.steps(epochs, "sequence, all events"):
            self._epoch(log.liked, 1)

    def _epochs(self, wanted: int, log: Log, share: float = 1) -> int:
        """As many of the wanted epochs as that share of `most_events` allows."""
        most = self._settings.most_events
        return min(wanted, math.ceil(share * most / max(len(log), 1))) if most else wanted

    def _epoch(self, log: Log, factor: float) -> None:
        random = self._run.random
        windows = cut(log, self._settings.window, random)
        size = batch_size(self._settings, len(log), log.shape[1] // ITEMS_AN_EVENT)
        batches = list(batched(windows, size, random))
        for batch in random.permutation(len(batches)):
            self._adam.step(self._loss(log, batches[batch]), factor)
            self._network.ids.detach().mul_(1 - self._settings.id_decay / len(batches))
            average(self.result, self._network, min(1, 1 / (AVERAGED_EPOCHS * len(batches))))

    def _loss(self, log: Log, windows: Windows) -> Tensor:
        """Eq. 13, or the softmax, at every step of the windows."""
        run, objective = self._run, objective_of(self._run.recipe, self._settings)
        events, real = grid(windows)
        targets = _skipping(log, events[real] + 1, self._settings.skip_share, run.random)
        negatives = objective.negatives(log, log.people[targets], run.random)
        vectors = _forward(self._network, log, events, real, targets, negatives)
        return objective.loss(*vectors, run.tensor(np.sqrt(log.weights[targets])))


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
        self._batches = list(batched(windows, CHECKED_AT_ONCE, run.random))
        self._rivals = sampling.some(log.shape[1], CHECKED_ITEMS, run.random)
        self.events = int(counts[people].sum())

    @torch.no_grad()
    def score(self, network: GruNetwork) -> float:
        total = 0.0
        for windows in self._batches:
            events, real = grid(windows)
            real &= self._held_out[events + 1]
            users, answers, rivals = _forward(
                network, self._log, events, real, events[real] + 1, self._rivals
            )
            margins = (users @ rivals.T).sub_((users * answers).sum(1, keepdim=True) + TIE)
            total += float((1 / (margins.gt_(0).sum(1) + 2).log2()).sum())
        return total / self.events


def _skipping(log: Log, events: Ints, share: float, random: np.random.Generator) -> Ints:
    """The events, with that share of them replaced by a slightly later one of the same person."""
    if not share:
        return events
    skips = random.integers(1, LONGEST_SKIP + 1, len(events)) * (random.random(len(events)) < share)
    later: Ints = np.minimum(events + skips, log.starts[log.people[events] + 1] - 1)
    return later


def _forward(
    network: GruNetwork, log: Log, events: Ints, real: Mask, targets: Ints, others: Ints
) -> tuple[Tensor, Tensor, Tensor]:
    """The user vector after each real event, its target's item vector, and the others'."""
    placed = partial(tensor, device=network.ids.device)
    items = np.concatenate([log.items[events].ravel(), log.items[targets], others])
    distinct, places = np.unique(items, return_inverse=True)
    vectors = rows_of(network.item_vectors(placed(distinct)), placed(places))
    inputs, following, rest = vectors.tensor_split([events.size, len(items) - len(others)])
    users = network.user_vectors(inputs.view(*events.shape, -1), placed(log.people[events[0]]))
    return users.flatten(0, 1).index_select(0, placed(np.flatnonzero(real))), following, rest
