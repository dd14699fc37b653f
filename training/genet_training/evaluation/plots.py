"""A study's plots, as SVG data URLs."""

import base64
import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from genet_training.evaluation.study import Study

COLOURS = ("#2458d3", "#9aa3b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9")


def by_group(study: Study) -> str:
    """NDCG@10 of each recommender, with its confidence interval."""
    groups, axes = ["all", *study.groups_apart], _axes("NDCG@10")
    width = 0.8 / len(study.results)
    for place, (who, result) in enumerate(study.results.items()):
        estimates = [result.groups[group].metrics["NDCG@10"] for group in groups]
        axes.bar(
            np.arange(len(groups)) - 0.4 + (place + 0.5) * width,
            [estimate.mean for estimate in estimates],
            width * 0.92,
            yerr=[estimate.margin or 0 for estimate in estimates],
            error_kw={"elinewidth": 1, "ecolor": "#333"},
            label=who,
        )
    axes.set_xticks(range(len(groups)), [group.replace(" ", "\n") for group in groups])
    return _data_url(axes)


def recall_curve(study: Study) -> str:
    axes = _axes("Recall")
    for who, result in study.results.items():
        axes.plot(range(1, len(result.recall_curve) + 1), result.recall_curve, label=who)
    axes.set(xlabel="length of the list", xticks=[1, 5, 10, 15, 20])
    return _data_url(axes)


def _axes(measure: str) -> Axes:
    axes = Figure(figsize=(5.2, 3.3), layout="constrained").subplots()
    axes.set_prop_cycle(color=COLOURS)
    axes.set(ylabel=measure, axisbelow=True)
    axes.grid(axis="y", color="#e4e7ec")
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _data_url(axes: Axes) -> str:
    figure, svg = axes.get_figure(root=True), io.BytesIO()
    assert figure is not None
    axes.set_ylim(bottom=0)
    figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize=8.5)
    figure.savefig(svg, format="svg")
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
