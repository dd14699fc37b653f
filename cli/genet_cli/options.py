"""Arguments and options that several commands share, and the reading of what they name."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import click

from genet_core.registry.storage import local_path

if TYPE_CHECKING:
    from genet_core.inputs.attributes import Kind
    from genet_core.inputs.hyperedges import Side
    from genet_service.archive.keeper import Keeper
    from genet_training.data.dataset import Dataset
    from genet_training.recipes import Recipe


models_option = click.option(
    "--models", required=True, metavar="DIR", help="The models folder, or an object-store URL."
)


def recipe_options[Command: Callable[..., Any]](command: Command) -> Command:
    """--recipe, --seed, --device and --set, which `read_inputs` takes."""
    recipe = click.option(
        "--recipe",
        type=click.Choice(["default", "paper"]),
        default="default",
        help="`paper` trains exactly as published, and is less accurate.",
    )
    seed = click.option("--seed", type=click.IntRange(0, 2**32 - 1), help="Reproduces a run.")
    device = click.option(
        "--device", help="auto, cpu, cuda or cuda:N. By default, auto: a GPU if torch sees one."
    )
    settings = click.option(
        "--set",
        "settings",
        multiple=True,
        metavar="KEY=VALUE",
        callback=lambda _context, _option, pairs: dict(map(_setting, pairs)),
        help="Change a setting of the recipe, as in sequence.epochs=5. Repeatable.",
    )
    return recipe(seed(device(settings(command))))


def store_options[Command: Callable[..., Any]](command: Command) -> Command:
    """--redis and --redis-prefix, which `live_store` takes."""
    redis = click.option(
        "--redis", metavar="URL", help="The Redis that DIR is served with, if any."
    )
    prefix = click.option("--redis-prefix", help="Its key prefix; by default the one last served.")
    return redis(prefix(command))


def live_store(
    models: str, redis: str | None, prefix: str | None
) -> AbstractContextManager[Keeper | None]:
    """The live state that a models folder is served with, or None if it never was."""
    from genet_core.registry.versions import Versions
    from genet_service.archive.opening import open_served

    keeper = open_served(Versions(models), redis, prefix)
    return nullcontext() if keeper is None else closing(keeper)


def read_inputs(
    data: str,
    recipe: str,
    seed: int | None,
    device: str | None,
    settings: dict[str, Any],
    kinds: Mapping[Side, Mapping[str, Kind]] = {},
) -> tuple[Dataset, Recipe]:
    """The tables, and the recipe as genet.toml and then the command line change it."""
    from genet_training.data import read
    from genet_training.data.soundness import require_sound
    from genet_training.recipes import configured

    named = {"seed": seed, "device": device}
    settings = settings | {name: value for name, value in named.items() if value is not None}
    configured(recipe, settings)  # Refuse a misspelt setting before a long read.
    with local_data(data) as folder:
        reading = read(folder, kinds)
    for note in reading.notes:
        click.echo(note)
    require_sound(reading.dataset)
    return reading.dataset, configured(recipe, {**reading.training, **settings})


@contextmanager
def local_data(data: str) -> Iterator[Path]:
    """DATA as a local folder: itself, or a temporary copy of the tables at a URL."""
    if folder := local_path(data):
        yield folder
        return
    from genet_core.registry.object_store import ObjectStore
    from genet_training.data.reading import may_hold_table

    with TemporaryDirectory(prefix="genet-") as scratch:
        folder = Path(scratch, "data")
        ObjectStore(data).copy_out("", folder, partial(may_hold_table, folder))
        yield folder


def _setting(pair: str) -> tuple[str, Any]:
    key, equals, value = pair.partition("=")
    if not equals:
        raise click.BadParameter(f"expected KEY=VALUE, got {pair!r}")
    try:
        return key, json.loads(value)
    except ValueError:
        return key, value
