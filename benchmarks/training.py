"""The time and memory of `genet train`, from files to a finished version."""

import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks import environments, markdown, product
from benchmarks.peer_models import Task
from benchmarks.synthetic import Shop
from genet_core.query import Query
from genet_training.data import read
from genet_training.evaluation.questions import Split

EVENTS_A_USER = 20
EVENTS_AN_ITEM = 50


@product.command
@click.argument(
    "folders", metavar="[DATA]...", nargs=-1, type=click.Path(exists=True, path_type=Path)
)
@click.option(
    "--events",
    "sizes",
    type=click.IntRange(min=1000),
    multiple=True,
    help="A synthetic shop of this many events: 20 a user, 50 an item. Without DATA, 1M and 10M.",
)
@click.option(
    "--extremes",
    is_flag=True,
    help="Also each shop with a hyperedge of a million members and a user with 100,000 events.",
)
@click.option("--sasrec", is_flag=True, help="Also one epoch of RecTools' SASRec on each DATA.")
@product.settings_option
@product.cache_option
def main(
    folders: Sequence[Path],
    sizes: Sequence[int],
    extremes: bool,
    sasrec: bool,
    settings: Sequence[str],
    cache: Path,
) -> None:
    """Train on each folder of tables and on synthetic shops, with every core."""
    python = environments.for_models(cache) if sasrec else None
    inputs = {folder.name: folder for folder in folders}
    for events in sizes or (() if folders else (1_000_000, 10_000_000)):
        for extreme in sorted({False, extremes}):
            shop = Shop(events // EVENTS_A_USER, events // EVENTS_AN_ITEM, extremes=extreme)
            label = f"{events:,} events" + " with extremes" * extreme
            inputs[label] = product.data_folder(shop, cache)
    markdown.header(f"Training on {os.cpu_count()} cores", "Data", "Seconds", "Peak MiB")
    for label, folder in inputs.items():
        with TemporaryDirectory() as models:
            cost = product.train(folder, Path(models), settings)
        markdown.row(label, cost.seconds, cost.peak >> 20)
        if python and folder in folders:
            task = Task(Split(read(folder).dataset, {}), [Query()])
            epoch = task.external(python, "sasrec", {"epochs": 1, "dropout": 0.2})
            markdown.row(f"{label}: one epoch of SASRec", epoch.seconds, epoch.peak >> 20)


if __name__ == "__main__":
    main()
