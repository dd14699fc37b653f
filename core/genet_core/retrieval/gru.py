"""The GRU of Eq. 12, one event at a time.

A state covers the last one to two windows of a history: whenever the history fills another
window, the state is rebuilt from that window alone. So the GRU never runs far longer than it did
in training, a replay is short, and advancing event by event gives exactly what a replay gives.
"""

import numpy as np

from genet_core.compiled.arrays import Floats, Ints, add_scaled
from genet_core.compiled.decorators import inner, kernel
from genet_core.model.histories import Histories, History, history_of
from genet_core.model.item_table import SEQUENCE_SPACE, ItemTable, record_of, vector_of
from genet_core.model.model import TrainedUsers
from genet_core.model.user_batch import UserBatch
from genet_core.model.weights import Gru

# A stored state starts with a header: how many events it covers, and two halves of their digest.
_COVERED, _DIGEST_LOW, _DIGEST_HIGH = range(3)
STATE_HEADER = 3
_TRUSTED = -1  # In place of a digest, this marks a state that came from the model itself.
_MIXER = 0x2545F4914F6CDD1D  # the multiplier of the xorshift* generator
_HALF_DIGEST = 0xFFFFFF  # A float32 holds 24 bits exactly.
_TO_INTEGER = 1e12  # keeps every digit of a weight that goes into a digest
_LARGEST_EXPONENT = np.float32(60)  # keeps the sigmoid finite


def blank_states(dim: int, people: int) -> Floats:
    return np.zeros((people, STATE_HEADER + dim), np.float32)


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
        new = np.float32(2) * _sigmoid(half + half) - one  # tanh(x) = 2 sigmoid(2x) - 1
        state[i] = (one - update) * new + update * state[i]


@inner
def _sigmoid(value: float) -> np.float32:
    power = np.exp(min(-np.float32(value), _LARGEST_EXPONENT))
    return np.float32(np.float32(1) / (np.float32(1) + power))


@inner
def _first_covered(length: int, window: int) -> int:
    return max(0, (length // window - 1) * window)


@inner
def _digest(
    gru: Gru, item_table: ItemTable, history: History, start: int, end: int
) -> tuple[int, int]:
    """48 bits that change with the model, the events, and the vectors of added items."""
    code = np.int64(gru.state_weights[0, 0] * _TO_INTEGER) + start
    for event in range(start, end):
        item = history.items[event]
        mark = (
            item
            if item < len(item_table.records)
            else np.int64(record_of(item_table, item)[0] * _TO_INTEGER)
        )
        code = (code ^ (code >> 29) ^ (2 * mark + (history.weights[event] > 0))) * _MIXER
    return int((code >> 16) & _HALF_DIGEST), int((code >> 40) & _HALF_DIGEST)


@kernel
def advance(
    gru: Gru, item_table: ItemTable, window: int, histories: Histories, states: Floats
) -> Ints:
    """Bring the states [people, STATE_HEADER + dim] up to date; returns the steps that each took.

    A state that does not match its history is rebuilt.
    """
    steps = np.zeros(len(states), np.int32)
    for person in range(len(states)):
        history, state = history_of(histories, person), states[person]
        length, covered = len(history.items), int(state[_COVERED])
        start = _first_covered(length, window)
        usable = 0 < covered <= length and _first_covered(covered, window) == start
        if usable and state[_DIGEST_LOW] != _TRUSTED:
            stored = int(state[_DIGEST_LOW]), int(state[_DIGEST_HIGH])
            usable = _digest(gru, item_table, history, start, covered) == stored
        if not usable:
            covered, state[:] = start, 0
        for event in range(covered, length):
            if history.weights[event] > 0:
                vector = vector_of(record_of(item_table, history.items[event]), SEQUENCE_SPACE)
                step(gru, vector, state[STATE_HEADER:])
        if covered < length:
            steps[person], state[_COVERED] = length - covered, length
            digest = _digest(gru, item_table, history, start, length)
            state[_DIGEST_LOW], state[_DIGEST_HIGH] = digest
    return steps


@inner
def resume(users: TrainedUsers, batch: UserBatch, states: Floats) -> None:
    """Give each trained user whose state is blank the state that training left.

    That state is of no use if one of the likes behind it has been taken back.
    """
    for person, row in enumerate(batch.rows):
        if row >= 0 and states[person, _COVERED] == 0:
            learnt = history_of(users.histories, row).weights
            if np.array_equal(learnt, history_of(batch.histories, person).weights[: len(learnt)]):
                states[person, _COVERED], states[person, _DIGEST_LOW] = len(learnt), _TRUSTED
                add_scaled(states[person, STATE_HEADER:], users.states[row], 1.0)
