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
from genet_core.ranking.features.rows import FEATURES, UNTRIED
from genet_core.retrieval.quotas import Rules, quota_row
from genet_core.retrieval.search import exact_searches
from genet_core.retrieval.sources import SOURCE_NAMES
from genet_core.retrieval.user_vectors import user_vectors
from genet_training.ranker.questions import Questions, is_checked
from genet_training.ranker.replay import Replay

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
    standing: Ints


class Examples(NamedTuple):
    """Lists, padded to `WIDTH`, that hold an answer."""

    features: Floats  # [lists, WIDTH, FEATURES]
    targets: Floats  # [lists, WIDTH]: each answer's weight
    stands_for: Floats  # [lists, WIDTH]: log of how many candidates each stands for; padding -inf
    checked: Mask  # the lists that a head is checked on, and does not learn from


def candidates(
    model: Model,
    questions: Questions,
    quotas: Ints,
    new: Mask | None = None,
    sent: Mask | None = None,
) -> Iterator[Asked]:
    """Each question's candidates, in time order. `new` names the new items to search among.

    The `sent` events of the questions' log reach the model one by one, so that a question sees
    only those before it.
    """
    catalogue, log = Catalogue(model), questions.log
    pipeline = Pipeline(model, catalogue, exact_searches(model))
    replay = Replay(catalogue, log, np.zeros(len(log), np.bool_) if sent is None else sent)
    if new is not None:
        catalogue.eligible(None, None).new = ItemPool(np.flatnonzero(new).astype(np.int32))
    order = np.flatnonzero(questions.weights)
    order = order[np.argsort(questions.progress[order], kind="stable")]
    for start in range(0, len(order), BATCH):
        chosen = order[start : start + BATCH]
        replay.observe_until(questions.progress[chosen[0]])
        item_rows = catalogue.counts.live.rows
        batch = questions.batch(model, chosen, item_rows)
        vectors, _ = user_vectors(model, catalogue.item_table, batch)
        rules, eligible = _rules(model, quotas, len(chosen)), catalogue.eligible(None, None)
        lists = pipeline.searched(batch, vectors, rules, eligible)
        for person, question in enumerate(chosen):
            replay.count_until(questions.progress[question])
            (_, items), features, standing = pipeline.candidates(lists, person, person + 1)
            answers = item_rows[row_of(questions.answers, question)]
            yield Asked(question, features, (items[:, None] == answers).any(axis=1), standing)


def _rules(model: Model, quotas: Ints, people: int) -> Rules:
    return Rules(
        k=np.zeros(people, np.int64),
        repeats=np.full(people, model.metadata.repeats),
        closed=np.zeros(people, np.bool_),
        excluded=ragged([()] * people),
        offered=ragged([()] * people),
        quotas=np.tile(quotas, (people, 1)),
    )


def examples(
    model: Model,
    questions: Questions,
    head: Head,
    random: np.random.Generator,
    new: Mask | None = None,
    sent: Mask | None = None,
) -> Examples:
    """For a head of new items, pass which they are. Other heads learn on all that they score."""
    quotas = model.quotas[head] if new is None else quota_row({"new": NEW_CANDIDATES})
    if head == Head.PROFILE and sent is None:  # The vectors have learnt these people's answers.
        quotas = np.where(np.isin(SOURCE_NAMES, ["taste", "new"]), 0, quotas)
    size, count = min(int(np.count_nonzero(questions.weights)), MOST_LISTS), 0
    features = np.zeros((size, WIDTH, len(FEATURES)), np.float32)
    targets, people = np.zeros((size, WIDTH), np.float32), np.zeros(size, np.int64)
    stands_for = np.full((size, WIDTH), -np.inf, np.float32)
    for question, rows, right, standing in candidates(model, questions, quotas, new, sent):
        usable = standing == UNTRIED
        if new is None:
            usable = ~usable | (not model.metadata.spacing)
        if not (right & usable).any():
            continue
        # Once there are enough lists, each further one has an equal chance to replace one.
        at, count = count if count < size else int(random.integers(count + 1)), count + 1
        if at < size:
            scores = rows @ model.ranker.linear[head]
            kept, answers, logs = _subsample(scores, right, usable, random)
            ideal = min(len(set(row_of(questions.answers, question).tolist())), TOP)
            features[at, : len(kept)], people[at] = rows[kept], questions.people[question]
            stands_for[at, : len(kept)], stands_for[at, len(kept) :] = logs, -np.inf
            targets[at, :answers] = questions.weights[question] / max(ideal, answers)
            targets[at, answers:] = 0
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
