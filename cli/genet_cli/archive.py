"""`genet archive`: empty the store's event log between trainings."""

from contextlib import closing

import click

from genet_cli.options import live_store, models_option, store_options
from genet_core.errors import GenetError


@click.command("archive")
@models_option
@store_options
@click.option(
    "--take-over", is_flag=True, help="Make the store this folder's, as its own folder is lost."
)
def command(models: str, redis: str | None, redis_prefix: str | None, take_over: bool) -> None:
    """Copy the live state to the models folder, and trim the store's log of events.

    `genet train` does the same, so this is needed only where events pile up between trainings.
    """
    from genet_cli.live_state import move_to_archive
    from genet_core.registry.versions import Versions
    from genet_service.archive import opening

    if take_over:
        with closing(opening.take_over(Versions(models), redis, redis_prefix)) as adopted:
            move_to_archive(adopted, taking_over=True)
        return
    with live_store(models, redis, redis_prefix) as keeper:
        if keeper is None:
            raise GenetError(f"{models} has never been served, so it has no live state to archive")
        move_to_archive(keeper)
