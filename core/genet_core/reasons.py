"""Why an item is listed: the groups of features that raised its score, put into words."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from genet_core.arrays import Floats, Ints, Links
from genet_core.catalogue import Catalogue
from genet_core.features.links import FOLLOWED
from genet_core.features.names import F, span
from genet_core.histories import History
from genet_core.hyperedges import EARTH_KM, family_of
from genet_core.intents import REMEMBERED
from genet_core.items import STATS, Stat
from genet_core.model import Model

MOST_REASONS = 3
LEAST_GAIN = 0.05
FEWEST_FRIENDS = 2  # with one, a count could point to the friend
NEARBY_KM = 5
POPULAR_SHARE = 0.1  # of the catalogue
_GROUPS = {
    "had": span(F.VISITS, F.AFTER_RECENT),
    "follows": span(F.ADJACENT, F.FOLLOWS_ALL),
    "together": span(F.TOGETHER_LAST, F.TOGETHER_ALL),
    "shares": span(F.SHARES_LAST, F.SHARES_RAREST),
    "nearby": span(F.CLOSE_TO_LAST, F.CITY),
    "friends": span(F.FRIENDS, F.FRIENDS_WEIGHT),
    "peers": [F.PEERS],
    "popular": span(F.EVENTS, F.TREND),
    "resembles": span(F.SEQUENCE, F.TASTE_RECENT),
}


class Reasons:
    """Explains one person's list. A group counts if the score falls without it."""

    def __init__(self, model: Model, catalogue: Catalogue, history: History) -> None:
        self._model = model
        self._catalogue = catalogue
        liked = history.items[-REMEMBERED:][history.weights[-REMEMBERED:] > 0]
        self._liked = liked[::-1]
        self._names: dict[int, str] = {}

    def of(
        self, items: Ints, features: Floats, score: Callable[[Floats], Floats]
    ) -> list[list[str]]:
        gains, whole = np.empty((len(items), len(_GROUPS))), score(features)
        for group, columns in enumerate(_GROUPS.values()):
            without = features.copy()
            without[:, columns] = 0
            gains[:, group] = whole - score(without)
        records, edges = self._catalogue.records(items), self._catalogue.edges(items)
        return [
            self._explain(*item)
            for item in zip(items, features, records, edges, gains, strict=True)
        ]

    def _explain(
        self, item: int, row: Floats, record: Floats, edges: Ints, gains: Floats
    ) -> list[str]:
        wordings: dict[str, Callable[[], str | None]] = {
            "had": lambda: "you had this before",
            "follows": lambda: self._follows(item),
            "together": lambda: self._linked(self._together, item, "often goes with"),
            "shares": lambda: self._shares(item, edges),
            "nearby": lambda: self._nearby(item, record),
            "friends": lambda: _friends(row, record),
            "peers": lambda: "popular with people like you",
            "popular": lambda: "popular" if row[F.AUDIENCE] >= self._popular_from else None,
            "resembles": lambda: None,
        }
        groups = list(_GROUPS)
        reasons: list[str] = []
        for group in np.argsort(-gains):
            if gains[group] < LEAST_GAIN or len(reasons) == MOST_REASONS:
                break
            if (reason := wordings[groups[group]]()) and reason not in reasons:
                reasons.append(reason)
        if not reasons and gains[-1] > 0:
            reasons.append(self._resembles(item, record))
        return reasons + ["new"] * bool(record[Stat.NEW])

    @cached_property
    def _popular_from(self) -> float:
        popular = self._model.counts.popular
        last = popular[min(max(int(len(popular) * POPULAR_SHARE), 10), len(popular) - 1)]
        return max(float(self._model.records[last, Stat.AUDIENCE]), 1.0)

    @cached_property
    def _records(self) -> Floats:
        return self._catalogue.records(self._liked)

    @cached_property
    def _holders(self) -> dict[int, list[int]]:
        """The liked items in each hyperedge, newest first."""
        holders: dict[int, list[int]] = {}
        for item, edges in zip(self._liked, self._catalogue.edges(self._liked), strict=True):
            for edge in edges[edges >= 0].tolist():
                holders.setdefault(edge, []).append(item)
        return holders

    @cached_property
    def _adjacent(self) -> dict[int, int]:
        return _strongest(self._model.counts.adjacent, self._liked[:FOLLOWED], 0.7)

    @cached_property
    def _close(self) -> dict[int, int]:
        return _strongest(self._model.counts.follows, self._liked[:FOLLOWED], 0.7)

    @cached_property
    def _together(self) -> dict[int, int]:
        return _strongest(self._model.counts.together, self._liked, 0.98)

    def _name(self, item: int) -> str:
        if item not in self._names:
            title = self._catalogue.attributes(item).get("title")
            self._names[item] = str(title or self._catalogue.ids(np.array([item]))[0])
        return self._names[item]

    def _linked(self, sources: dict[int, int], item: int, phrase: str) -> str | None:
        return f"{phrase} {self._name(sources[item])}" if item in sources else None

    def _follows(self, item: int) -> str | None:
        return self._linked(self._adjacent, item, "often follows") or self._linked(
            self._close, item, "often goes with"
        )

    def _shares(self, item: int, edges: Ints) -> str | None:
        for edge in edges.tolist():
            for other in self._holders.get(edge, ()):
                if other != item:
                    family, attribute = family_of(self._model.edge_names.ids([edge])[0])
                    phrases = {"category": f"same {attribute} as", "region": "same area as"}
                    return f"{phrases.get(family, f'similar {attribute} to')} {self._name(other)}"
        return None

    def _nearby(self, item: int, record: Floats) -> str | None:
        place = slice(Stat.X, Stat.Z + 1)
        km = np.linalg.norm(self._records[:, place] - record[place], axis=1) * EARTH_KM
        km[self._liked == item] = np.inf
        if len(km) and km.min() <= NEARBY_KM:
            return f"near {self._name(self._liked[km.argmin()])}"
        return None

    def _resembles(self, item: int, record: Floats) -> str:
        others = self._liked != item
        if not others.any():
            return "fits your profile"
        closest = (self._records[others, :-STATS] @ record[:-STATS]).argmax()
        return f"similar to {self._name(self._liked[others][closest])}"


def _friends(row: Floats, record: Floats) -> str | None:
    count = round(float(row[F.FRIENDS]) ** 2)
    verb = "went here" if record[Stat.X : Stat.Z + 1].any() else "had this"
    return f"{count} friends {verb}" if count >= FEWEST_FRIENDS else None


def _strongest(links: Links, sources: Ints, decay: float) -> dict[int, int]:
    """For each item that the sources link to, the source that does so most."""
    reached = [
        (weight * decay**age, target, source)
        for age, source in enumerate(sources.tolist())
        if source < len(links.starts) - 1
        for span_ in [slice(links.starts[source], links.starts[source + 1])]
        for target, weight in zip(
            links.items[span_].tolist(), links.weights[span_].tolist(), strict=True
        )
    ]
    return {target: source for _, target, source in sorted(reached)}
