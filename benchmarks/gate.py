"""How often the gate refuses an ordinary night, and how often it accepts a broken export."""

import hashlib
import pickle
from collections.abc import Sequence
from pathlib import Path

import click

from benchmarks import exports, markdown, product
from genet_training.data import read
from genet_training.data.corpus import index
from genet_training.data.dataset import Dataset
from genet_training.pipeline import train
from genet_training.recipes import Recipe, configured
from genet_training.validation.gate import Candidate, Verdict, changes_in
from genet_training.validation.succession import Succession

Folder = click.Path(exists=True, file_okay=False, path_type=Path)


@product.command
@click.argument("folders", metavar="DATA DATA...", nargs=-1, type=Folder)
@click.option("--seed", type=click.IntRange(0), default=0, help="Of the exports and the training.")
@click.option("--only", multiple=True, help="Only where 'DATA: night' holds one such text.")
@product.cache_option
def main(folders: Sequence[Path], seed: int, only: Sequence[str], cache: Path) -> None:
    """Print the verdict on each night of each DATA. The next DATA plays the other shop.

    Models are kept in the cache; delete its folder `gate` after changing how they are trained.
    """
    if len(folders) < 2:
        raise click.UsageError("give at least two data folders")
    datasets, totals = [read(folder).dataset for folder in folders], []
    for folder, dataset, other in zip(folders, datasets, datasets[1:] + datasets[:1], strict=True):
        shop, cells = exports.Shop(dataset, seed), []
        markdown.header(folder.name, "Night", "Verdict", "Reason")
        for sound, nights in ((True, exports.ordinary(shop)), (False, exports.broken(shop, other))):
            wrong = []
            for name, night in nights.items():
                if product.chosen(f"{folder.name}: {name}", only):
                    accepted, reason = _judge(night, seed, cache / "gate")
                    wrong.append(accepted != sound)
                    word = "accepted" if accepted else "refused"
                    markdown.row(name, f"**wrongly {word}**" if wrong[-1] else word, reason)
            cells.append(f"{sum(wrong)} of {len(wrong)}")
        totals.append([folder.name, *cells])
    markdown.header("Errors", "Data", "Ordinary nights refused", "Broken exports accepted")
    for row in totals:
        markdown.row(*row)


def _judge(night: exports.Night, seed: int, cache: Path) -> Verdict:
    """Data that is refused is so whatever it trains, so it is not trained."""
    recipe = configured(night.recipe, {"seed": seed, **dict(night.settings)})
    current = _trained(night.before, recipe, 0, cache).model
    corpus = index(night.tonight)
    if changes := changes_in(Succession(current, corpus), len(corpus.log) - night.live):
        return Verdict(False, "; ".join(changes))
    recipe = configured("default", {"seed": seed + 1})
    return _trained(night.tonight, recipe, night.live, cache).verdict(current)


def _trained(dataset: Dataset, recipe: Recipe, live: int, cache: Path) -> Candidate:
    tables = [getattr(dataset, name).write_json() for name in exports.TABLES]
    path = cache / hashlib.sha256(repr((tables, recipe, live)).encode()).hexdigest()
    if not path.exists():
        candidate = train(dataset, recipe, progress=False, filed=len(dataset.events) - live)
        cache.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(candidate))
    kept: Candidate = pickle.loads(path.read_bytes())
    return kept


if __name__ == "__main__":
    main()
