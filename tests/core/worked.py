"""Six items and one person, few enough to work every feature and source out by hand."""

from types import SimpleNamespace

import numpy as np

from genet_core.catalogue.filters import Eligible
from genet_core.catalogue.live_counts import Live
from genet_core.compiled.arrays import Links, offsets, ragged
from genet_core.inputs.hyperedges import EARTH_KM
from genet_core.inputs.times import DAY, HOUR, MINUTE
from genet_core.model.histories import Histories
from genet_core.model.item_table import POSITION, STATS, Hyperedges, Stat, trained_table
from genet_core.model.model import Counts
from genet_core.model.texts import Texts
from genet_core.model.trends import blank_trends
from genet_core.model.user_batch import UserBatch
from genet_core.pipeline import Pipeline
from genet_core.retrieval.quotas import Rules, quota_row
from genet_core.retrieval.search import exact_searches
from genet_core.retrieval.user_vectors import UserVectors

A, B, C, D, E, F = ITEMS = range(6)
START = 1_700_000_000
NOW = START + 20 * DAY
HISTORY = [  # item, weight, seconds ago
    (B, 1, 30 * HOUR),
    (A, 1, 25 * HOUR),
    (C, 2, 23 * HOUR),
    (D, -1, 5 * HOUR),
    (A, 1, 10 * MINUTE),
    (B, 1, 0),
]
USER = {"sequence": [1, 2], "taste": [3, -1], "mean": [0.5, 0.25], "recent": [-1, 4]}
VECTORS = {  # in the sequence space, then in the taste space
    A: [0, 0, 2, 0],
    B: [2, -3, 0, 0],
    C: [4, 5, 6, 7],
    E: [-1, 1, 1, 0.5],
    F: [0, 1, -1, 0],
}
STATISTICS = {
    A: {Stat.AUDIENCE: 1},
    B: {Stat.AUDIENCE: 3},
    C: {
        Stat.EVENTS: 4.5,
        Stat.AUDIENCE: 4,
        Stat.TREND: 1.5,
        Stat.RETURNS: 0.3,
        Stat.APPROVAL: -0.2,
        Stat.KIN: 0.7,
        Stat.FIRST_SEEN: 4,
        Stat.RELEASED: NOW // DAY - 30,
        Stat.TASTE_NORM: 1,
    },
    E: {Stat.FIRST_SEEN: 21, Stat.TASTE_NORM: 0.5, Stat.NEW: 1},
}
KM_EAST = {B: 0, E: 2, A: 3}  # along the equator
HYPEREDGES = {B: [0], A: [1], D: [2], E: [0, 1, 2]}
RARITY, SHARE = [3, 2, 1], [0.1, 0.5, 0.8]
FRIENDS, GROUPS = [0, 1], [3, 4]
LINKS = {
    "adjacent": {B: {C: 0.25}},
    "follows": {B: {C: 0.4, F: 0.1}, A: {C: 0.2, F: 0.7}, D: {C: 0.3}},
    "together": {B: {C: 0.5}, A: {C: 0.1, F: 0.05}, D: {C: 0.6}},
    "favourites": {0: {C: 0.5}, 1: {C: 0.25, E: 0.09}},
    "peers": {3: {C: 0.5, F: 0.4}, 4: {C: 0.22}},
}
POPULAR = [C, B, A, D, F, E]
ERAS = {C: [16, 40]}
CLOCK = [1000, 900, NOW, 10]  # events now and at training, the newest time, the shortest half-life
TALLIES = {C: [20, 30, 40, 50, 12, 100, 990], F: [1, 1, 1, 1, 1, 500, 500]}
LIVE_LINKS = {B: (700, {C: (3, 4), F: (1, 0)}), A: (1000, {C: (2, 2)})}  # when; faded and fresh
TERMS = {B: {0: 1.0}, A: {1: 1.0}, E: {1: 0.8, 0: 0.6}}
NEIGHBOURS = {E: {C: 0.6, B: 0.2}, B: {E: 0.6}, A: {E: 0.8, F: 0.4}}


def _floats(values):
    return np.array(values, np.float32)


