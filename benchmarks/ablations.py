"""What each part earns: a recipe is trained again without it, and scored through the engine."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from benchmarks import markdown, product
from benchmarks.accuracy import data_argument, figures
from genet_cli.options import read_inputs, recipe_options
from genet_training.evaluation.questions import Split
from genet_training.evaluation.scoring import Result, score
from genet_training.evaluation.serving import served
from genet_training.evaluation.splits import SPLITS
from genet_training.pipeline import train
from genet_training.recipes import Recipe, configured

METRIC = "NDCG@10"
RANDOM_START = {"pretraining.epochs": 0}
RANKER_FEATURES = {
    "the GRU's scores": ("SEQUENCE", "LIKE_LAST"),
    "the long-term scores": ("TASTE",),
    "co-visitation": ("ADJACENT", "FOLLOWS", "TOGETHER", "NEAR_DISLIKED"),
    "shared hyperedges": ("SHARES",),
    "own history": ("VISITS", "FRESHNESS", "HOURS_SINCE", "SAME_HOUR", "AFTER"),
    "distance": ("CLOSE", "BLOCK", "DISTRICT", "CITY"),
    "friends and peers": ("FRIENDS", "PEERS"),
    "item statistics": ("EVENTS", "AUDIENCE", "TREND", "RETURNS", "APPROVAL", "KIN"),
    "live counts and links": ("COUNT", "RISE", "LIVE"),
    "the request's time": ("NOW",),
    "whole texts": ("WORDS", "VIA"),
}
STUDIES: dict[str, dict[str, dict[str, Any]]] = {
    "paper": {
        "without node perturbation (NP)": {"pretraining.noise": 0},
        "without incidence perturbation (IMP)": {"pretraining.perturb_incidence": False},
        "without contrastive learning (HSCL)": {"pretraining.intra": 0, "pretraining.inter": 0},
        "without fine-tuning": {"long_term.epochs": 0, "sequence.epochs": 0},
        "from a random start": RANDOM_START,
    },
    "default": {
        "from a random start": RANDOM_START,
        "without side information": {"side_information": False},
        "without the trained ranker": {"ranking.enabled": False},
        **{
            f"ranker without {name}": {"ranking.without": prefixes}
            for name, prefixes in RANKER_FEATURES.items()
        },
    },
}


@product.command
@data_argument
@click.option("--split", "split_name", type=click.Choice(SPLITS), default="leave-one-out")
@click.option("--only", multiple=True, help="Only the variants whose name holds one such text.")
@recipe_options
def main(folder: Path, split_name: str, only: Sequence[str], **how: Any) -> None:
    """Print NDCG@10 on DATA for each variant of a recipe, and its change from the whole."""
    dataset, recipe = read_inputs(str(folder), **how)
    split = SPLITS[split_name](dataset)
    columns = [column for label in split.questions for column in (label, "change")]
    markdown.header(f"{folder.name}, {split_name}, {METRIC}", f"{recipe.name} recipe", *columns)
    whole = _results(split, recipe)
    markdown.row("whole", *_cells(whole, whole))
    for variant, changes in STUDIES[how["recipe"]].items():
        if product.chosen(variant, only):
            changed = configured(recipe.name, recipe.model_dump() | changes)
            markdown.row(variant, *_cells(_results(split, changed), whole))


def _results(split: Split, recipe: Recipe) -> list[Result]:
    make_lists = served(train(split.train, recipe, progress=False).model, split)
    return [score(make_lists, questions, split) for questions in split.questions.values()]


def _cells(results: Sequence[Result], whole: Sequence[Result]) -> list[str]:
    cells = []
    for pair in zip(results, whole, strict=True):
        mean, base = (result.groups["all"].metrics[METRIC].mean for result in pair)
        cells += [*figures(pair[0], [METRIC]), f"{mean / base - 1:+.1%}" if base else "-"]
    return cells


if __name__ == "__main__":
    main()
