"""The accuracy of other recommenders, on the splits and metrics of `genet evaluate`.

Each peer's settings are chosen on validation: the same split, made again of the training data.
"""

from collections.abc import Sequence
from itertools import product as combinations
from pathlib import Path
from typing import Any

import click

from benchmarks import environments, markdown, product
from benchmarks.accuracy import data_argument, figures
from benchmarks.peer_models import MOST_EASE_ITEMS, Task
from genet_training.data import read
from genet_training.evaluation.baselines import ranking
from genet_training.evaluation.questions import Split
from genet_training.evaluation.scoring import METRICS, Result, score
from genet_training.evaluation.splits import SPLITS

NAMES = {"als": "implicit ALS", "ease": "EASE", "lightfm": "LightFM", "sasrec": "RecTools SASRec"}
GRIDS: dict[str, dict[str, Sequence[Any]]] = {
    "als": {"alpha": (2, 8, 32), "regularization": (1, 30, 150)},
    "ease": {"regularization": (30, 300, 3000), "decay": (1, 0.95, 0.8, 0.5)},
    "lightfm": {"epochs": (15, 50), "labels": (False, True)},
    "sasrec": {"epochs": (30,), "dropout": (0.2, 0.5)},
}


class Trial:
    """Scores peers on a split's first set of questions."""

    def __init__(self, split: Split, python: Path) -> None:
        self.split, self._python = split, python
        self.questions = next(iter(split.questions.values()))
        self._task = Task(split, [question.query for question in self.questions])

    def result(self, peer: str, settings: dict[str, Any]) -> Result:
        if peer == "ease":
            scorer = self._task.ease(**settings)
        else:
            scorer = self._task.external(self._python, peer, settings).scorer
        return score(ranking(self.split, scorer), self.questions, self.split)

    def best_settings(self, peer: str) -> dict[str, Any]:
        grid = GRIDS[peer]
        choices = (dict(zip(grid, values, strict=True)) for values in combinations(*grid.values()))
        return max(
            choices, key=lambda one: self.result(peer, one).groups["all"].metrics["NDCG@10"].mean
        )


@product.command
@data_argument
@click.option(
    "--split",
    "splits",
    type=click.Choice(["leave-one-out", "top-n", "time"]),
    multiple=True,
    default=["leave-one-out"],
)
@click.option(
    "--peer",
    "peers",
    type=click.Choice(list(NAMES)),
    multiple=True,
    default=["als", "ease", "lightfm"],
    help="SASRec takes hours on a CPU.",
)
@product.cache_option
def main(folder: Path, splits: Sequence[str], peers: Sequence[str], cache: Path) -> None:
    """Print each peer's accuracy on the tables in DATA, over the whole catalogue."""
    python, dataset = environments.for_models(cache), read(folder).dataset
    for name in splits:
        test = Trial(SPLITS[name](dataset), python)
        validation = Trial(SPLITS[name](test.split.train), python)
        title = f"{folder.name}, {name}, {len(test.questions):,} questions"
        markdown.header(title, "Peer", *METRICS, "Settings")
        for peer in peers:
            if peer == "ease" and len(test.split.catalogue) > MOST_EASE_ITEMS:
                markdown.row(NAMES[peer], *["-"] * len(METRICS), "too many items")
                continue
            settings = validation.best_settings(peer)
            spelt = ", ".join(f"{key} {value}" for key, value in settings.items())
            markdown.row(NAMES[peer], *figures(test.result(peer, settings), [*METRICS]), spelt)


if __name__ == "__main__":
    main()