def _links(rows):
    rows = [rows.get(row, {}) for row in ITEMS]
    return Links(*ragged(rows), _floats([weight for row in rows for weight in row.values()]))


def _item_table():
    records, edges = np.zeros((len(ITEMS), 4 + STATS), np.float32), np.full((6, 3), -1, np.int32)
    for item in ITEMS:
        records[item, :4] = VECTORS.get(item, 0)
        edges[item, : len(HYPEREDGES.get(item, []))] = HYPEREDGES.get(item, [])
        for stat, value in STATISTICS.get(item, {}).items():
            records[item, stat] = value
    for item, km in KM_EAST.items():
        records[item, POSITION] = np.cos(km / EARTH_KM), np.sin(km / EARTH_KM), 0
    return trained_table(records, edges)


def _live():
    trends, same = blank_trends(len(ITEMS), 0), np.array(ITEMS, np.int32)
    trends.clock[:], trends.leaders[:, :2] = CLOCK, [C, F]
    trends.tallies[list(TALLIES)] = list(TALLIES.values())
    for item, (at, links) in LIVE_LINKS.items():
        trends.owners[item], trends.links[item, : len(links)] = (item + 1, at), list(links)
        trends.strengths[item, :, : len(links)] = np.transpose(list(links.values()))
    return Live(trends, same, same)


def _packed(rows):
    packed = np.zeros((len(ITEMS), 2), np.uint32)
    for item, row in rows.items():
        packed[item, : len(row)] = [key << 8 | round(255 * weight) for key, weight in row.items()]
    return packed


def _catalogue(item_table):
    terms, neighbours = _packed(TERMS), _packed(NEIGHBOURS)
    texts = Texts(terms, neighbours, terms[:0].copy(), neighbours[:0].copy())
    return SimpleNamespace(item_table=item_table, texts=texts, counts=SimpleNamespace(live=_live()))


def _model(records):
    counts = Counts(
        **{name: _links(rows) for name, rows in LINKS.items()},
        popular=np.array(POPULAR, np.int32),
        periods=START + DAY * np.array([0.0, 2, 30]),
        eras=np.array([ERAS.get(item, [0, 0]) for item in ITEMS], np.uint8),
    )
    unused = np.zeros((5, 2), np.float32)
    edges = Hyperedges(unused, unused, _floats(RARITY), _floats(SHARE), _floats([0, 0, 0]))
    spaces = {"sequence": records[:, :2], "taste": records[:, 2:4]}
    return SimpleNamespace(
        counts=counts, edges=edges, words=SimpleNamespace(rarity=[1, 1]), vectors=spaces.get
    )


def candidates(offered=(), quotas=None, history=HISTORY, k=0, repeats=True, people=1):
    """What the pipeline gives for so many copies of the person, an hour after their last event."""
    item_table = _item_table()
    model, events = _model(item_table.records), np.array(history * people).reshape(-1, 3)
    batch = UserBatch(
        rows=np.zeros(people, np.int32),
        histories=Histories(
            offsets([len(history)] * people),
            events[:, 0].astype(np.int32),
            _floats(events[:, 1]),
            NOW - events[:, 2].astype(float),
        ),
        friends=ragged([FRIENDS] * people),
        edges=ragged([GROUPS] * people),
        idle=np.full(people, 3.0 * DAY),
        now=np.full(people, 1.0 * NOW + HOUR),
    )
    rules = Rules(
        k=np.full(people, k),
        repeats=np.full(people, repeats),
        closed=np.full(people, quotas is None),
        excluded=ragged([()] * people),
        offered=ragged([offered] * people),
        quotas=np.tile(quota_row(quotas or {}), (people, 1)),
    )
    vectors = UserVectors(**{name: _floats([vector] * people) for name, vector in USER.items()})
    eligible = Eligible(np.ones(len(ITEMS), np.bool_), np.array([E], np.int32))
    pipeline = Pipeline(model, _catalogue(item_table), exact_searches(model))
    return pipeline.candidates(pipeline.searched(batch, vectors, rules, eligible), 0, people)
