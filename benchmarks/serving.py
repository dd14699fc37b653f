"""GENET beside Cornac's server and LibRecommender's libserving: one worker each, on loopback."""

from collections.abc import Iterable, Iterator, Sequence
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

COLUMNS = ("CPU ms", "of the best peer's", "A second", "Median ms", "of the best peer's")

Cases = dict[str, tuple[Target, Sequence[Request]]]
Round = dict[str, tuple[Figures, Figures]]


@product.command
@click.option("--items", "sizes", type=int, multiple=True, default=(12_000, 100_000))
@click.option("--users", default=10_000)
@product.rounds_option
@product.speed_options
def main(
    sizes: Sequence[int],
    users: int,
    rounds: int,
    seconds: int,
    settings: Sequence[str],
    retrain: bool,
    cache: Path,
) -> None:
    """Print CPU time a request (Redis included) at 32 connections, and median latency at one.

    A shared machine's speed drifts, so the servers take turns, and each figure and ratio is the
    median of the rounds.
    """
    for shop in (Shop(users, items) for items in sizes):
        models = product.trained(shop, cache, settings, retrain)
        with _peers(shop, environments.for_servers(cache)) as peers, _genet(shop, models) as own:
            markdown.progress("Measuring")
            cases = own | peers
            for case in cases.values():
                wrk.warm_up(*case)
            measured = [
                {name: wrk.busy_and_alone(*case, seconds) for name, case in cases.items()}
                for _ in range(rounds)
            ]
        markdown.header(f"{shop.items:,} items, {users:,} users", "Server", *COLUMNS)
        for name in cases:
            markdown.row(name, *np.median([_row(one, name, peers) for one in measured], axis=0))


def _row(measured: Round, name: str, peers: Iterable[str]) -> tuple[float, ...]:
    busy, alone = measured[name]
    cpu = min(measured[peer][0].cpu_ms for peer in peers)
    median = min(measured[peer][1].median_ms for peer in peers)
    return busy.cpu_ms, busy.cpu_ms / cpu, busy.rate, alone.median_ms, alone.median_ms / median


@contextmanager
def _genet(shop: Shop, models: Path) -> Iterator[Cases]:
    """Recording has a service of its own, since it lengthens the histories."""
    with product.served(models, shop) as reads, product.served(models, shop) as writes:
        yield {
            "GENET /recommend": (reads.target, for_each_user(shop, "/recommend")),
            "GENET /sequence/next": (reads.target, for_each_user(shop, "/sequence/next")),
            "GENET /sequence/next with item_id": (writes.target, product.recording(shop)),
        }


@contextmanager
def _peers(shop: Shop, python: Path) -> Iterator[Cases]:
    users = range(shop.users)
    gets = [Request(f"/recommend?uid={user}&k=10&remove_seen=true") for user in users]
    posts = [Request("/embed/recommend", {"user": user, "n_rec": 10}) for user in users]
    with TemporaryDirectory() as scratch, RedisServer(folder := Path(scratch)) as redis:
        np.save(folder / "histories.npy", shop.histories())
        script = environments.SCRIPTS / "prepare_servers.py"
        run([python, script, folder, str(shop.items), str(redis.port)])
        with _cornac(python, folder) as cornac, _libserving(python, redis.port) as (port, pids):
            yield {
                "Cornac": (_listening(cornac), gets),
                "libserving": (_listening(Target(port, [*pids, redis.process.pid])), posts),
            }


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
