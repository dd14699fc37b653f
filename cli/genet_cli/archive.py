"""`genet archive`: empty the store's event log between trainings."""

import click

from genet_cli.options import live_store, models_option, store_options
from genet_core.errors import GenetError


@click.command("archive")
@models_option
@store_options
def command(models: str, redis: str | None, redis_prefix: str | None) -> None:
    """Move live events to Parquet in the models folder, and drop erased users from those files.

    `genet train` does the same, so this is needed only where events pile up between trainings.
    """
    from genet_cli.live_state import move_to_archive
    from genet_core.registry.versions import Versions

    with live_store(models, redis, redis_prefix) as store:
        if store is None:
            raise GenetError(f"{models} has never been served, so it has no live state to archive")
        move_to_archive(Versions(models), store)
