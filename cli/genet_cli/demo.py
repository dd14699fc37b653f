"""`genet demo`: `genet train` on sample data, once, and then `genet serve`."""

import os
import subprocess
import sys
from typing import Any

import click

from genet_cli import serve, train
from genet_core.registry.disk import cache_folder

DEMO = cache_folder() / "demo"
SERVE_OPTIONS = [option for option in serve.command.params if option.name != "models"]
TRAIN_OPTIONS = ("models", "redis", "redis_prefix")


@click.command("demo", params=SERVE_OPTIONS)
@click.option("--models", metavar="DIR", default=str(DEMO / "models"), help="Where to keep it.")
@click.option("--train-only", is_flag=True, help="Train, even if it was done before, and stop.")
@click.pass_context
def command(context: click.Context, /, train_only: bool, **options: Any) -> None:
    """Train on real grocery purchases once, then serve them with the console."""
    from genet_core.registry.versions import Versions

    shared = {name: options[name] for name in TRAIN_OPTIONS if options[name]}
    if train_only:
        context.invoke(train.command, data=_write_data(), settings={}, **shared)
        return
    if Versions(options["models"]).current() is None:
        _train_in_a_child(shared)
    context.invoke(serve.command, **options)


def _write_data() -> str:
    from genet_training.data.demo import CREDIT, write_demo

    data = DEMO / "data"
    write_demo(data)
    click.echo(f"{CREDIT}\nIts tables are in {data}.")
    return str(data)


def _train_in_a_child(options: dict[str, str]) -> None:
    """A process that has imported torch must not go on to import faiss."""
    variables = {f"GENET_{name.upper()}": value for name, value in options.items()}
    child = [sys.executable, "-P", "-m", "genet_cli", "demo", "--train-only"]
    if status := subprocess.run(child, env=os.environ | variables, check=False).returncode:
        sys.exit(status)
