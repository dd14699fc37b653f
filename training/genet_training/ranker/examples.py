"""The ranker's examples: candidates, found and described by the code that serves."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from genet_core.catalogue.items import Catalogue
from genet_core.catalogue.pool import ItemPool
from genet_core.compiled.arrays import Floats, Ints, Mask, ragged, row_of
from genet_core.model.model import Model
from genet_core.model.weights import Head
from genet_core.pipeline import Pipeline
from genet_core.ranking.features.rows import FEATURES
from genet_core.retrieval.quotas import Rules, quota_row
from genet_core.retrieval.search import exact_searches
from genet_core.retrieval.sources import SOURCE_NAMES
from genet_core.retrieval.user_vectors import user_vectors
from genet_training.ranker.questions import Questions, is_checked

BATCH = 128
WIDTH = 80  # candidates kept of a list
HARDEST = 24  # wrong candidates that are always kept: those that the fixed rule likes best
MOST_ANSWERS = 24  # right candidates kept of a list
TOP = 10  # Lists are weighed as if only this many answers could be shown.
NEW_CANDIDATES = 300  # of a list, for the heads of new items
MOST_LISTS = 20_000  # with an answer among their candidates


class Asked(NamedTuple):
    """One question's candidates."""

    question: int
    features: Floats
    right: Mask
    new: Mask


class Examples(NamedTuple):
    """Lists, padded to `WIDTH`, that hold an answer."""

    features: Floats  # [lists, WIDTH, FEATURES]
    targets: Floats  # [lists, WIDTH]: each answer's weight
    stands_for: Floats  # [lists, WIDTH]: log of how many candidates each stands for; padding -inf
    checked: Mask  # the lists that a head is checked on, and does not learn from


def candidates(
    model: Model, questions: Questions, quotas: Ints, order: Ints, new: Mask | None = None
) -> Iterator[Asked]:
    """The candidates of the questions in `order`. `new` names the new items to search among."""
    catalogue, pipeline = Catalogue(model), Pipeline(model, exact_searches(model))
    item_table, eligible = catalogue.item_table, catalogue.eligible(None, None)
    if new is not None:
        eligible.new = ItemPool(np.flatnonzero(new).astype(np.int32))
    for start in range(0, len(order), BATCH):
        chosen = order[start : start + BATCH]
        batch, none = questions.batch(model, chosen), ragged([()] * len(chosen))
        rules = Rules(
            k=np.zeros(len(chosen), np.int64),
            repeats=np.full(len(chosen), model.metadata.repeats),
            closed=np.zeros(len(chosen), np.bool_),
            excluded=none,
            offered=none,
            quotas=np.tile(quotas, (len(chosen), 1)),
        )
        vectors, _ = user_vectors(model, item_table, batch)
        found, features, is_new = pipeline.candidates(item_table, batch, vectors, rules, eligible)
        for person, question in enumerate(chosen):
            rows = slice(found.starts[person], found.starts[person + 1])
            right = (found.values[rows, None] == row_of(questions.answers, question)).any(axis=1)
            yield Asked(question, features[rows], right, is_new[rows] > 0)


def examples(
    model: Model,
    questions: Questions,
    head: Head,
    random: np.random.Generator,
    new: Mask | None = None,
) -> Examples:
    """For a head of new items, pass which they are; other heads learn only on the rest."""
    quotas = model.quotas[head] if new is None else quota_row({"new": NEW_CANDIDATES})
    if head == Head.PROFILE:  # The vectors have learnt these people's answers, so search by none.
        quotas = np.where(np.isin(SOURCE_NAMES, ["taste", "new"]), 0, quotas)
    order = random.permutation(np.flatnonzero(questions.weights))
    size, count = min(len(order), MOST_LISTS), 0
    features = np.zeros((size, WIDTH, len(FEATURES)), np.float32)
    targets, people = np.zeros((size, WIDTH), np.float32), np.zeros(size, np.int64)
    stands_for = np.full((size, WIDTH), -np.inf, np.float32)
    for question, rows, right, is_new in candidates(model, questions, quotas, order, new):
        usable = is_new == (new is not None)
        if (right & usable).any():
            kept, answers, logs = _subsample(
                rows @ model.ranker.linear[head], right, usable, random
            )
            ideal = min(len(set(row_of(questions.answers, question).tolist())), TOP)
            features[count, : len(kept)], stands_for[count, : len(kept)] = rows[kept], logs
            targets[count, :answers] = questions.weights[question] / max(ideal, answers)
            people[count] = questions.people[question]
            if (count := count + 1) == size:
                break
    return Examples(
        features[:count], targets[:count], stands_for[:count], is_checked(people[:count])
    )


def joined(parts: Sequence[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def _subsample(
    scores: Floats, right: Mask, usable: Mask, random: np.random.Generator
) -> tuple[Ints, int, Floats]:
    """The answers, the hardest wrong candidates, and a sample that stands for the rest."""
    answers = random.permutation(np.flatnonzero(right & usable))[:MOST_ANSWERS]
    wrong = np.flatnonzero(usable & ~right)
    wrong = wrong[np.argsort(-scores[wrong])]
    hard, easy = wrong[:HARDEST], wrong[HARDEST:]
    sample = random.permutation(easy)[: WIDTH - len(answers) - len(hard)]
    logs = np.zeros(len(answers) + len(hard) + len(sample), np.float32)
    if len(sample):
        logs[-len(sample) :] = np.log(len(easy) / len(sample))
    return np.concatenate([answers, hard, sample]), len(answers), logs
