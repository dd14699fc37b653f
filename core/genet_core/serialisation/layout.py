"""The names of a stored model's rows and columns, by which it is aligned with the running code.

So features, heads, statistics, sources and spaces can be added and reordered with no migration.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import field_validator

from genet_core.errors import ModelError
from genet_core.model.item_table import SPACES, Stat
from genet_core.model.model import Model
from genet_core.model.weights import Head, Ranker
from genet_core.ranking.features.rows import FEATURES
from genet_core.registry.record import Record
from genet_core.retrieval.sources import SOURCE_NAMES

LAYOUT_FILE = "layout.json"


class Layout(Record, frozen=True):
    """Each lists its names in the order in which the model's arrays hold them."""

    FORMAT: ClassVar[int] = 2
    format: int = FORMAT

    features: tuple[str, ...]
    heads: tuple[str, ...]
    statistics: tuple[str, ...]
    sources: tuple[str, ...]
    spaces: tuple[str, ...]

    @field_validator("features", "heads", "statistics", "sources", "spaces")
    @classmethod
    def _distinct(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if twice := {name for name in names if names.count(name) > 1}:
            raise ValueError(f"{', '.join(sorted(twice))} is named twice")
        return names

    def record_columns(self, dim: int) -> list[str]:
        """A name for each column of an item's record."""
        return [*(f"{space} {i}" for space in self.spaces for i in range(dim)), *self.statistics]


CURRENT = Layout(
    features=FEATURES,
    heads=tuple(head.name.lower() for head in sorted(Head)),
    statistics=tuple(stat.name.lower() for stat in sorted(Stat)),
    sources=SOURCE_NAMES,
    spaces=SPACES,
)


def aligned(model: Model, stored: Layout) -> Model:
    """A model that has the `stored` layout, in the `CURRENT` one. What it never learnt is zero.

    One that has learnt something unknown here is refused, as it would rank wrongly without it.
    """
    for kind, names in stored.model_dump(exclude={"format"}).items():
        if unknown := [name for name in names if name not in getattr(CURRENT, kind)]:
            raise ModelError(
                f"it has {kind} that this GENET lacks ({', '.join(unknown)}): "
                "upgrade genet-recommender"
            )
    ranker = Ranker(*(_moved(one, 0, stored.heads, CURRENT.heads) for one in model.ranker))
    ranker = ranker._replace(
        linear=_moved(ranker.linear, 1, stored.features, CURRENT.features),
        first=_moved(ranker.first, 1, stored.features, CURRENT.features),
        bounds=_moved(ranker.bounds, 2, stored.features, CURRENT.features),
    )
    quotas = _moved(model.quotas, 0, stored.heads, CURRENT.heads)
    columns = stored.record_columns(model.dim), CURRENT.record_columns(model.dim)
    return replace(
        model,
        ranker=ranker,
        quotas=_moved(quotas, 1, stored.sources, CURRENT.sources),
        records=_moved(model.records, 1, *columns),
    )


def _moved(
    array: NDArray[Any], axis: int, stored: Sequence[str], current: Sequence[str]
) -> NDArray[Any]:
    """The array with one axis in the current order. If it is so already, it stays memory-mapped."""
    if stored == current:
        return array
    shape = *array.shape[:axis], len(current), *array.shape[axis + 1 :]
    moved = np.zeros(shape, array.dtype)
    moved.swapaxes(0, axis)[[current.index(name) for name in stored]] = array.swapaxes(0, axis)
    return moved
