"""Where each head starts: its candidate quotas, and the linear rule that it has before learning.

The rule is what serves when there is too little data to learn from. It is kept for features that
the data never shows, and for dislikes: people do go on to items like one that they disliked, so a
ranker that learnt from that would recommend them.
"""

import numpy as np

from genet_core.compiled.arrays import Ints
from genet_core.model.weights import NEW_ITEM_HEADS, Head, Ranker, unbounded
from genet_core.ranking.features.rows import FEATURES, columns
from genet_core.retrieval.quotas import quota_row
from genet_core.retrieval.sources import SOURCES
from genet_training.recipes import Recipe

HIDDEN_UNITS = 32
TIE_WEIGHT = 0.001  # small enough that it only breaks near ties

# Three features serve only versions of format 1, and a surge acts through `Ranker.surge`.
NEVER_LEARNT = ["era", "age", "idle", "surge"]
SURGE_TRUST = 0.25  # A person is taken to follow a surge this share as often as everyone does.

_POPULAR = {"count_reach": 1.0, "count_slow": 0.2, "count_medium": 0.1, "events": TIE_WEIGHT}
_TRENDING = {"rise": 1.0, "count_medium": 0.01, "count_reach": 0.01}
DISLIKES = {"near_disliked": -1.0, "shares_disliked": -1.0}
_PERSONAL = DISLIKES | {
    "follows_recent": 1.0,
    "together_all": 1.0,
    "shares_recent": 1.0,
    "visits_slow": 1.0,
    "district": 1.0,
    "friends": 0.3,
    "words_last": 1.0,
    "words_recent": 2.5,
    "words_all": 2.0,
    "via_words": 1.0,
    "live_recent": 1.5,
    "live_fresh_recent": 1.5,
    "count_reach": 0.3,
    "count_slow": 0.1,
}
_RULES = {
    Head.NEXT: _PERSONAL | {"sequence": 3.0, "taste_recent": 1.5, "adjacent": 1.0},
    Head.RECOMMEND: _PERSONAL
    | {"sequence": 1.0, "taste": 1.5, "taste_mean": 2.0, "shares_all": 1.0},
    Head.PROFILE: {
        "taste": 1.0,
        "friends_weight": 2.0,
        "peers": 4.0,
        "city": 1.0,
        "count_reach": 0.5,
    },
    Head.SIMILAR: {
        "like_last": 1.0,
        "taste_mean": 0.5,
        "together_last": 1.0,
        "shares_last": 0.7,
        "district": 0.3,
        "words_last": 0.7,
        "live_fresh_last": 0.5,
        "count_reach": 0.03,
    },
    Head.POPULAR: _POPULAR,
    Head.TRENDING: _TRENDING,
}

# Without a ranker, as in the paper, each list is the nearest items by one inner product.
_INNER_PRODUCTS = {
    Head.NEXT: {"sequence": 1.0},
    Head.RECOMMEND: {"taste": 1.0},
    Head.PROFILE: {"taste": 1.0},
    Head.SIMILAR: {"taste_mean": 1.0},
    Head.POPULAR: _POPULAR,
    Head.TRENDING: _TRENDING,
}
_NEAREST = {
    Head.NEXT: {"sequence": 60, "new": 20},
    **{head: {"taste": 60, "new": 20} for head in (Head.RECOMMEND, Head.PROFILE, Head.SIMILAR)},
    Head.POPULAR: {"popular": 60, "trending": 80},
    Head.TRENDING: {"trending": 320},
}


def ranker(recipe: Recipe) -> Ranker:
    linear = np.zeros((len(Head), len(FEATURES)), np.float32)
    for head, rule in (_RULES if recipe.ranking.enabled else _INNER_PRODUCTS).items():
        linear[head, columns(rule)] = list(rule.values())
    linear[list(NEW_ITEM_HEADS.values())] = linear[list(NEW_ITEM_HEADS)]
    linear[:, columns(withheld(recipe))] = 0
    follows_surges = ~np.isin(list(Head), [Head.SIMILAR, Head.TRENDING]) & recipe.ranking.enabled
    return Ranker(
        linear=linear,
        first=np.zeros((len(Head), len(FEATURES), HIDDEN_UNITS), np.float32),
        bias=np.zeros((len(Head), HIDDEN_UNITS), np.float32),
        second=np.zeros((len(Head), HIDDEN_UNITS), np.float32),
        offset=np.zeros(len(Head), np.float32),
        bounds=unbounded(len(Head), len(FEATURES)),
        surge=(SURGE_TRUST * follows_surges).astype(np.float32),
    )


def withheld(recipe: Recipe) -> list[str]:
    """The features whose names begin with any of `ranking.without`, in either case."""
    beginnings = tuple(beginning.lower() for beginning in recipe.ranking.without)
    return [feature for feature in FEATURES if feature.startswith(beginnings)]


def leaning_on_popularity(learnt: Ranker, recipe: Recipe) -> Ranker:
    """The ranker for data in which nothing personal was found: that only breaks near ties."""
    leaning, heads = Ranker(*map(np.copy, learnt)), [*NEW_ITEM_HEADS, *NEW_ITEM_HEADS.values()]
    for weights in leaning:
        weights[heads] = weights[Head.POPULAR]
    leaning.linear[heads] += TIE_WEIGHT * ranker(recipe).linear[heads]
    return leaning


def quotas(recipe: Recipe) -> Ints:
    """[heads, sources]."""
    if recipe.ranking.enabled:
        return np.array([[of.get(head, 0) for of in SOURCES.values()] for head in Head], np.int64)
    return np.stack([quota_row(_NEAREST.get(head, {})) for head in Head])
