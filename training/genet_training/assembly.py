"""Putting the learnt parts and the counts together as a model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import orjson

from genet_core.catalogue.columns import columns_of
from genet_core.compiled.arrays import Floats, unit_rows
from genet_core.compiled.vocabulary import Strings, Vocabulary
from genet_core.inputs.releases import release_days
from genet_core.model.item_table import Hyperedges, Stat, edge_means, new_records, trained_table
from genet_core.model.model import Metadata, Model, TrainedUsers
from genet_core.model.weights import Gru
from genet_core.retrieval import gru
from genet_training import priors
from genet_training.data.corpus import Corpus
from genet_training.data.log import Log
from genet_training.hypergraph.graph import Hypergraph
from genet_training.models import counting, trends
from genet_training.models.gru import SequenceParts
from genet_training.models.lightgcn import LongTerm
from genet_training.optim.tensors import scaled
from genet_training.recipes import Recipe

SPACING, SCARCE_SHARE = 3, 0.25
_RECOUNTED = [Stat.EVENTS, Stat.AUDIENCE, Stat.TREND, Stat.RETURNS, Stat.APPROVAL, Stat.FIRST_SEEN]


class Parts(NamedTuple):
    """What gradient descent learnt."""

    pretrained: Floats  # all hyperedges
    content: Floats  # item hyperedges, in the taste space
    long_term: LongTerm
    sequential: SequenceParts


def untuned(graph: Hypergraph, edges: Floats, people: int) -> Parts:
    """The parts of a model without events. Rarer hyperedges weigh more, and the GRU is idle."""
    count, dim, items = graph.item_edge_count, edges.shape[1], len(graph.item_edges)
    rarity = np.log1p(items / graph.item_incidence().sum(axis=0).clip(1))
    content = (unit_rows(edges[:count]) * rarity[:, None] / np.log1p(items)).astype(np.float32)

    def zeros(*shape: int) -> Floats:
        return np.zeros(shape, np.float32)

    gates = zeros(dim, 3 * dim), zeros(3 * dim)
    idle = Gru(*gates, *gates, residual=zeros(dim) + 1, blend=zeros(dim))
    long_term = LongTerm(zeros(people, dim), zeros(items, dim))
    return Parts(edges, content, long_term, SequenceParts(idle, zeros(items, dim), content))


@dataclass(frozen=True)
class Assembler:
    corpus: Corpus
    graph: Hypergraph
    recipe: Recipe

    def model(self, log: Log, parts: Parts) -> Model:
        """A model that knows only the events of `log`, with the ranker's fixed rules."""
        counts = counting.count(log, self.graph)
        stats = counting.item_stats(log, self.graph, counts.periods)
        edges = self._edges(log, parts, stats)
        records = self._records(log, parts, edges, stats)
        return Model(
            **self._fixed,
            records=records,
            item_edges=self.graph.item_edges,
            edges=edges,
            pretrained=parts.pretrained,
            users=self._users(log, parts, records),
            counts=counts,
            trends=trends.counted(log, self._half_life),
            words=self.graph.words,
            gru=parts.sequential.gru,
            ranker=priors.ranker(self.recipe),
            quotas=priors.quotas(self.recipe),
        )

    def recounted(self, model: Model, log: Log) -> Model:
        """The model with the counts of other events, and its vectors as they are."""
        counts, records = counting.count(log, self.graph), model.records.copy()
        stats = counting.item_stats(log, self.graph, counts.periods)
        records[:, _RECOUNTED] = stats[:, _RECOUNTED]
        return replace(
            model, counts=counts, records=records, trends=trends.counted(log, self._half_life)
        )

    @property
    def _half_life(self) -> float:
        return trends.half_life(len(self.corpus.log))

    @cached_property
    def _release_days(self) -> list[float]:
        return release_days(self.corpus.item_attributes, self.corpus.item_kinds)

    @cached_property
    def scarce(self) -> bool:
        """Whether so many described items have no event that those must count as ordinary ones."""
        described = (self.graph.item_edges[:, 0] >= 0) | self.graph.item_points.any(axis=1)
        untried = np.bincount(self.corpus.log.items, minlength=len(described)) == 0
        return bool(untried.all() or (described & untried).mean() >= SCARCE_SHARE)

    @cached_property
    def _fixed(self) -> dict[str, Any]:
        corpus, graph = self.corpus, self.graph
        metadata = Metadata(
            unit_length=self.recipe.unit_length,
            window=self.recipe.sequence.window,
            repeats=corpus.repeats,
            spacing=0 if self.scarce else SPACING,
            feedback=corpus.feedback,
            item_kinds=corpus.item_kinds,
            user_kinds=corpus.user_kinds,
            item_scheme=graph.item_scheme,
            user_scheme=graph.user_scheme,
            settings=self.recipe.model_dump(mode="json"),
            summary={
                "events": len(corpus.log),
                "users": len(corpus.user_ids),
                "anonymous sessions": corpus.log.shape[0] - len(corpus.user_ids),
                "items": len(corpus.item_ids),
                "hyperedges": len(graph.names),
                **graph.summary(),
            },
            validation={},
        )
        return {
            "metadata": metadata,
            "user_ids": Vocabulary.of(corpus.user_ids),
            "item_ids": Vocabulary.of(corpus.item_ids),
            "edge_names": Vocabulary.of(graph.names),
            "user_attributes": Strings.of(
                [orjson.dumps(a).decode() for a in corpus.user_attributes]
            ),
            "item_attributes": Strings.of(
                [orjson.dumps(a).decode() for a in corpus.item_attributes]
            ),
            "columns": columns_of(corpus.item_attributes, corpus.item_kinds),
        }

    def _edges(self, log: Log, parts: Parts, stats: Floats) -> Hyperedges:
        members, split = self.graph.item_incidence().T.tocsr(), self.graph.item_edge_count
        of_users = parts.pretrained[split:]
        if self.recipe.unit_length:  # Eq. 1 again, so that they lie in the fine-tuned space.
            people = log.shape[0]
            active = self.graph.incidence(people)[:people, split:][log.lengths > 0]
            of_users = scaled(active.T, rows=1) @ parts.long_term.people[log.lengths > 0]
        audience, events = stats[:, Stat.AUDIENCE], np.expm1(stats[:, Stat.EVENTS])
        above = (audience - audience.sum() / max(int(np.count_nonzero(audience)), 1)) * (
            audience > 0
        )
        pseudo = counting.LARGE_PSEUDO_COUNT
        return Hyperedges(
            taste=np.concatenate([parts.content, of_users]),
            sequence=parts.sequential.edges,
            rarity=np.log1p(len(stats) / members.sum(axis=1).clip(1)).astype(np.float32),
            share=((members @ events + pseudo) / (events.sum() + pseudo)).astype(np.float32),
            audience=(members @ above / (members @ (audience > 0) + 1)).astype(np.float32),
        )

    def _records(self, log: Log, parts: Parts, edges: Hyperedges, stats: Floats) -> Floats:
        joined, points = self.graph.item_edges, self.graph.item_points
        stats[:, Stat.KIN] = edge_means(edges.audience[:, None].copy(), joined)[:, 0]
        records = np.hstack([parts.sequential.items, parts.long_term.items, stats])
        new = np.bincount(log.items, minlength=len(records)) == 0
        records[new] = new_records(edges, joined[new], points[new], self.recipe.unit_length)
        records[:, Stat.RELEASED] = self._release_days
        return records

    def _users(self, log: Log, parts: Parts, records: Floats) -> TrainedUsers:
        graph, count = self.graph, len(self.corpus.user_ids)
        histories, item_table = log.histories(count), trained_table(records, graph.item_edges)
        gru_states = gru.blank_states(self.recipe.dim, count)
        gru.advance(
            parts.sequential.gru, item_table, self.recipe.sequence.window, histories, gru_states
        )
        return TrainedUsers(
            histories=histories,
            taste=parts.long_term.people[:count],
            states=gru_states[:, gru.STATE_HEADER :].copy(),
            friends=graph.friends,
            edges=graph.user_edges,
            circle=graph.circle,
        )
