"""The shape and type of each of a model's arrays.

Compiled code checks no bounds, so an array that is too short would be read past its end.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from genet_core.compiled.arrays import Ints, Links, Ragged
from genet_core.compiled.vocabulary import Strings, Vocabulary, slot_count
from genet_core.errors import ModelError
from genet_core.inputs.attributes import ORDERED
from genet_core.model.histories import Histories
from genet_core.model.model import Model
from genet_core.model.texts import WEIGHT_BITS, Words
from genet_core.model.trends import OWNER, SavedTrends, blank_trends
from genet_core.serialisation import npy
from genet_core.serialisation.layout import Layout


class Expected(NamedTuple):
    """`within` is for arrays of row numbers: the range that they must lie in."""

    shape: tuple[int, ...]
    dtype: DTypeLike = np.float32
    within: range | None = None
    finite: bool = True


def check(model: Model, layout: Layout) -> None:
    """Raise ModelError unless the arrays fit each other and the layout, and hold finite numbers."""
    expected = _expected(model, layout)
    for name, array in npy.leaves(model):
        if isinstance(array, np.ndarray) and (fault := _fault(array, expected[name])):
            raise ModelError(f"{name}.npy {fault}: train again")


def _fault(array: NDArray[Any], expected: Expected) -> str | None:
    shape, dtype, within, finite = expected
    if array.shape != shape:
        return f"has the shape {array.shape}, where {shape} is expected"
    if array.dtype != dtype:
        return f"holds {array.dtype}, where {np.dtype(dtype)} is expected"
    if (
        within is not None
        and array.size
        and (array.min() < within.start or array.max() >= within.stop)
    ):
        return f"holds numbers outside {within.start} to {within.stop - 1}"
    if finite and array.dtype.kind == "f" and not np.isfinite(array.sum(dtype=np.float64)):
        return "holds NaN or infinity"
    return None


def _expected(model: Model, layout: Layout) -> dict[str, Expected]:
    """Each size is taken from one array, and the others must agree with it."""
    counts, labels, dim = model.counts, model.columns.labels, model.gru.residual.size
    users, items, edges, label_count = (
        max(names.starts.size - 1, 0)
        for names in (model.user_ids, model.item_ids, model.edge_names, labels)
    )
    item_edges, periods = model.edges.rarity.size, counts.periods.size
    numbers = sum(kind in ORDERED for kind in model.metadata.item_kinds.values())
    heads, features, hidden = len(layout.heads), len(layout.features), model.ranker.bias.shape[-1:]
    width, events = model.item_edges.shape[-1:], _entries(model.users.histories.starts)
    return {
        **_vocabulary("user_ids", model.user_ids, users),
        **_vocabulary("item_ids", model.item_ids, items),
        **_vocabulary("edge_names", model.edge_names, edges),
        **_strings("user_attributes", model.user_attributes, users),
        **_strings("item_attributes", model.item_attributes, items),
        **_vocabulary("columns.labels", labels, label_count),
        **_ragged("columns.holders", model.columns.holders, label_count, items),
        "columns.numbers": Expected((numbers, items), np.float64, finite=False),
        "records": Expected((items, len(layout.record_columns(dim)))),
        "item_edges": Expected((items, *width), np.int32, range(-1, item_edges)),
        "edges.taste": Expected((edges, dim)),
        "edges.sequence": Expected((item_edges, dim)),
        "edges.rarity": Expected((item_edges,)),
        "edges.share": Expected((item_edges,)),
        "edges.audience": Expected((item_edges,)),
        "pretrained": Expected((edges, dim)),
        **_links("users.histories", model.users.histories, users, items),
        "users.histories.times": Expected((events,), np.float64),
        "users.taste": Expected((users, dim)),
        "users.states": Expected((users, dim)),
        **_ragged("users.friends", model.users.friends, users, users),
        **_ragged("users.edges", model.users.edges, users, edges),
        "users.circle": Expected((users,), np.int32, range(-1, edges)),
        **_links("counts.adjacent", counts.adjacent, items, items),
        **_links("counts.follows", counts.follows, items, items),
        **_links("counts.together", counts.together, items, items),
        **_links("counts.favourites", counts.favourites, users, items),
        **_links("counts.peers", counts.peers, edges, items),
        "counts.popular": Expected((items,), np.int32, range(items)),
        "counts.periods": Expected((periods,), np.float64),
        "counts.eras": Expected((items, max(periods - 1, 0)), np.uint8),
        **_trends(model.trends, items),
        **_words(model.words, items),
        "gru.input_weights": Expected((dim, 3 * dim)),
        "gru.input_bias": Expected((3 * dim,)),
        "gru.state_weights": Expected((dim, 3 * dim)),
        "gru.state_bias": Expected((3 * dim,)),
        "gru.residual": Expected((dim,)),
        "gru.blend": Expected((dim,)),
        "ranker.linear": Expected((heads, features)),
        "ranker.first": Expected((heads, features, *hidden)),
        "ranker.bias": Expected((heads, *hidden)),
        "ranker.second": Expected((heads, *hidden)),
        "ranker.offset": Expected((heads,)),
        "ranker.bounds": Expected((heads, 2, features)),
        "ranker.surge": Expected((heads,)),
        "quotas": Expected((heads, len(layout.sources)), np.int64),
    }


def _trends(source: SavedTrends, items: int) -> dict[str, Expected]:
    counted, linked = source.counted.size, source.trends.owners[..., OWNER].size
    within = {"leaders": range(-1, items), "links": range(items)}
    return {"trends.counted": Expected((counted,), np.int32, range(items))} | {
        f"trends.trends.{name}": Expected(array.shape, array.dtype, within.get(name))
        for name, array in blank_trends(counted, 0, linked)._asdict().items()
    }


def _words(words: Words, items: int) -> dict[str, Expected]:
    terms = words.rarity.size
    widths = words.terms.shape[-1:], words.neighbours.shape[-1:]
    return {
        **_vocabulary("words.vocabulary", words.vocabulary, terms),
        **_links("words.postings", words.postings, terms, items),
        "words.rarity": Expected((terms,)),
        "words.terms": Expected((items, *widths[0]), np.uint32, range(terms << WEIGHT_BITS)),
        "words.neighbours": Expected((items, *widths[1]), np.uint32, range(items << WEIGHT_BITS)),
    }


def _entries(starts: Ints) -> int:
    return int(starts.max(initial=0))


def _starts(name: str, starts: Ints, rows: int) -> dict[str, Expected]:
    return {f"{name}.starts": Expected((rows + 1,), np.int64, range(_entries(starts) + 1))}


def _ragged(name: str, ragged: Ragged, rows: int, targets: int) -> dict[str, Expected]:
    values = Expected((_entries(ragged.starts),), np.int32, range(targets))
    return _starts(name, ragged.starts, rows) | {f"{name}.values": values}


def _links(name: str, links: Links | Histories, rows: int, items: int) -> dict[str, Expected]:
    shape = (_entries(links.starts),)
    return _starts(name, links.starts, rows) | {
        f"{name}.items": Expected(shape, np.int32, range(items)),
        f"{name}.weights": Expected(shape),
    }


def _strings(name: str, strings: Strings, rows: int) -> dict[str, Expected]:
    text = Expected((_entries(strings.starts),), np.uint8)
    return _starts(name, strings.starts, rows) | {f"{name}.text": text}


def _vocabulary(name: str, vocabulary: Vocabulary, rows: int) -> dict[str, Expected]:
    slots = Expected((slot_count(rows),), np.int32, range(-1, rows))
    return _strings(name, vocabulary, rows) | {f"{name}.slots": slots}
