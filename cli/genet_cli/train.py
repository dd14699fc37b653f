"""`genet train`: tables and live state in, a model version out."""

import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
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
    from genet_training.recipes import Recipe
    from genet_training.validation.gate import Candidate, Verdict

REFUSED = 3  # the exit status


@click.command("train")
@click.argument("data")
@models_option
@recipe_options
@store_options
@click.option("--no-promote", is_flag=True, help="Judge and keep the version, but do not serve it.")
def command(
    data: str,
    models: str,
    redis: str | None,
    redis_prefix: str | None,
    no_promote: bool,
    **how: Any,
) -> None:
    """Train on the tables in DATA, a folder or URL, and on all that was sent to the service.

    The new version becomes current unless validation refuses it. The exit status is then 3.
    """

    from genet_cli.live_state import move_to_archive, sent_to_service
    from genet_core.registry.versions import Versions
    from genet_training.data.weighing import Weighing
    from genet_training.merging import merged

    started, versions = time.monotonic(), Versions(models)
    versions.storage.check_writable()
    with live_store(models, redis, redis_prefix) as keeper:
        archived = move_to_archive(keeper) if keeper else None
    sent = sent_to_service(versions, archived)
    dataset, recipe = read_inputs(data, kinds=sent.kinds, **how)
    filed = None
    if archived:
        filed = len(Weighing(dataset).counted)
        dataset, notes = merged(dataset, sent)
        click.echo("\n".join(notes))
    candidate = _train(dataset, recipe, filed)
    click.echo(_summary(candidate.model))
    absorbed = archived.absorbed(set(candidate.corpus.user_ids)) if archived else {}
    try:
        manifest = _publish(candidate, versions, [*sent.erased], absorbed=absorbed, held=no_promote)
    except OSError as error:
        raise ModelError(
            f"cannot write the new version ({error}): it needs room in {gettempdir()} "
            f"and in {models}"
        ) from error
    click.echo(f"Trained in {time.monotonic() - started:.0f} s.")
    _conclude(manifest, versions)
    if not manifest.accepted:
        sys.exit(REFUSED)


def _train(dataset: Dataset, recipe: Recipe, filed: int | None) -> Candidate:
    """Importing torch takes seconds, which a mistake in the input should not have to wait for."""
    from genet_training.pipeline import train

    return train(dataset, recipe, filed=filed)


def _summary(model: Model) -> str:
    width = max(map(len, counts := model.metadata.summary))
    return "\n".join(["Built from:", *(f"  {k:<{width}}  {n:>11,}" for k, n in counts.items())])


def _publish(candidate: Candidate, versions: Versions, erased: list[str], **facts: Any) -> Manifest:
    """The verdict comes last, as another version may have become current during the training."""
    from genet_core.serialisation.folder import save_model

    metadata = candidate.model.metadata
    with TemporaryDirectory(prefix="genet-") as scratch:
        save_model(candidate.model, Path(scratch))
        _add_indexes(Path(scratch))
        current = versions.current()
        accepted, reason = _verdict(candidate, versions, current, erased)
        return versions.publish(
            Path(scratch),
            settings=metadata.settings,
            summary=metadata.summary,
            accepted=accepted,
            reason=reason,
            judged_against=current,
            **facts,
        )


def _verdict(
    candidate: Candidate, versions: Versions, current: str | None, erased: list[str]
) -> Verdict:
    """Against the current version or, if it is damaged, the one that the service falls back on."""
    if current is None:
        return candidate.verdict(None)
    models = _readable(versions, [current, *reversed(versions.earlier())])
    if served := next(models, None):
        return candidate.verdict(served, erased, earlier=models)
    try:
        return candidate.verdict_by_size(versions.manifest(current).summary)
    except ModelError:
        return candidate.verdict(None)


def _readable(versions: Versions, ids: list[str]) -> Iterator[Model]:
    from genet_core.serialisation.folder import load_model

    for version in ids:
        try:
            yield load_model(versions.open(version).folder)
        except ModelError as error:
            click.echo(f"Not comparing with version {version}: {error}.", err=True)


def _add_indexes(folder: Path) -> None:
    """In a child process, since faiss and torch each bundle an OpenMP and crash together."""
    builder = [sys.executable, "-P", "-m", "genet_service.runtime.index", str(folder)]
    built = subprocess.run(builder, capture_output=True, text=True, check=False)
    if built.returncode:
        cause = built.stderr.strip().rpartition("\n")[2] or f"exit status {built.returncode}"
        raise ModelError(f"cannot build the search index in {folder}: {cause}")
    click.echo(built.stdout, nl=False)


def _conclude(manifest: Manifest, versions: Versions) -> None:
    version, current = manifest.version, versions.current()
    promote = f"genet models promote {version} --models {shlex.quote(versions.location)}"
    serving = f"Version {current} stays current." if current else "No version is current."
    if not manifest.accepted:
        changes = "".join(f"  {change}\n" for change in manifest.reason.split("; "))
        refusal = f"Version {version} was refused:\n{changes}{serving}"
        click.echo(f"{refusal}\nTo serve it anyway: {promote}", err=True)
        return
    click.echo(f"Validation: {manifest.reason}.")
    if manifest.held:
        click.echo(f"Version {version} was accepted. {serving}\nTo serve it: {promote}")
    elif current != manifest.judged_against:
        raise ModelError(
            f"version {current} became current after {version} was judged, and stays so: "
            f"train again, or run {promote}"
        )
    else:
        versions.promote(version)
        click.echo(f"Version {version} is now current.")
