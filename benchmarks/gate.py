"""How often the gate refuses an ordinary night, and how often it accepts a broken export."""

import hashlib
import json
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click

from benchmarks import exports, markdown, product
from genet_core.model.model import Model
from genet_training.data import read
from genet_training.data.corpus import index
from genet_training.data.dataset import Dataset
from genet_training.pipeline import train
from genet_training.recipes import Recipe, configured
from genet_training.validation.gate import Candidate, Verdict, changes_in
from genet_training.validation.succession import Succession
from genet_training.validation.volume import FILED

Folder = click.Path(exists=True, file_okay=False, path_type=Path)


@product.command
@click.argument("folders", metavar="DATA...", nargs=-1, required=True, type=Folder)
@click.option("--other", type=Folder, required=True, help="The data of an unrelated shop.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Of the exports and the training.")
@click.option("--only", multiple=True, help="Only the nights whose name holds one such text.")
@product.settings_option
@product.cache_option
def main(
    folders: Sequence[Path],
    other: Path,
    seed: int,
    only: Sequence[str],
    settings: Sequence[str],
    cache: Path,
) -> None:
    """Print the verdict on each ordinary night and each broken export of each DATA.

    Models are kept in the cache; delete its folder `gate` after changing how they are trained.
    """
    changes = {key: json.loads(value) for key, value in (one.split("=") for one in settings)}
    judge, stranger, totals = Judge(seed, changes, cache / "gate"), read(other).dataset, []
    for folder in folders:
        shop, cells = exports.Shop(read(folder).dataset, seed), []
        markdown.header(folder.name, "Night", "Verdict", "Reason")
        for sound, nights_of in ((True, exports.ordinary), (False, exports.broken)):
            wrong = []
            for name, night in nights_of(shop, stranger).items():
                if product.chosen(name, only):
                    accepted, reason = judge.verdict(night)
                    wrong.append(accepted != sound)
                    word = "accepted" if accepted else "refused"
                    markdown.row(name, f"**wrongly {word}**" if wrong[-1] else word, reason)
            cells.append(f"{sum(wrong)} of {len(wrong)}")
        totals.append([folder.name, *cells])
    markdown.header("Errors", "Data", "Ordinary nights refused", "Broken exports accepted")
    for row in totals:
        markdown.row(*row)


@dataclass(frozen=True)
class Judge:
    """Trains the current version with one seed and tonight's with the next, and asks the gate."""

    seed: int
    settings: Mapping[str, Any]
    cache: Path

    def verdict(self, night: exports.Night) -> Verdict:
        (filed_before, filed), earlier = night.filed, []
        recipe = self._recipe(self.seed, night.recipe, **dict(night.settings))
        current = self._trained(night.before, recipe, filed_before).model
        if night.earlier:
            current, earlier = _unjudged(current), [self._trained(night.earlier, recipe).model]
        else:  # Data that the gate refuses needs no training.
            corpus = index(night.tonight)
            data = Succession(current, corpus, night.erased)
            if changes := changes_in(data, filed or len(corpus.log)):
                return Verdict(False, "; ".join(changes))
        candidate = self._trained(night.tonight, self._recipe(self.seed + 1), filed)
        return candidate.verdict(current, night.erased, earlier)

    def _recipe(self, seed: int, name: str = "default", **changes: Any) -> Recipe:
        return configured(name, {**self.settings, **changes, "seed": seed})

    def _trained(self, dataset: Dataset, recipe: Recipe, filed: int | None = None) -> Candidate:
        tables = [getattr(dataset, name).write_json() for name in exports.TABLES]
        path = self.cache / hashlib.sha256(repr((tables, recipe, filed or 0)).encode()).hexdigest()
        if not path.exists():
            candidate = train(dataset, recipe, progress=False, filed=filed)
            self.cache.mkdir(parents=True, exist_ok=True)
            path.write_bytes(pickle.dumps(candidate))
        kept: Candidate = pickle.loads(path.read_bytes())
        return kept


def _unjudged(model: Model) -> Model:
    """The model with the summary that GENET 0.1.0 would have given it."""
    summary = {name: count for name, count in model.metadata.summary.items() if name != FILED}
    return replace(model, metadata=model.metadata.model_copy(update={"summary": summary}))


if __name__ == "__main__":
    main()
