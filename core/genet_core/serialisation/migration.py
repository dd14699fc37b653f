"""Brings a model of format 1 up to date, in memory: a version's files never change."""

import json

import numpy as np

from genet_core.inputs.event_types import FAMILIES, WEIGHTS
from genet_core.inputs.feedback import Feedback
from genet_core.model.texts import no_words
from genet_core.model.trends import NEWEST_TIME, NOW, TRAINED, blank_trends, saved
from genet_core.model.weights import unbounded
from genet_core.serialisation.layout import LAYOUT_FILE, Layout
from genet_core.serialisation.npy import Files, leaves

_HALF_LIFE, _TRENDING_QUOTA = 30, 320

# Format 1 named nothing. These are the orders that its arrays were in.
_FEATURES = """
    sequence like_last taste taste_mean taste_recent adjacent follows_last follows_recent
    follows_all together_last together_recent together_all near_disliked shares_last shares_recent
    shares_all shares_any shares_lift shares_rarest shares_disliked visits visits_recent visits_slow
    freshness hours_since same_hour after_last after_recent close_to_last close_to_any block
    district city friends friends_weight peers events audience trend returns approval kin era age
    length trained habit mainstream last_audience last_gap burst idle circle
"""
_STATISTICS = "x y z events audience trend returns approval first_seen kin taste_norm new"
FORMAT_1 = Layout(
    features=tuple(_FEATURES.split()),
    heads=("next", "recommend", "profile", "similar", "popular", "next_new", "recommend_new"),
    statistics=tuple(_STATISTICS.split()),
    sources=("sequence", "taste", "follows", "together", "own", "peers", "popular", "new"),
    spaces=("sequence", "taste"),
)


def migrated(files: Files) -> Files:
    """The files as the current format would hold them."""
    if "facts.json" not in files:
        return files
    facts = json.loads(files["facts.json"])
    quotas, nothing = facts.pop("quotas"), [0] * len(FORMAT_1.sources)
    facts["unit_length"] = facts.pop("cosine")
    facts["feedback"] = _feedback(**facts["feedback"]).model_dump()
    items = len(files["records.npy"])
    layout, additions = _with_trending(
        files, [quotas.get(h.upper(), nothing) for h in FORMAT_1.heads]
    )
    trends = saved(blank_trends(items, _HALF_LIFE))
    trends.trends.clock[[NOW, TRAINED]] = facts["summary"].get("events", 0)
    trends.trends.clock[NEWEST_TIME] = files["counts.periods.npy"].max(initial=0)
    lacking = *leaves(trends, "trends."), *leaves(no_words(items), "words.")
    return {
        **files,
        **additions,
        **{f"{name}.npy": array for name, array in lacking},
        LAYOUT_FILE: layout.encode(),
        "metadata.json": json.dumps(facts).encode(),
    }


def _feedback(types: dict[str, float], top_rating: float) -> Feedback:
    """Format 1 was trained with a weight of 1 for every type that it did not list."""
    in_favour = {key: 1.0 for key, family in FAMILIES.items() if WEIGHTS.get(family, 0) > 0}
    return Feedback.of(in_favour | types, others=1, top_rating=top_rating)


def _with_trending(files: Files, quotas: list[list[int]]) -> tuple[Layout, Files]:
    """Its other heads stay as they were, and know nothing of the present until a training."""
    layout = FORMAT_1.model_copy(
        update={
            "features": (*FORMAT_1.features, "rise"),
            "heads": (*FORMAT_1.heads, "trending"),
            "sources": (*FORMAT_1.sources, "trending"),
        }
    )
    arrays = {}
    for name in ("linear", "first", "bias", "second", "offset"):
        weights, grown_axes = files[f"ranker.{name}.npy"], 2 if name in ("linear", "first") else 1
        arrays[name] = np.pad(
            weights, [(0, int(axis < grown_axes)) for axis in range(weights.ndim)]
        )
    arrays["linear"][-1, [-1, FORMAT_1.features.index("audience")]] = 1, 0.01
    arrays["bounds"] = unbounded(len(layout.heads), len(layout.features))
    arrays["surge"] = np.zeros(len(layout.heads), np.float32)
    table = np.pad(np.array(quotas, np.int64), (0, 1))
    table[-1, -1] = _TRENDING_QUOTA
    return layout, {f"ranker.{name}.npy": a for name, a in arrays.items()} | {"quotas.npy": table}
