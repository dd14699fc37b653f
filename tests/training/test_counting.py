import numpy as np
import pytest

from genet_training.data.log import Log
from genet_training.models import counting
from genet_training.models.windows import cut
from genet_training.ranker import questions


def log_of(*histories):
    people = np.repeat(np.arange(len(histories)), list(map(len, histories))).astype(np.int32)
    items, ones = np.concatenate(histories).astype(np.int32), np.ones(len(people), np.float32)
    return Log(people, items, ones, np.zeros(len(ones)), ones, (len(histories), items.max() + 1))


def test_covisits_weigh_by_distance_direction_and_popularity_and_never_cross_people():
    log = log_of([0, 1, 2], [3, 0, 1])
    links = counting.covisits(log, np.array([1, 0.5]), np.array([0.25]), 10, 1, 0)
    row = slice(links.starts[0], links.starts[1])
    assert links.items[row].tolist() == [1, 2, 3]
    assert links.weights[row] == pytest.approx([2 / 2, 0.5 / 2, 0.25 / 2])
    assert links.items[links.starts[2] : links.starts[3]].tolist() == [1]


def test_tails_are_the_newest_events_and_never_a_whole_history():
    held = questions.newest(log_of([0], [0, 1], list(range(20))))
    assert np.flatnonzero(held).tolist() == [2, 19, 20, 21, 22]


@pytest.mark.parametrize("seed", range(5))
def test_windows_predict_every_event_but_a_first_exactly_once(seed):
    random = np.random.default_rng(seed)
    log = log_of(*(np.zeros(length) for length in random.integers(1, 30, 20)))
    windows = cut(log, 7, random)
    predicted = [start + 1 + step for start, n in zip(*windows, strict=True) for step in range(n)]
    assert predicted == sorted(set(range(len(log))) - set(log.starts))
    assert windows.lengths.max() <= 7
