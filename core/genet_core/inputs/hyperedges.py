"""Which hyperedges an item or a user joins, by its attributes. Training and serving share this."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import BaseModel
from scipy.spatial import KDTree

from genet_core.compiled.arrays import Floats, Ints, Ragged
from genet_core.inputs.attributes import COORDINATE_LIMITS, Attributes
from genet_core.inputs.words import stem, words

Family = Literal["category", "word", "band", "region", "circle", "sentiment"]
Side = Literal["item", "user"]
SEPARATOR = "\x1f"
EARTH_KM = 6371.0088
MOST_WORDS = 64  # distinct words of one text that count


def edge_name(side: Side, family: Family, attribute: str, value: object) -> str:
    return SEPARATOR.join((side, family, attribute, str(value)))


def parts_of(name: str) -> tuple[str, str, str]:
    """The family, the attribute and the value in a hyperedge's name."""
    _, family, attribute, value = name.split(SEPARATOR, 3)
    return family, attribute, value


def on_sphere(rows: Sequence[Mapping[str, object]]) -> Floats:
    """Unit vectors [rows, 3] for `lat` and `lon`; zero where either is missing."""
    degrees = np.array([(row.get("lat"), row.get("lon")) for row in rows], float).reshape(-1, 2)
    lat, lon = np.radians(degrees).T
    points = np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=1)
    points[np.isnan(degrees).any(axis=1)] = 0
    return points


class Scheme(BaseModel, frozen=True):
    """How training binned numbers and places: the cuts of each number, and the regions' centres.

    Both come at several resolutions (grains), from coarse to fine. Where names are `folded`, the
    case of a label and the ending of a word make no difference.
    """

    side: Side
    cuts: dict[str, list[list[float]]]
    centres: list[list[tuple[float, float, float]]]
    folded: bool = False


@dataclass(frozen=True)
class Joiner:
    """Names the hyperedges that rows join under a `Scheme`."""

    scheme: Scheme
    regions: list[KDTree]

    @classmethod
    def of(cls, scheme: Scheme) -> Joiner:
        return cls(scheme, [KDTree(centres) for centres in scheme.centres])

    def names(self, rows: Sequence[Attributes]) -> list[list[str]]:
        """The names of the hyperedges of each row."""
        names = [list(self._named(row)) for row in rows]
        if self.regions:
            points = on_sphere(rows)
            located = np.flatnonzero(points.any(axis=1))
            for grain, tree in enumerate(self.regions):
                for row, region in zip(located, tree.query(points[located])[1], strict=True):
                    names[row].append(edge_name(self.scheme.side, "region", str(grain), region))
        return names

    def _named(self, row: Attributes) -> Iterator[str]:
        side, folded = self.scheme.side, self.scheme.folded
        for attribute, value in row.items():
            if isinstance(value, list):
                labels = dict.fromkeys(map(str.casefold, value)) if folded else value
                yield from (edge_name(side, "category", attribute, label) for label in labels)
            elif isinstance(value, str):
                found = list(dict.fromkeys(map(stem, words(value)) if folded else words(value)))
                yield from (edge_name(side, "word", attribute, one) for one in found[:MOST_WORDS])
            elif attribute not in COORDINATE_LIMITS:
                for grain, cuts in enumerate(self.scheme.cuts.get(attribute, [])):
                    yield edge_name(side, "band", attribute, (grain, bisect_right(cuts, value)))


def rarest(edges: Ragged, width: int) -> Ints:
    """[rows, width]: each row's known hyperedges, padded with -1. Rarer ones have lower numbers."""
    known = edges.values >= 0
    owners, values = edges.owners()[known], edges.values[known]
    ranks = np.arange(len(owners)) - np.searchsorted(owners, owners)
    padded, kept = np.full((len(edges.starts) - 1, width), -1, np.int32), ranks < width
    padded[owners[kept], ranks[kept]] = values[np.lexsort((values, owners))][kept]
    return padded
