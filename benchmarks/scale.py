"""A catalogue of a million items: tail latency, the index's accuracy, restarts and memory."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import click
import numpy as np

from benchmarks import markdown, product, wrk
from benchmarks.product import Product, for_each_user
from benchmarks.synthetic import ONE_PERCENT, Shop
from benchmarks.wrk import Request
from genet_core.engine import Engine
from genet_core.query import Query, Route
from genet_core.registry.versions import Versions
from genet_core.serialisation.folder import load_model
from genet_service.runtime.index import open_searches

ROUTES: dict[str, Route] = {"/recommend": "recommend", "/sequence/next": "next"}
FILTERS: dict[str, Any] = {"": None, ", filter passing 1%": ONE_PERCENT}
COMPARED_USERS = 200


@product.command
@click.option("--items", default=1_000_000)
@click.option("--users", default=100_000)
@product.rounds_option
@product.speed_options
def main(
    items: int,
    users: int,
    rounds: int,
    seconds: int,
    settings: Sequence[str],
    retrain: bool,
    cache: Path,
) -> None:
    """Measure one worker, and what a second one adds, on a very large synthetic shop."""
    shop = Shop(users, items)
    models = product.trained(shop, cache, settings, retrain)
    _overlap(models, shop)
    with product.served(models, shop) as served:
        _latency(served, shop, seconds, rounds)
        one = _memory(served)
        restart = served.restart()
    with product.served(models, shop, workers=2) as served:
        for path in ROUTES:
            for rule in FILTERS.values():
                wrk.load(served.target, for_each_user(shop, path, filter=rule), seconds)
        two = _memory(served)
    markdown.header("Memory after load, MiB", "Workers", "PSS of all", "USS of the largest")
    markdown.row("one", *one)
    markdown.row("two", *two)
    click.echo(f"\nThe second worker adds {two[0] / one[0] - 1:.0%}.")
    click.echo(f"A restart answers its first list after {restart:.1f} s.")


def _overlap(models: Path, shop: Shop) -> None:
    folder = Versions(models).open().folder
    model = load_model(folder)
    engines = Engine(model, open_searches(folder, model)), Engine(model, None)
    users = [f"u{n}" for n in range(0, shop.users, max(1, shop.users // COMPARED_USERS))]
    markdown.header("The final top 10, by the index and by exact search", "Request", "Overlap")
    for path, route in ROUTES.items():
        for label, rule in FILTERS.items():
            queries = [Query(route, user, filter=rule, repeats="never") for user in users]
            pairs = ([engine.ask(query).item_ids for engine in engines] for query in queries)
            markdown.row(path + label, fmean(len({*a} & {*b}) / len(b) for a, b in pairs))


def _latency(served: Product, shop: Shop, seconds: int, rounds: int) -> None:
    """Each figure is the median of the rounds, but for the worst p99."""
    columns = "Full load, a second", "Half load, a second", "Median ms", "p99 ms", "Worst p99 ms"
    markdown.header(f"{shop.items:,} items, one worker", "Request", *columns)
    for path in ROUTES:
        for label, rule in FILTERS.items():
            requests = for_each_user(shop, path, filter=rule)
            wrk.warm_up(served.target, requests)
            figures = np.array([_at_half_load(served, requests, seconds) for _ in range(rounds)])
            markdown.row(path + label, *np.median(figures, axis=0), figures[:, -1].max())


def _at_half_load(served: Product, requests: Sequence[Request], seconds: int) -> tuple[float, ...]:
    full = wrk.load(served.target, requests, seconds)
    half = wrk.load(served.target, requests, seconds, connections=128, rate=full.rate / 2)
    return full.rate, half.rate, half.median_ms, half.p99_ms


def _memory(served: Product) -> tuple[int, int]:
    """PSS shares a page among the processes that map it; USS counts only unshared pages."""
    workers = [worker.memory_full_info() for worker in served.service.workers()]
    return sum(one.pss for one in workers) >> 20, max(one.uss for one in workers) >> 20


if __name__ == "__main__":
    main()
