"""The GRU of Eq. 12, one event at a time.

A state covers the last one to two windows of a history: whenever the history fills another
window, the state is rebuilt from that window alone. So the GRU never runs far longer than it did
in training, a replay is short, and advancing event by event gives exactly what a replay gives.
"""

import numpy as np

from genet_core.compiled.arrays import Floats, Ints, add_scaled
from genet_core.compiled.decorators import inner, kernel
from genet_core.model.histories import Askers, Histories, History, history_of
from genet_core.model.item_table import Shelf, record_of
from genet_core.model.weights import Gru

MEMO_HEAD = 3  # a memo is: how many events it covers, two halves of their digest, the state


@kernel
def step(gru: Gru, vector: Floats, state: Floats) -> None:
    """Advance `state` in place by one item's vector."""
    dim, one = len(state), np.float32(1)
    fed, kept = gru.input_bias.copy(), gru.state_bias.copy()
    input_weights, state_weights = gru.input_weights, gru.state_weights
    for i in range(dim):
        seen, held = vector[i], state[i]
        for j in range(3 * dim):
            fed[j] += seen * input_weights[i, j]
            kept[j] += held * state_weights[i, j]
    for i in range(dim):
        reset = _sigmoid(fed[i] + kept[i])
        update = _sigmoid(fed[dim + i] + kept[dim + i])
        half = fed[2 * dim + i] + reset * kept[2 * dim + i]
        new = np.float32(2) * _sigmoid(half + half) - one  # tanh
        state[i] = (one - update) * new + update * state[i]


@inner
def _sigmoid(value: float) -> np.float32:
    power = np.exp(min(-np.float32(value), np.float32(60)))
    return np.float32(np.float32(1) / (np.float32(1) + power))


@inner
def _first_covered(length: int, window: int) -> int:
    return max(0, (length // window - 1) * window)


@inner
def _digest(gru: Gru, shelf: Shelf, history: History, start: int, end: int) -> tuple[int, int]:
    """48 bits that change with the model, the events, and the vectors of added items."""
    code = np.int64(gru.state_weights[0, 0] * 1e12) + start
    for event in range(start, end):
        item = history.items[event]
        mark = item if item < len(shelf.records) else np.int64(record_of(shelf, item)[0] * 1e12)
        code = (
            code ^ (code >> 29) ^ (2 * mark + (history.weights[event] > 0))
        ) * 0x2545F4914F6CDD1D
    return int((code >> 16) & 0xFFFFFF), int((code >> 40) & 0xFFFFFF)


@kernel
def advance(gru: Gru, shelf: Shelf, window: int, histories: Histories, memos: Floats) -> Ints:
    """Bring each memo [people, MEMO_HEAD + dim] up to date; returns the steps that each took.

    A memo that does not match its history is rebuilt. The digest -1 marks one to be trusted.
    """
    steps = np.zeros(len(memos), np.int32)
    for person in range(len(memos)):
        history, memo = history_of(histories, person), memos[person]
        length, covered = len(history.items), int(memo[0])
        start = _first_covered(length, window)
        usable = 0 < covered <= length and _first_covered(covered, window) == start
        if usable and memo[1] >= 0:
            usable = _digest(gru, shelf, history, start, covered) == (int(memo[1]), int(memo[2]))
        if not usable:
            covered, memo[:] = start, 0
        for event in range(covered, length):
            if history.weights[event] > 0:
                step(gru, record_of(shelf, history.items[event]), memo[MEMO_HEAD:])
        if covered < length:
            steps[person], memo[0] = length - covered, length
            memo[1], memo[2] = _digest(gru, shelf, history, start, length)
    return steps


@inner
def resume(trained: Histories, states: Floats, askers: Askers, memos: Floats) -> None:
    """Start each trained user who brought no memo from the state that training left.

    That state is of no use if one of the likes behind it has been taken back.
    """
    for person, user in enumerate(askers.users):
        if user >= 0 and memos[person, 0] == 0:
            learnt = history_of(trained, user).weights
            if np.array_equal(learnt, history_of(askers.histories, person).weights[: len(learnt)]):
                memos[person, 0], memos[person, 1] = len(learnt), -1
                add_scaled(memos[person, MEMO_HEAD:], states[user], 1.0)
