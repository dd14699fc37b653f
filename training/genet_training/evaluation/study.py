"""Train on each split, and score GENET beside the baselines."""

from collections.abc import Iterator, Sequence
from random import Random

from pydantic import BaseModel

from genet_core.errors import DataError
from genet_training.data.dataset import Dataset
from genet_training.data.weighing import standing
from genet_training.evaluation.baselines import baselines
from genet_training.evaluation.live_baselines import live_baselines
from genet_training.evaluation.questions import Question, Split, with_sampled_negatives
from genet_training.evaluation.replay import Live
from genet_training.evaluation.scoring import CONTRASTS, ListMaker, Result, score
from genet_training.evaluation.serving import served
from genet_training.evaluation.splits import SPLITS, default_split
from genet_training.pipeline import train
from genet_training.recipes import Recipe

MOST_QUESTIONS = 30_000
SAMPLED = "99 sampled negatives: not comparable with full ranking"
NEEDS = {
    "leave-one-out": "someone with three events",
    "top-n": "someone with five events",
    "time": "events at several times",
    "items": "enough items that have both events and a row in the items table",
    "users": "enough users with events",
}


class Study(BaseModel, frozen=True):
    """One set of questions, as answered by each recommender."""

    split: str
    questions: str
    results: dict[str, Result]

    @property
    def title(self) -> str:
        return f"{self.split}, {self.questions}"

    @property
    def groups_apart(self) -> list[str]:
        """The groups worth showing: those whose counterpart has questions too."""
        groups = next(iter(self.results.values())).groups
        return [name for pair in CONTRASTS if set(pair) <= set(groups) for name in pair]


def evaluate(
    dataset: Dataset,
    recipe: Recipe,
    splits: Sequence[str] = (),
    sampled: bool = False,
    progress: bool = True,
) -> Iterator[Study]:
    """One training a split, by default `default_split`. `sampled` adds the paper's protocol."""
    dataset = standing(dataset)
    names = dict.fromkeys(splits or [default_split(dataset)])
    for name, split in [(name, _cut(dataset, name)) for name in names]:
        model = train(split.train, recipe, progress=progress).model
        makers: dict[str, ListMaker | Live] = {"GENET": served(model, split), **baselines(split)}
        if name == "time":
            makers |= live_baselines(split)
        sets = {label: _capped(questions) for label, questions in split.questions.items()}
        if sampled:
            sets[SAMPLED] = with_sampled_negatives(next(iter(sets.values())), split)
        for label, questions in sets.items():
            results = {who: score(maker, questions, split) for who, maker in makers.items()}
            yield Study(split=name, questions=label, results=results)


def _cut(dataset: Dataset, name: str) -> Split:
    split = SPLITS[name](dataset)
    if split.train.events.is_empty() or not all(split.questions.values()):
        needs = next(need for ending, need in NEEDS.items() if name.endswith(ending))
        raise DataError(f"this data is too small for the {name} split, which needs {needs}")
    return split


def _capped(questions: list[Question]) -> list[Question]:
    if len(questions) <= MOST_QUESTIONS:
        return questions
    return Random(0).sample(questions, MOST_QUESTIONS)
