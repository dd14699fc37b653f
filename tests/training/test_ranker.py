"""The ranker that serves, in Numba, is the ranker that was fitted, in torch."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from genet_core.model.weights import NEW_ITEM_HEADS, Head
from genet_core.ranking.features.rows import FEATURES
from genet_core.ranking.ranker import scored_for_one
from genet_training import priors
from genet_training.ranker.listwise import Correction, fold_into
from genet_training.recipes import RECIPES, configured

ROWS = 40


@pytest.fixture(scope="module", params=range(3))
def fitted(request):
    """Raw features, a ranker with every head folded in, and torch's scores under each head."""
    torch.manual_seed(request.param)
    random, ranker = np.random.default_rng(request.param), priors.ranker(RECIPES["default"])
    features, scores = random.normal(1, 2, (ROWS, len(FEATURES))).astype(np.float32), {}
    for head in Head:
        correction = Correction(*ranker.first[head].shape).requires_grad_(False)
        for weights in correction.parameters():
            weights.normal_(0, 0.3)
        mean, level = random.normal(size=len(FEATURES)), random.normal()
        scale = random.uniform(0, 2, len(FEATURES)) * (random.random(len(FEATURES)) < 0.8)
        standardised = torch.tensor((features - mean) * scale, dtype=torch.float32)
        scores[head] = features @ ranker.linear[head] - level + correction(standardised).numpy()
        fold_into(ranker, head, correction, mean, scale, level)
    return features, ranker, scores


@pytest.mark.parametrize("head", Head)
def test_each_head_scores_as_in_torch_and_new_items_by_their_own(fitted, head):
    features, ranker, scores = fitted
    new = (np.arange(ROWS) % 3 == 0).astype(np.uint8)
    expected = np.where(new, scores[NEW_ITEM_HEADS.get(head, head)], scores[head])
    assert_allclose(scored_for_one(ranker, features, new, head), expected, atol=1e-4)


def test_a_newcomers_score_is_blended_with_the_profile_head(fitted):
    features, ranker, scores = fitted
    blended = scored_for_one(ranker, features, np.zeros(ROWS, np.uint8), Head.NEXT, profile=0.25)
    assert_allclose(blended, 0.75 * scores[Head.NEXT] + 0.25 * scores[Head.PROFILE], atol=1e-4)


@pytest.mark.parametrize("beginning", ["FRIENDS", "friends"])
def test_features_are_withheld_by_the_beginning_of_their_names(beginning):
    recipe = configured("default", {"ranking.without": [beginning]})
    assert priors.withheld(recipe) == ["friends", "friends_weight"]
    assert not priors.ranker(recipe).linear[:, FEATURES.index("friends")].any()
