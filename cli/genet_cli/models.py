"""`genet models`: choose the version that is served."""

import click

from genet_cli.options import models_option
from genet_core.errors import ModelError
from genet_core.registry.manifest import Manifest
from genet_core.registry.versions import Versions


@click.group("models")
def command() -> None:
    """List, promote, roll back and prune versions. A running service follows by itself."""


@command.command("list")
@models_option
def list_versions(models: str) -> None:
    """Show every version, oldest first. A star marks the current one."""
    versions = Versions(models)
    current, published = versions.current(), versions.ids()
    if not published:
        raise ModelError(f"{models} holds no versions: make one with `genet train`")
    promoted = {current, *versions.earlier()}
    for version in published:
        facts = _facts(versions, version, version in promoted)
        click.echo(f"{'*' if version == current else ' '} {version}  {facts}")


@command.command()
@click.argument("version")
@models_option
def promote(version: str, models: str) -> None:
    """Make VERSION current, even one that validation refused."""
    Versions(models).promote(version)
    click.echo(f"Version {version} is now current.")


@command.command()
@models_option
def rollback(models: str) -> None:
    """Return to the version that was current before this one."""
    click.echo(f"Version {Versions(models).rollback()} is now current.")


@command.command()
@models_option
@click.option(
    "--keep",
    type=click.IntRange(min=0),
    default=2,
    help="How many to keep besides the current one: the one before it, then the newest.",
)
def prune(models: str, keep: int) -> None:
    """Delete old versions. The current one, live state and archived events stay."""
    deleted = Versions(models).prune(keep)
    click.echo("\n".join(f"Deleted {version}." for version in deleted) or "Nothing to delete.")


def _facts(versions: Versions, version: str, promoted: bool) -> str:
    try:
        manifest = versions.manifest(version)
    except ModelError as error:
        return str(error)
    sizes = [name for name in ("events", "users", "items") if name in manifest.summary]
    counts = ", ".join(f"{manifest.summary[name]:,} {name}" for name in sizes)
    return f"{counts}  {_standing(manifest, promoted)}: {manifest.reason}"


def _standing(manifest: Manifest, promoted: bool) -> str:
    against = f" against {manifest.judged_against}" if manifest.judged_against else ""
    if manifest.accepted:
        return f"accepted{against}{', not promoted' if manifest.held and not promoted else ''}"
    return f"refused{against}{', promoted anyway' if promoted else ''}"
