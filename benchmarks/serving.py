"""GENET beside Cornac's server and LibRecommender's libserving: one worker each, on loopback."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import httpx
import numpy as np

from benchmarks import environments, markdown, product, wrk
from benchmarks.processes import run, server
from benchmarks.product import for_each_user
from benchmarks.synthetic import Shop
from benchmarks.wrk import Figures, Request, Target
from tests.service.processes import RedisServer, free_port, until

ROUTES = ("recommend", "next", "record")
COLUMNS = ("CPU ms", "of the best peer's", "A second", "Median ms", "of the best peer's")

Measured = dict[str, tuple[Figures, Figures]]


@product.command
@click.option("--items", "sizes", type=int, multiple=True, default=(12_000, 100_000))
@click.option("--users", default=10_000)
@click.option(
    "--route",
    "routes",
    type=click.Choice(ROUTES),
    multiple=True,
    default=ROUTES,
    help="`record` is /sequence/next with an item_id.",
)
@click.option("--peers/--no-peers", default=True)
@product.speed_options
def main(
    sizes: Sequence[int],
    users: int,
    routes: Sequence[str],
    peers: bool,
    seconds: int,
    settings: Sequence[str],
    retrain: bool,
    cache: Path,
) -> None:
    """Print CPU time a request (Redis included) at 32 connections, and median latency at one."""
    for shop in (Shop(users, items) for items in sizes):
        models = product.trained(shop, cache, settings, retrain)
        rivals = _peers(shop, environments.for_servers(cache), seconds) if peers else {}
        own = _genet(shop, models, routes, seconds)
        markdown.header(f"{shop.items:,} items, {users:,} users", "Server", *COLUMNS)
        _print(own, rivals)


def _print(own: Measured, rivals: Measured) -> None:
    best_cpu = min((busy.cpu_ms for busy, _ in rivals.values()), default=None)
    best_median = min((alone.median_ms for _, alone in rivals.values()), default=None)
    for name, (busy, alone) in (own | rivals).items():
        cpu = busy.cpu_ms, busy.cpu_ms / best_cpu if best_cpu else "-"
        median = alone.median_ms, alone.median_ms / best_median if best_median else "-"
        markdown.row(name, *cpu, busy.rate, *median)


def _genet(shop: Shop, models: Path, routes: Sequence[str], seconds: int) -> Measured:
    """Recording comes last, since it lengthens the histories."""
    cases = {
        "recommend": ("GENET /recommend", for_each_user(shop, "/recommend")),
        "next": ("GENET /sequence/next", for_each_user(shop, "/sequence/next")),
        "record": ("GENET /sequence/next with item_id", product.recording(shop)),
    }
    markdown.progress("Measuring GENET")
    with product.served(models, shop) as served:
        return {
            name: wrk.busy_and_alone(served.target, requests, seconds)
            for route, (name, requests) in cases.items()
            if route in routes
        }


def _peers(shop: Shop, python: Path, seconds: int) -> Measured:
    markdown.progress("Measuring the peers")
    users = range(shop.users)
    with TemporaryDirectory() as scratch, RedisServer(folder := Path(scratch)) as redis:
        np.save(folder / "histories.npy", shop.histories())
        script = environments.SCRIPTS / "prepare_servers.py"
        run([python, script, folder, str(shop.items), str(redis.port)])
        with _cornac(python, folder) as target:
            requests = [Request(f"/recommend?uid={user}&k=10&remove_seen=true") for user in users]
            cornac = wrk.busy_and_alone(_listening(target), requests, seconds)
        with _libserving(python, redis.port) as (port, pids):
            target = _listening(Target(port, [*pids, redis.process.pid]))
            requests = [Request("/embed/recommend", {"user": user, "n_rec": 10}) for user in users]
            libserving = wrk.busy_and_alone(target, requests, seconds)
    return {"Cornac": cornac, "libserving": libserving}


@contextmanager
def _cornac(python: Path, folder: Path) -> Iterator[Target]:
    port = free_port()
    gunicorn = "-m", "gunicorn", f"--bind=127.0.0.1:{port}", "--log-level=warning"
    variables = {"MODEL_PATH": str(folder / "BPR"), "MODEL_CLASS": "cornac.models.BPR"}
    with server([python, *gunicorn, "cornac.serving.app:app"], variables) as pid:
        yield Target(port, [pid])


@contextmanager
def _libserving(python: Path, redis_port: int) -> Iterator[Target]:
    port = free_port()
    sanic = "-m", "sanic", "libserving.sanic_serving.embed_deploy:app", "--single-process"
    options = "--host=127.0.0.1", f"--port={port}", "--no-access-logs"
    variables = {"REDIS_HOST": f"127.0.0.1:{redis_port}", "PYTHONWARNINGS": "ignore"}
    with server([python, *sanic, *options], variables) as pid:
        yield Target(port, [pid])


def _listening(target: Target) -> Target:
    until(lambda: httpx.get(f"http://127.0.0.1:{target.port}", trust_env=False), 120)
    return target


if __name__ == "__main__":
    main()
