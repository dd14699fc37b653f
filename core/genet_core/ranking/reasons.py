"""Why an item is listed: the groups of features that raised its score, put into words."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from genet_core.catalogue.items import Catalogue
from genet_core.compiled.arrays import Floats, Ints
from genet_core.compiled.unrolling import parameters
from genet_core.inputs.hyperedges import parts_of
from genet_core.inputs.words import stem, words
from genet_core.model.histories import HISTORY_WINDOW, History
from genet_core.model.item_table import POSITION, STATS, Stat
from genet_core.model.model import Model
from genet_core.ranking.evidence import Evidence, evidence_for
from genet_core.ranking.features import (
    habits,
    likeness,
    overlap,
    places,
    present,
    rhythms,
    social,
    vectors,
)
from genet_core.ranking.features.rows import FEATURES, columns

MOST_REASONS = 3
LEAST_GAIN = 0.05  # A group of features that adds less to the score is no reason.
FEWEST_FRIENDS = 2  # With one, a count could point to the friend.
POPULAR_SHARE, FEWEST_POPULAR = 0.1, 10  # of the catalogue, that can be called popular
RISING = np.log1p(2)  # An item is called trending from two standard deviations up,
BUSY = np.log1p(3 / present.SMALL_COUNT)  # and popular right now from three people lately.
_GROUPS = {
    "had": [
        *parameters(habits.own_visits),
        *parameters(habits.routines),
        *parameters(rhythms.own_rhythms),
    ],
    "follows": ["adjacent", "follows_last", "follows_recent", "follows_all"],
    "together": ["together_last", "together_recent", "together_all"],
    "shares": [
        *(name for name in parameters(overlap.shared_hyperedges) if name != "shares_disliked"),
        *parameters(likeness.cosines),
    ],
    "nearby": parameters(places.distances),
    "friends": parameters(social.of_friends),
    "peers": parameters(social.of_peers),
    "lately": parameters(present.live_links),
    "popular": ["events", "audience", "trend", "count_reach", "count_slowest"],
    "now": ["count_fast", "count_medium", "count_slow", "count_fresh", "count_lift", "rise"],
    "resembles": [*parameters(vectors.inner_products), *parameters(likeness.through_neighbours)],
}
# Masks over a feature row: the first keeps all of it, and each other one leaves out a group.
_KEPT = np.array(
    [~np.isin(range(len(FEATURES)), columns(group)) for group in ([], *_GROUPS.values())],
    np.float32,
)
_FRIENDS, _REACH, _RISE, _SURGE, _LATELY = columns(
    ["friends", "count_reach", "rise", "surge", "count_medium"]
)


class Reasons:
    """Explains one person's list. A group counts if the score falls without it."""

    def __init__(self, model: Model, catalogue: Catalogue, history: History) -> None:
        self._model = model
        self._catalogue = catalogue
        liked = history.items[-HISTORY_WINDOW:][history.weights[-HISTORY_WINDOW:] > 0]
        self._liked = liked[::-1].copy()
        self._names: dict[int, str] = {}

    def of(
        self, items: Ints, features: Floats, score: Callable[[Floats], Floats]
    ) -> list[list[str]]:
        """`score` takes feature rows for the items, once or several times over."""
        scores = score((_KEPT[:, None] * features).reshape(-1, len(FEATURES))).reshape(
            len(_KEPT), -1
        )
        gains = (scores[0] - scores[1:]).T.tolist()
        found = evidence_for(
            self._model.counts,
            self._catalogue.counts.live,
            self._catalogue.item_table,
            self._liked,
            items,
        ).tolist()
        stats = self._catalogue.records(items)[:, -STATS:].tolist()
        return [
            self._explain(dict(zip(_GROUPS, gain, strict=True)), Evidence(*one), row, stat)
            for gain, one, row, stat in zip(gains, found, features.tolist(), stats, strict=True)
        ]

    def _explain(
        self, gains: dict[str, float], found: Evidence, row: list[float], stats: list[float]
    ) -> list[str]:
        reasons = ["trending"] if row[_SURGE] > 0 and row[_RISE] >= RISING else []
        for group in sorted(gains, key=gains.__getitem__, reverse=True):
            if gains[group] < LEAST_GAIN or len(reasons) == MOST_REASONS:
                break
            reason = self._worded(group, found, row, stats)
            if reason and reason not in reasons:
                reasons.append(reason)
        if not reasons and gains["resembles"] > 0:
            vaguely = "you had this before" if len(self._liked) else "fits your profile"
            reasons.append(self._naming("similar to", found.resembled) or vaguely)
        return reasons + ["new"] * bool(stats[Stat.NEW])

    def _worded(
        self, group: str, found: Evidence, row: list[float], stats: list[float]
    ) -> str | None:
        """Two groups that would say nearly the same get one wording, so that it shows once."""
        match group:
            case "had":
                return "you had this before"
            case "follows" if found.adjacent >= 0:
                return self._naming("often follows", found.adjacent)
            case "follows" | "together":
                other = found.follows if group == "follows" else found.together
                phrase = "often follows" if other == found.adjacent else "often goes with"
                return self._naming(phrase, other)
            case "shares" if found.edge >= 0:
                return self._naming(self._shared(found), found.sharer)
            case "nearby":
                return self._naming("near", found.nearby)
            case "friends" if (count := round(row[_FRIENDS] ** 2)) >= FEWEST_FRIENDS:
                verb = "went here" if any(stats[POSITION]) else "had this"
                return f"{count} friends {verb}"
            case "peers":
                return "popular with people like you"
            case "lately":
                return self._naming("lately goes with", found.lately)
            case "now" if row[_RISE] >= RISING:
                return "trending"
            case "now" if row[_LATELY] >= BUSY:
                return "popular right now"
            case "popular" if row[_REACH] >= self._popular_from:
                return "popular"
        return None

    @cached_property
    def _popular_from(self) -> float:
        popular = self._model.counts.popular
        last = popular[
            min(max(int(len(popular) * POPULAR_SHARE), FEWEST_POPULAR), len(popular) - 1)
        ]
        return max(float(self._model.records[last, Stat.AUDIENCE]), 1.0)

    def _shared(self, found: Evidence) -> str:
        family, attribute, value = parts_of(self._model.edge_names[found.edge])
        value = self._as_written(self._catalogue.attributes(found.sharer).get(attribute), value)
        phrases = {
            "category": f"same {attribute} ({value}) as",
            "word": f'"{value}" in its {attribute}, like',
            "region": "near" if found.sharer == found.nearby else "same area as",
        }
        return phrases.get(family, f"similar {attribute} to")

    @staticmethod
    def _as_written(attribute: object, folded: str) -> str:
        """The label or the word that a hyperedge's name stands for."""
        if isinstance(attribute, list):
            return next((one for one in attribute if one.casefold() == folded), folded)
        return next((word for word in words(str(attribute)) if stem(word) == folded), folded)

    def _naming(self, phrase: str, item: int) -> str | None:
        if item < 0:
            return None
        if item not in self._names:
            title = self._catalogue.attributes(item).get("title")
            self._names[item] = str(title or self._catalogue.id(item))
        return f"{phrase} {self._names[item]}"
