"""`genet export`: every user's list, as a file."""

from pathlib import Path

import click

from genet_cli.options import models_option, store_options
from genet_core.query import Repeats

FILE = click.Path(dir_okay=False, writable=True, path_type=Path)


def _table_file(
    _context: click.Context, _option: click.Parameter, path: Path | None
) -> Path | None:
    if path and path.suffix not in (".parquet", ".csv"):
        raise click.BadParameter(f"expected a name that ends in .parquet or .csv, got {path}")
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"there is no local folder {path.parent}")
    return path


@click.command("export")
@models_option
@click.option("--out", required=True, type=FILE, callback=_table_file, help=".parquet or .csv.")
@click.option("--k", "-k", type=click.IntRange(1, 1000), default=10, help="Items for each user.")
@click.option(
    "--repeats",
    type=click.Choice(["auto", "never", "allow"]),
    default="auto",
    help="Whether items of a user's history may be listed. `auto` follows the training data.",
)
@click.option(
    "--embeddings",
    type=FILE,
    callback=_table_file,
    help="Also write the trained vectors of items and users to this file.",
)
@store_options
def command(
    models: str,
    out: Path,
    k: int,
    repeats: Repeats,
    embeddings: Path | None,
    redis: str | None,
    redis_prefix: str | None,
) -> None:
    """Write what /recommend would give each user now, from the current version and live state."""
    from genet_cli import export_tables as tables
    from genet_service.archive.archiving import everything_sent
    from genet_service.archive.tables import Live
    from genet_service.local import Recommender

    with Recommender(models, redis=redis, redis_prefix=redis_prefix) as recommender:
        live = everything_sent(recommender.keeper) if recommender.keeper else Live()
        users = tables.everyone(recommender.served.engine, live)
        tables.write(tables.lists(recommender, users, k, repeats), out)
        click.echo(f"Wrote lists for {len(users):,} users to {out}, from {recommender.version}.")
        if embeddings:
            tables.write(tables.embeddings(recommender.served.engine, users), embeddings)
            click.echo(f"Wrote the embeddings to {embeddings}.")
