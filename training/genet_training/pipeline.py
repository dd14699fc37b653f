"""Training, from clean tables to a model.

Everything is learnt twice: first without the newest events, which stop the training,
train the ranker and judge the result; then with every event, for the model that is shipped.
"""

from dataclasses import dataclass, replace

import numpy as np

from genet_core.compiled.arrays import Floats, Mask
from genet_training import priors
from genet_training.assembly import Assembler, Parts, untuned
from genet_training.data.corpus import index
from genet_training.data.dataset import Dataset
from genet_training.data.log import Log
from genet_training.hypergraph.graph import Hypergraph, build_hypergraph
from genet_training.models import lightgcn
from genet_training.models.gru import gru_network
from genet_training.models.gru_training import GruTrainer
from genet_training.models.pretraining import pretrain
from genet_training.optim.run import Run
from genet_training.ranker import questions
from genet_training.ranker.trainer import RankerTrainer
from genet_training.recipes import Recipe
from genet_training.validation.comparison import Comparison
from genet_training.validation.gate import Candidate
from genet_training.validation.held_out import HeldOut
from genet_training.validation.volume import FILED


def train(
    dataset: Dataset, recipe: Recipe, progress: bool = True, filed: int | None = None
) -> Candidate:
    """A model that is ready to be judged. `filed` events came from files; by default all did."""
    run, corpus = Run.seeded(recipe, progress), index(dataset)
    log, graph = corpus.log, build_hypergraph(corpus, recipe)
    held_out, assembler = questions.newest(log), Assembler(corpus, graph, recipe)
    edges = pretrain(graph.incidence(log.shape[0], log.where(held_out)), run)
    if not len(log):
        return _without_events(assembler, edges, run)
    tuner = FineTuner(log, graph, edges, run)

    parts, gru_trainer = tuner.fit(held_out)
    draft = assembler.model(log.where(~held_out), parts)
    validation = HeldOut.of(corpus, held_out, run.random)
    if recipe.ranking.enabled:
        RankerTrainer(assembler, log, held_out, parts, run).train(draft)
    popularity = validation.against_popularity(draft)
    if recipe.ranking.enabled and popularity.behind(errors=0):
        draft = replace(draft, ranker=priors.leaning_on_popularity(draft.ranker, recipe))
        popularity = validation.against_popularity(draft)

    model = assembler.model(log, tuner.refit(gru_trainer))
    filed = len(log) if filed is None else min(filed, len(log))
    summary = {"events": len(log), FILED: filed} | model.metadata.summary
    facts = {"summary": summary, "validation": _figures(popularity)}
    metadata = model.metadata.model_copy(update=facts)
    model = replace(model, metadata=metadata, ranker=draft.ranker, quotas=draft.quotas)
    return Candidate(model, corpus, draft, validation, popularity)


def _without_events(assembler: Assembler, edges: Floats, run: Run) -> Candidate:
    """A model from side information alone, which the fixed rules rank by."""
    corpus = assembler.corpus
    model = assembler.model(corpus.log, untuned(assembler.graph, edges, corpus.log.shape[0]))
    facts = {"summary": {FILED: 0} | model.metadata.summary, "validation": {"questions": 0}}
    model = replace(model, metadata=model.metadata.model_copy(update=facts))
    validation = HeldOut.of(corpus, np.zeros(0, np.bool_), run.random)
    return Candidate(model, corpus, model, validation, validation.against_popularity(model))


@dataclass(frozen=True)
class FineTuner:
    """Fine-tunes the pre-trained hyperedges on the events."""

    log: Log
    graph: Hypergraph
    edges: Floats
    run: Run

    def fit(self, held_out: Mask) -> tuple[Parts, GruTrainer]:
        content, vectors = self._long_term(held_out)
        gru_trainer = GruTrainer(gru_network(self.graph, self.edges, vectors, self.run), self.run)
        gru_trainer.fit(self.log, held_out)
        return Parts(self.edges, content, vectors, gru_trainer.result.export()), gru_trainer

    def refit(self, gru_trainer: GruTrainer) -> Parts:
        """On every event. A GRU that stopped by itself carries on; the paper's starts afresh."""
        none = np.zeros(len(self.log), np.bool_)
        if not self.run.recipe.sequence.patience:
            return self.fit(none)[0]
        gru_trainer.refit(self.log)
        return Parts(self.edges, *self._long_term(none), gru_trainer.result.export())

    def _long_term(self, held_out: Mask) -> tuple[Floats, lightgcn.LongTerm]:
        graph, seen = self.graph, self.log.where(~held_out)
        incidence = graph.incidence(seen.shape[0], self.log.where(held_out))
        vectors = lightgcn.fine_tune(seen, incidence, self.edges, self.run)
        of_items = self.edges[: graph.item_edge_count]
        content = lightgcn.fit_content(
            seen, graph.item_incidence(), of_items, vectors.items, self.run
        )
        return content, vectors


def _figures(popularity: Comparison) -> dict[str, float]:
    if not len(popularity.own):
        return {"questions": 0}
    return {
        "questions": len(popularity.own),
        "ndcg@10": round(float(popularity.own.mean()), 4),
        "popularity ndcg@10": round(float(popularity.rival.mean()), 4),
    }
