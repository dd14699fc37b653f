import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from genet_core.query import Listing
from genet_training.metrics import estimate, ndcg, ranks, recall


def listing(scores):
    return Listing([str(row) for row in range(len(scores))], list(scores), "history")


def test_worked_example():
    places = ranks(listing([5, 4, 3, 2]), {"0", "2", "absent"}, cut_short=False)
    assert places == [0, 2]
    assert ndcg(places, 3, 10) == pytest.approx((1 + 1 / 2) / (1 + 1 / math.log2(3) + 1 / 2))
    assert ndcg(places, 3, 1) == 1
    assert recall(places, 3, 10) == pytest.approx(2 / 3)
    assert recall(places, 3, 2) == pytest.approx(1 / 3)


def test_an_answer_goes_last_in_its_tie():
    assert ranks(listing([2, 2, 2, 1]), {"0"}, cut_short=False) == [2]
    assert ranks(listing([2, 1, 1, 1]), {"1"}, cut_short=False) == [3]
    assert ranks(listing([2, 1, 1, 1]), {"1"}, cut_short=True) == []


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 5), min_size=8, max_size=30), st.integers(0, 7))
def test_a_cut_list_gives_the_worst_place_that_the_whole_ranking_allows(scores, answer):
    scores = sorted(scores, reverse=True)
    worst = sum(score >= scores[answer] for score in scores) - 1
    places = ranks(listing(scores[:6]), {str(answer)}, cut_short=True)
    assert places == ([worst] if worst < 5 else [])


def test_the_interval_is_the_usual_one_for_one_question_a_person():
    values = np.random.default_rng(0).random(50)
    found = estimate(values.tolist(), [str(person) for person in range(50)])
    assert (found.mean, found.margin) == pytest.approx((values.mean(), 1.96 * stats.sem(values)))


def test_asking_a_person_twice_does_not_narrow_the_interval():
    values, people = [0.0, 1.0, 0.5], ["a", "b", "c"]
    assert estimate(values * 4, people * 4).margin == pytest.approx(estimate(values, people).margin)
    assert estimate([0.0, 1.0], ["a", "a"]).margin is None
