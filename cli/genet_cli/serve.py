"""`genet serve`."""

import os
from pathlib import Path
from typing import Any

import click

KEY_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

# A worker has one core. NumPy reads these when it is first imported, and would spin on the others.
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@click.command("serve")
@click.option("--models", required=True, metavar="DIR", help="The models folder, or its URL.")
@click.option("--host", default="127.0.0.1", help="Any but a loopback address needs an API key.")
@click.option("--port", type=click.IntRange(1, 65535), default=8000)
@click.option("--workers", type=click.IntRange(min=1), default=1, help="Processes; one a core.")
@click.option(
    "--redis",
    metavar="URL",
    help="Redis, or any node of a Redis Cluster. Without it, state is kept in SQLite under DIR.",
)
@click.option("--redis-prefix", default="genet", help="Starts every Redis key.")
@click.option("--api-key", help="Opens every call. Best set as GENET_API_KEY.")
@click.option("--api-key-file", type=KEY_FILE, help="A file that holds the API key.")
@click.option("--read-key", help="Opens /metrics and the calls that write nothing.")
@click.option(
    "--session-ttl",
    type=click.IntRange(1, 10**9),
    default=86_400,
    help="Seconds that an anonymous session is kept after its last event.",
)
@click.option(
    "--store-timeout",
    type=click.FloatRange(0.01, 60),
    default=0.12,
    help="Seconds that a list waits for the live state before it is made without.",
)
@click.option(
    "--max-pending",
    type=click.IntRange(min=1),
    default=1024,
    help="Requests that one worker holds at a time; further ones get 503.",
)
@click.option("--access-log/--no-access-log", default=True, help="Log a line for each request.")
def command(api_key_file: Path | None, **options: Any) -> None:
    """Serve the current version over HTTP, and follow it when it changes."""
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
    from genet_service.http.server import serve
    from genet_service.settings import Settings

    if api_key_file:
        options["api_key"] = api_key_file.read_text().strip()
        if not options["api_key"]:
            raise click.BadParameter(f"{api_key_file} is empty", param_hint="--api-key-file")
    serve(Settings(**options))
