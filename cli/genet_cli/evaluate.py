"""`genet evaluate`: accuracy beside baselines."""

from pathlib import Path
from typing import Any

import click

from genet_cli.options import read_inputs, recipe_options
from genet_core.registry.storage import open_storage

SPLITS = ["leave-one-out", "top-n", "time", "new-items", "new-users", "rare-items", "rare-users"]


@click.command("evaluate")
@click.argument("data")
@click.option(
    "--split",
    "splits",
    type=click.Choice(SPLITS),
    multiple=True,
    show_default="time where the events have times, else leave-one-out",
    help="What to hold out. Repeatable; each split costs one training.",
)
@click.option(
    "--sampled",
    is_flag=True,
    help="Also rank against 99 sampled items, as the paper does. Not comparable with the rest.",
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    default="evaluation",
    help="The folder for evaluation.json and evaluation.html.",
)
@click.option("--models", metavar="DIR", help="Also leave the figures here, for the console.")
@recipe_options
def command(
    data: str, splits: tuple[str, ...], sampled: bool, out: Path, models: str | None, **how: Any
) -> None:
    """Train on part of DATA, and measure how well the rest is predicted."""
    from genet_training.evaluation.report import JSON_FILE, Report, text
    from genet_training.evaluation.study import evaluate

    dataset, recipe = read_inputs(data, **how)
    out.mkdir(parents=True, exist_ok=True)
    studies = []
    for study in evaluate(dataset, recipe, splits, sampled):
        click.echo(f"\n{text(study)}")
        studies.append(study)
    report = Report.of(Path(data).absolute().name, dataset, recipe, studies)
    click.echo(f"\nWrote {' and '.join(map(str, report.write(out)))}.")
    if models:
        open_storage(models).write(JSON_FILE, (out / JSON_FILE).read_bytes())
