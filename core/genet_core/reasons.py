"""Why an item is listed: the groups of features that raised its score, put into words."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from genet_core.arrays import Floats, Ints, Links, kernel
from genet_core.catalogue import Catalogue
from genet_core.features.links import FOLLOWED
from genet_core.features.names import FEATURES, F, span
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
_KEPT = np.array(
    [[feature not in group for feature in F] for group in ([], *_GROUPS.values())], np.float32
)


class Reasons:
    """Explains one person's list. A group counts if the score falls without it."""

    def __init__(self, model: Model, catalogue: Catalogue, history: History) -> None:
        self._model = model
        self._catalogue = catalogue
        liked = history.items[-REMEMBERED:][history.weights[-REMEMBERED:] > 0]
        self._liked = liked[::-1].copy()
        self._names: dict[int, str] = {}

    def of(
        self, items: Ints, features: Floats, score: Callable[[Floats], Floats]
    ) -> list[list[str]]:
        """`score` takes feature rows for the items, once or several times over."""
        scores = score((_KEPT[:, None] * features).reshape(-1, FEATURES)).reshape(len(_KEPT), -1)
        gains = (scores[0] - scores[1:]).T
        records, edges = self._catalogue.records(items), self._catalogue.edges(items)
        return [
            self._explain(*item)
            for item in zip(items.tolist(), features, records, edges, gains, strict=True)
        ]

    def _explain(
        self, item: int, row: Floats, record: Floats, edges: Ints, gains: Floats
    ) -> list[str]:
        wordings: dict[str, Callable[[], str | None]] = {
            "had": lambda: "you had this before",
            "follows": lambda: self._follows(item),
            "together": lambda: self._together(item),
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
    def _edges(self) -> Ints:
        return self._catalogue.edges(self._liked)

    def _name(self, item: int) -> str:
        if item not in self._names:
            title = self._catalogue.attributes(item).get("title")
            self._names[item] = str(title or self._catalogue.ids(np.array([item]))[0])
        return self._names[item]

    def _linked(self, links: Links, depth: int, item: int, phrase: str) -> str | None:
        source = _strongest(links, self._liked[:depth], 0.9, item)
        return f"{phrase} {self._name(source)}" if source >= 0 else None

    def _follows(self, item: int) -> str | None:
        counts = self._model.counts
        adjacent = self._linked(counts.adjacent, FOLLOWED, item, "often follows")
        return adjacent or self._linked(counts.follows, FOLLOWED, item, "often goes with")

    def _together(self, item: int) -> str | None:
        return self._linked(self._model.counts.together, REMEMBERED, item, "often goes with")

    def _shares(self, item: int, edges: Ints) -> str | None:
        edge, other = _sharing(edges, self._edges, self._liked, item)
        if edge < 0:
            return None
        family, attribute = family_of(self._model.edge_names.ids([edge])[0])
        phrases = {"category": f"same {attribute} as", "region": "same area as"}
        return f"{phrases.get(family, f'similar {attribute} to')} {self._name(other)}"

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
            return "you had this before" if len(others) else "fits your profile"
        closest = (self._records[others, :-STATS] @ record[:-STATS]).argmax()
        return f"similar to {self._name(self._liked[others][closest])}"


def _friends(row: Floats, record: Floats) -> str | None:
    count = round(float(row[F.FRIENDS]) ** 2)
    verb = "went here" if record[Stat.X : Stat.Z + 1].any() else "had this"
    return f"{count} friends {verb}" if count >= FEWEST_FRIENDS else None


@kernel
def _strongest(links: Links, sources: Ints, decay: float, item: int) -> int:
    """The source, other than the item, that links to it most once faded by age; or -1."""
    strongest, strength, fading = -1, 0.0, 1.0
    for source in sources:
        if source != item and source < len(links.starts) - 1:
            for link in range(links.starts[source], links.starts[source + 1]):
                if links.items[link] == item and links.weights[link] * fading > strength:
                    strongest, strength = source, links.weights[link] * fading
        fading *= decay
    return strongest


@kernel
def _sharing(edges: Ints, liked_edges: Ints, liked: Ints, item: int) -> tuple[int, int]:
    """The rarest of the item's hyperedges that another liked item is in, and the newest such."""
    for edge in edges:
        for place in range(len(liked) if edge >= 0 else 0):
            for other in liked_edges[place]:
                if other == edge and liked[place] != item:
                    return edge, liked[place]
    return -1, -1
