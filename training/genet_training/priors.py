"""Where each head starts: its candidate sources, and the linear rule that it has before learning.

The rule is what serves when there is too little data to learn from. It keeps its say on features
that the data never shows, and on dislikes: people do go on to items like one that they disliked, so
a ranker that learnt from that would recommend them.
"""

import numpy as np

from genet_core.model.model import Quotas
from genet_core.model.weights import HIDDEN, Head, Ranker
from genet_core.ranking.features.names import FEATURES, F
from genet_training.recipes import Recipe

_POPULAR = {F.AUDIENCE: 1.0, F.EVENTS: 0.001}
DISLIKES = {F.NEAR_DISLIKED: -1.0, F.SHARES_DISLIKED: -1.0}
_PERSONAL = DISLIKES | {
    F.FOLLOWS_RECENT: 1.0,
    F.TOGETHER_ALL: 1.0,
    F.SHARES_RECENT: 1.0,
    F.VISITS_SLOW: 1.0,
    F.DISTRICT: 1.0,
    F.FRIENDS: 0.3,
    F.AUDIENCE: 0.4,
}
_NEXT = _PERSONAL | {F.SEQUENCE: 3.0, F.TASTE_RECENT: 1.5, F.ADJACENT: 1.0}
_RECOMMEND = _PERSONAL | {F.SEQUENCE: 1.0, F.TASTE: 1.5, F.TASTE_MEAN: 2.0, F.SHARES_ALL: 1.0}
_RANKED = {
    Head.NEXT: _NEXT,
    Head.RECOMMEND: _RECOMMEND,
    Head.PROFILE: {F.TASTE: 1.0, F.FRIENDS_WEIGHT: 2.0, F.PEERS: 4.0, F.CITY: 1.0, F.AUDIENCE: 0.5},
    Head.SIMILAR: {
        F.LIKE_LAST: 1.0,
        F.TASTE_MEAN: 0.5,
        F.TOGETHER_LAST: 1.0,
        F.SHARES_LAST: 0.7,
        F.DISTRICT: 0.3,
        F.AUDIENCE: 0.03,
    },
    Head.POPULAR: _POPULAR,
    Head.NEXT_NEW: _NEXT,
    Head.RECOMMEND_NEW: _RECOMMEND,
}
_INNER_PRODUCTS = {
    Head.NEXT: {F.SEQUENCE: 1.0},
    Head.RECOMMEND: {F.TASTE: 1.0},
    Head.PROFILE: {F.TASTE: 1.0},
    Head.SIMILAR: {F.TASTE_MEAN: 1.0},
    Head.POPULAR: _POPULAR,
    Head.NEXT_NEW: {F.SEQUENCE: 1.0},
    Head.RECOMMEND_NEW: {F.TASTE: 1.0},
}


def ranker(recipe: Recipe) -> Ranker:
    linear = np.zeros((len(Head), FEATURES), np.float32)
    for head, rule in (_RANKED if recipe.ranking.enabled else _INNER_PRODUCTS).items():
        linear[head, list(rule)] = list(rule.values())
    linear[:, withheld(recipe)] = 0
    return Ranker(
        linear=linear,
        first=np.zeros((len(Head), FEATURES, HIDDEN), np.float32),
        bias=np.zeros((len(Head), HIDDEN), np.float32),
        second=np.zeros((len(Head), HIDDEN), np.float32),
        offset=np.zeros(len(Head), np.float32),
    )


def withheld(recipe: Recipe) -> list[F]:
    """The features whose names begin with any of `ranking.without`."""
    return [feature for feature in F if feature.name.startswith(recipe.ranking.without)]


def leaning_on_popularity(start: Ranker) -> Ranker:
    """The ranker for data in which nothing personal was found: that only breaks near ties."""
    linear = start.linear.copy()
    heads = [Head.NEXT, Head.RECOMMEND, Head.NEXT_NEW, Head.RECOMMEND_NEW]
    linear[heads] = start.linear[Head.POPULAR] + 0.001 * start.linear[heads]
    return start._replace(linear=linear)


def quotas(recipe: Recipe) -> dict[str, Quotas]:
    if recipe.ranking.enabled:
        chosen = {
            Head.NEXT: Quotas(
                sequence=50, follows=30, together=15, own=50, peers=10, popular=10, new=10
            ),
            Head.RECOMMEND: Quotas(
                sequence=40, taste=30, follows=20, together=30, own=50, popular=10, new=10
            ),
            Head.PROFILE: Quotas(taste=30, peers=120, popular=40, new=10),
            Head.SIMILAR: Quotas(sequence=60, taste=60, together=40, new=30),
        }
    else:
        by_taste = Quotas(taste=60, new=20)
        chosen = dict.fromkeys((Head.RECOMMEND, Head.PROFILE, Head.SIMILAR), by_taste)
        chosen[Head.NEXT] = Quotas(sequence=60, new=20)
    return {head.name: one for head, one in (chosen | {Head.POPULAR: Quotas(popular=60)}).items()}
