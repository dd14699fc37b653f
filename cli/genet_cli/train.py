"""`genet train`: tables and live state in, a model version out."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import TYPE_CHECKING, Any

import click

from genet_cli.options import live_store, models_option, read_inputs, recipe_options, store_options
from genet_core.errors import ModelError

if TYPE_CHECKING:
    from genet_core.model.model import Model
    from genet_core.registry.manifest import Manifest
    from genet_core.registry.versions import Versions
    from genet_training.data.dataset import Dataset
    from genet_training.pipeline import Trained
    from genet_training.recipes import Recipe


@click.command("train")
@click.argument("data")
@models_option
@recipe_options
@store_options
def command(
    data: str, models: str, redis: str | None, redis_prefix: str | None, **how: Any
) -> None:
    """Train on the tables in DATA, a folder or URL, and on all that was sent to the service.

    The new version becomes current unless validation refuses it.
    """

    from genet_cli.live_state import move_to_archive, with_live_state
    from genet_core.registry.versions import Versions

    started, versions = time.monotonic(), Versions(models)
    versions.storage.check_writable()
    with live_store(models, redis, redis_prefix) as store:
        dataset, recipe = read_inputs(data, **how)
        dataset, absorbed = with_live_state(dataset, versions, store)
        trained = _train(dataset, recipe, _current_model(versions))
        click.echo(_summary(trained.model))
        try:
            manifest = _publish(trained, versions, absorbed)
        except OSError as error:
            raise ModelError(
                f"cannot write the new version ({error}): it needs room in {gettempdir()} "
                f"and in {models}"
            ) from error
        click.echo(f"Trained in {time.monotonic() - started:.0f} s.")
        _conclude(manifest, versions)
        if store:
            move_to_archive(versions, store)


def _train(dataset: "Dataset", recipe: "Recipe", previous: "Model | None") -> "Trained":
    """Importing torch takes seconds, which a mistake in the input should not have to wait for."""
    from genet_training.pipeline import train

    return train(dataset, recipe, previous)


def _current_model(versions: "Versions") -> "Model | None":
    """A damaged version must not stand in the way of the one that replaces it."""
    from genet_core.serialisation.folder import load_model

    if (current := versions.current()) is None:
        return None
    try:
        return load_model(versions.open(current).folder)
    except ModelError as error:
        click.echo(f"Not comparing with the current version: {error}.", err=True)
        return None


def _summary(model: "Model") -> str:
    width = max(map(len, counts := model.metadata.summary))
    return "\n".join(["Built from:", *(f"  {k:<{width}}  {n:>11,}" for k, n in counts.items())])


def _publish(trained: "Trained", versions: "Versions", absorbed: dict[str, Any]) -> "Manifest":
    from genet_core.serialisation.folder import save_model

    metadata = trained.model.metadata
    with TemporaryDirectory(prefix="genet-") as scratch:
        save_model(trained.model, Path(scratch))
        _add_indexes(Path(scratch))
        return versions.publish(
            Path(scratch),
            settings=metadata.settings,
            summary=metadata.summary,
            absorbed=absorbed,
            accepted=trained.verdict.accepted,
            reason=trained.verdict.reason,
        )


def _add_indexes(folder: Path) -> None:
    """In a child process, since faiss and torch each bundle an OpenMP and crash together."""
    builder = [sys.executable, "-P", "-m", "genet_service.runtime.index", str(folder)]
    built = subprocess.run(builder, capture_output=True, text=True, check=False)
    if built.returncode:
        cause = built.stderr.strip().rpartition("\n")[2] or f"exit status {built.returncode}"
        raise ModelError(f"cannot build the search index in {folder}: {cause}")
    click.echo(built.stdout, nl=False)


def _conclude(manifest: "Manifest", versions: "Versions") -> None:
    if manifest.accepted:
        versions.promote(manifest.version)
        click.echo(f"Validation: {manifest.reason}.\nVersion {manifest.version} is now current.")
        return
    refusal = (
        f"Version {manifest.version} was refused as {manifest.reason}. To serve it anyway: "
        f"genet models promote {manifest.version} --models {versions.location}"
    )
    if (current := versions.current()) is None:
        raise ModelError(refusal)
    click.echo(f"{refusal}\nVersion {current} stays current.")
