"""Studies as a text table, as JSON and as one HTML page."""

from pathlib import Path
from typing import Any, Self

from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import BaseModel

from genet_core.registry.disk import appearing
from genet_training.data.dataset import Dataset
from genet_training.evaluation import plots
from genet_training.evaluation.scoring import METRICS
from genet_training.evaluation.study import Study
from genet_training.metrics import Estimate
from genet_training.recipes import Recipe

Table = list[list[str]]

JSON_FILE = "evaluation.json"


class Report(BaseModel, frozen=True):
    format: int = 1
    data: str
    counts: dict[str, int]
    settings: dict[str, Any]
    studies: list[Study]

    @classmethod
    def of(cls, name: str, dataset: Dataset, recipe: Recipe, studies: list[Study]) -> Self:
        counts = {
            "events": len(dataset.events),
            "users": dataset.events["user_id"].n_unique(),
            "items": dataset.events["item_id"].n_unique(),
        }
        return cls(data=name, counts=counts, settings=recipe.model_dump(), studies=studies)

    def write(self, folder: Path) -> list[Path]:
        contents = {
            folder / JSON_FILE: self.model_dump_json(indent=2),
            folder / "evaluation.html": self.html(),
        }
        for path, content in contents.items():
            with appearing(path) as draft:
                draft.write_text(content, encoding="utf-8")
        return list(contents)

    def html(self) -> str:
        loader = PackageLoader("genet_training.evaluation", ".")
        pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
        return pages.get_template("report.html").render(report=self, tables=tables, plots=plots)


def tables(study: Study) -> list[Table]:
    """The overall figures, then NDCG@10 by group if the groups differ. Headers come first."""
    results = study.results
    groups = next(iter(results.values())).groups
    shares = {"coverage": "coverage"}
    if any(0 < result.new_share < 1 for result in results.values()):
        shares["new share"] = "new_share"
    overall = [[f"{groups['all'].questions:,} questions", *METRICS, *shares]]
    overall += [
        [who, *map(_spelt, result.groups["all"].metrics.values())]
        + [f"{getattr(result, field):.1%}" for field in shares.values()]
        for who, result in results.items()
    ]
    apart = study.groups_apart
    by_group = [["NDCG@10", *(f"{name} ({groups[name].questions:,})" for name in apart)]]
    by_group += [
        [who, *(_spelt(result.groups[name].metrics["NDCG@10"]) for name in apart)]
        for who, result in results.items()
    ]
    return [overall, by_group] if apart else [overall]


def text(study: Study) -> str:
    return "\n\n".join([study.title, *map(_aligned, tables(study))])


def _spelt(estimate: Estimate) -> str:
    margin = "" if estimate.margin is None else f" ±{estimate.margin:.4f}"
    return f"{estimate.mean:.4f}{margin}"


def _aligned(table: Table) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    return "\n".join(
        "  ".join(["", label.ljust(first), *map(str.rjust, cells, widths, strict=True)])
        for label, *cells in table
    )
