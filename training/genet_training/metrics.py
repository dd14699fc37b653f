"""Ranking metrics of one list, and their mean over many."""

import math
from collections.abc import Sequence, Set
from itertools import groupby

import numpy as np
from pydantic import BaseModel

from genet_core.query import Listing

Z_95 = 1.96


class Estimate(BaseModel, frozen=True):
    """A mean, and half the width of its 95% confidence interval (None for a single person)."""

    mean: float
    margin: float | None


def ranks(listing: Listing, answers: Set[str], cut_short: bool) -> list[int]:
    """The places of the answers in a list, from 0. A tie never favours an answer.

    Answers go last among items of equal score. In a list that was `cut_short`, the final tie may
    run on past its end, so an answer in it is not placed at all.
    """
    pairs = zip(listing.scores, listing.item_ids, strict=True)
    ties = [[item for _, item in tie] for _, tie in groupby(pairs, key=lambda pair: pair[0])]
    places: list[int] = []
    end = 0
    for tie in ties[:-1] if cut_short else ties:
        end += len(tie)
        places += range(end - sum(item in answers for item in tie), end)
    return places


def ndcg(places: Sequence[int], answers: int, k: int) -> float:
    ideal = sum(1 / math.log2(place + 2) for place in range(min(k, answers)))
    return sum(1 / math.log2(place + 2) for place in places if place < k) / ideal


def recall(places: Sequence[int], answers: int, k: int) -> float:
    return sum(place < k for place in places) / answers


def estimate(values: Sequence[float], people: Sequence[str]) -> Estimate:
    """One person's questions are not independent, so the error is clustered by person."""
    mean = float(np.mean(values))
    residuals = np.bincount(np.unique(people, return_inverse=True)[1], np.array(values) - mean)
    if (count := len(residuals)) < 2:
        return Estimate(mean=mean, margin=None)
    error = math.sqrt(count / (count - 1) * float(residuals @ residuals)) / len(values)
    return Estimate(mean=mean, margin=Z_95 * error)
