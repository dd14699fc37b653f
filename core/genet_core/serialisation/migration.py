"""Brings a model of format 1 up to date, in memory: a version's files never change."""

import json

import numpy as np

from genet_core.serialisation.layout import LAYOUT_FILE, Layout
from genet_core.serialisation.npy import Files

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
    return {
        **files,
        LAYOUT_FILE: FORMAT_1.encode(),
        "metadata.json": json.dumps(facts).encode(),
        "quotas.npy": np.array(
            [quotas.get(head.upper(), nothing) for head in FORMAT_1.heads], np.int64
        ),
    }
