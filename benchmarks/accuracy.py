"""What the accuracy benchmarks share: their input, and how they spell a result."""

from collections.abc import Sequence
from pathlib import Path

import click

from genet_training.evaluation.scoring import Result

data_argument = click.argument(
    "folder", metavar="DATA", type=click.Path(exists=True, file_okay=False, path_type=Path)
)


def figures(result: Result, metrics: Sequence[str]) -> list[str]:
    """Each metric over all questions, with its 95% confidence interval."""
    estimates = (result.groups["all"].metrics[name] for name in metrics)
    return [
        f"{one.mean:.4f}" + ("" if one.margin is None else f" ±{one.margin:.4f}")
        for one in estimates
    ]
