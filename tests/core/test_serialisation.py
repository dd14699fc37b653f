"""A stored model is aligned by name, and one that does not fit is refused when it loads."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from genet_core.engine import Engine
from genet_core.errors import ModelError
from genet_core.model.weights import Head, Ranker
from genet_core.query import Event, Query
from genet_core.serialisation import npy
from genet_core.serialisation.folder import load_model, save_model
from genet_core.serialisation.layout import CURRENT, Layout

KINDS = ("features", "heads", "statistics", "sources", "spaces")
QUERIES = [
    *(Query(route, f"u{n}", explain=True) for n in range(5) for route in ("recommend", "next")),
    Query("similar", events=[Event("i3")]),
    Query(friends=["u1", "u7"]),
    Query(),
]


@pytest.fixture
def folder(shop_model, tmp_path):
    return shutil.copytree(shop_model, tmp_path / "model")


def stored_as(model, folder, **names):
    """Save the model as a GENET would that knew only these names, in this order."""
    layout = CURRENT.model_copy(update=names)
    heads, features, sources = (
        [getattr(CURRENT, kind).index(name) for name in getattr(layout, kind)]
        for kind in ("heads", "features", "sources")
    )
    columns = list(map(CURRENT.record_columns(model.dim).index, layout.record_columns(model.dim)))
    ranker = Ranker(*(weights[heads] for weights in model.ranker))
    ranker = ranker._replace(
        linear=ranker.linear[:, features],
        first=ranker.first[:, features],
        bounds=ranker.bounds[..., features],
    )
    quotas, records = model.quotas[heads][:, sources], model.records[:, columns]
    save_model(replace(model, ranker=ranker, quotas=quotas, records=records), folder)
    (folder / "layout.json").write_bytes(layout.encode())
    return folder


def without(kind, name):
    return {kind: tuple(other for other in getattr(CURRENT, kind) if other != name)}


def arrays(model):
    return {name: value for name, value in npy.leaves(model) if isinstance(value, np.ndarray)}


@pytest.mark.parametrize("seed", range(3))
def test_the_stored_order_makes_no_difference(model, retrieval, tmp_path, seed):
    random = np.random.default_rng(seed)
    shuffled = {kind: tuple(random.permutation(getattr(CURRENT, kind)).tolist()) for kind in KINDS}
    loaded = load_model(stored_as(model, tmp_path, **shuffled | {"spaces": CURRENT.spaces[::-1]}))
    np.testing.assert_equal(arrays(loaded), arrays(model))
    assert Engine(loaded).answer(QUERIES) == Engine(model).answer(QUERIES)


@pytest.mark.parametrize(
    ("kind", "name", "zeroed"),
    [
        (
            "features",
            "sequence",
            {
                "ranker.linear": np.s_[:, 0],
                "ranker.first": np.s_[:, 0],
                "ranker.bounds": np.s_[..., 0],
            },
        ),
        ("sources", "sequence", {"quotas": np.s_[:, 0]}),
        ("statistics", "taste_norm", {"records": np.s_[:, -2]}),
        ("spaces", "sequence", {"records": np.s_[:, :64]}),
        ("heads", "next", dict.fromkeys(["quotas", *(f"ranker.{n}" for n in Ranker._fields)], 0)),
    ],
)
def test_what_a_model_never_learnt_is_zero(model, retrieval, tmp_path, kind, name, zeroed):
    expected = {name: array.copy() for name, array in arrays(model).items()}
    for array, part in zeroed.items():
        assert expected[array][part].any()
        expected[array][part] = 0
    loaded = load_model(stored_as(model, tmp_path, **without(kind, name)))
    np.testing.assert_equal(arrays(loaded), expected)
    assert {len(listing.item_ids) for listing in Engine(loaded).answer(QUERIES)} == {10}


def test_a_model_in_the_current_layout_stays_memory_mapped(model):
    assert all(isinstance(array.base, np.memmap) for array in arrays(model).values())
    assert model.quotas.shape == (len(Head), len(CURRENT.sources))


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_that_learnt_something_unknown_here_is_refused(folder, kind):
    names = ("novelty", *getattr(CURRENT, kind)[1:])
    (folder / "layout.json").write_bytes(CURRENT.model_copy(update={kind: names}).encode())
    with pytest.raises(ModelError, match=rf"{kind} that this GENET lacks \(novelty\): upgrade"):
        load_model(folder)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": Layout.FORMAT + 1}, f"format {Layout.FORMAT + 1}.*upgrade"),
        ({"spaces": ["taste", "taste"]}, "taste is named twice"),
        (without("features", "age"), "ranker.linear.npy has the shape"),
    ],
)
def test_a_layout_that_does_not_fit_is_refused(folder, changes, message):
    (folder / "layout.json").write_text(json.dumps(CURRENT.model_dump() | changes))
    with pytest.raises(ModelError, match=message):
        load_model(folder)


ANY_WIDTH = "item_edges", "words.terms", "words.neighbours"


def spoilt(array):
    yield array[:-1]
    yield np.concatenate([array, array[-1:]])
    yield array[None]
    yield np.zeros_like(array, np.float32 if array.dtype == np.float64 else np.float64)
    if array.ndim > 1:
        yield array[..., :-1]
    if array.dtype == np.int32:
        yield np.full_like(array, 10**6)
    if array.dtype == np.float32:
        yield np.full_like(array, np.nan)


def test_every_array_of_a_wrong_shape_type_or_range_is_refused(model, folder):
    for name, array in arrays(model).items():
        for wrong in spoilt(array):
            if name in ANY_WIDTH and wrong.shape == array[:, :-1].shape:
                continue
            np.save(folder / f"{name}.npy", wrong)
            with pytest.raises(ModelError, match=r"\.npy (has the shape|holds)"):
                load_model(folder)
        np.save(folder / f"{name}.npy", array)
    assert Engine(load_model(folder)).answer(QUERIES) == Engine(model).answer(QUERIES)


@pytest.mark.parametrize("name", ["records.npy", "metadata.json", "layout.json"])
def test_a_file_that_is_cut_short_or_missing_is_refused(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:200])
    with pytest.raises(ModelError, match="cannot read"):
        load_model(folder)
    (folder / name).unlink()
    with pytest.raises(ModelError, match=f"{name}' is missing"):
        load_model(folder)
