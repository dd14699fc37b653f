"""The cost of every route and option, of the commands, and of use without a server."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks import markdown, product, wrk
from benchmarks.processes import GENET, Command, run
from benchmarks.product import Product, for_each_user
from benchmarks.synthetic import ONE_PERCENT, Shop
from benchmarks.wrk import Request
from genet_core.query import Query
from genet_service.fields import MAX_IDS, MAX_K, MAX_ROWS
from genet_service.local import Recommender

PARTS = ("redis", "sqlite", "neighbours", "commands", "in-process")
SAMPLES = 500
ADDED_ITEMS = 50_000
ORDINARY_RATE = 200

Cases = Iterator[tuple[str, list[Request]]]


@product.command
@click.option("--part", "parts", type=click.Choice(PARTS), multiple=True, default=PARTS)
@click.option("--only", multiple=True, help="Only the requests whose name holds one such text.")
@click.option("--items", default=12_000)
@click.option("--users", default=10_000)
@product.speed_options
def main(
    parts: Sequence[str],
    only: Sequence[str],
    items: int,
    users: int,
    seconds: int,
    settings: Sequence[str],
    retrain: bool,
    cache: Path,
) -> None:
    """Time each route, option and command on a synthetic shop."""
    shop = Shop(users, items)
    models = product.trained(shop, cache, settings, retrain)
    for part in parts:
        if part == "in-process":
            _in_process(models, shop, seconds)
            continue
        with product.served(models, shop, redis=part != "sqlite") as served:
            if part == "commands":
                _commands(served, product.data_folder(shop, cache), settings)
            elif part == "neighbours":
                _neighbours(served, shop, seconds)
            else:
                reads = _lists(shop) if part == "sqlite" else _reads(served, shop)
                cases = (case for case in (*reads, *_writes(shop)) if product.chosen(case[0], only))
                _requests(f"{items:,} items, {part}", served, cases, seconds)


def _requests(title: str, served: Product, cases: Cases, seconds: int) -> None:
    markdown.header(title, "Request", "CPU ms", "A second", "p99 ms", "Median ms, 1 connection")
    for name, requests in cases:
        wrk.warm_up(served.target, requests)
        busy, alone = wrk.busy_and_alone(served.target, requests, seconds)
        markdown.row(name, busy.cpu_ms, busy.rate, busy.p99_ms, alone.median_ms)


def _lists(shop: Shop) -> Cases:
    for path in ("/recommend", "/sequence/next"):
        yield path, for_each_user(shop, path)


def _reads(served: Product, shop: Shop) -> Cases:
    yield from _lists(shop)
    place = served.service.http.get("/items/i0").json()["attributes"]
    options: dict[str, dict[str, object]] = {
        "filter passing 50%": {"filter": {"price": {"lt": 50}}},
        "filter passing 1%": {"filter": ONE_PERCENT},
        "filter on one brand": {"filter": {"brand": "brand3"}},
        "near, 5 km": {"near": {"lat": place["lat"], "lon": place["lon"], "km": 5}},
        "100 candidates": {"candidates": _some("i", shop.items, 100)},
        "100 excluded": {"exclude": _some("i", shop.items, 100)},
        "explain": {"explain": True},
        "with_attributes": {"with_attributes": True},
        "diversity": {"diversity": 0.5},
        "k = 100": {"k": 100},
        "k = 1,000": {"k": MAX_K},
        "first page": {"paginate": True},
    }
    for name, fields in options.items():
        yield name, for_each_user(shop, "/recommend", **fields)
    first_pages = for_each_user(shop, "/recommend", paginate=True)[:SAMPLES]
    yield "second page", [_next_page(served, request) for request in first_pages]
    yield from _without_a_history(shop)


def _next_page(served: Product, request: Request) -> Request:
    body = request.body or {}
    cursor = served.service.post(request.path, **body)["next_cursor"]
    return Request(request.path, {**body, "cursor": cursor})


def _without_a_history(shop: Shop) -> Cases:
    bodies: dict[tuple[str, str], Callable[[int], dict[str, object]]] = {
        ("unknown user", "/recommend"): lambda n: {"user_id": f"stranger{n}"},
        ("attributes and 3 friends", "/recommend"): lambda n: {
            "attributes": {"country": f"country{n % 20}"},
            "friends": _some("u", shop.users, 3),
        },
        ("10 stateless items", "/sequence/next"): lambda _: {"items": _some("i", shop.items, 10)},
        ("/similar", "/similar"): lambda _: {"item_id": _some("i", shop.items, 1)[0]},
    }
    for (name, path), body in bodies.items():
        yield name, [Request(path, body(n)) for n in range(SAMPLES)]


def _writes(shop: Shop) -> Cases:
    yield "/sequence/next with item_id", product.recording(shop)
    events = shop.live_events()
    for size in (1, 100, MAX_ROWS):
        batches = [{"events": random.choices(events, k=size)} for _ in range(SAMPLES)]
        yield f"/events, {size:,} at a time", [Request("/events", batch) for batch in batches]
    edits = [{"item_id": f"i{n % shop.items}", "attributes": {"price": n}} for n in range(SAMPLES)]
    yield "/items, one edit", [Request("/items", {"items": [edit]}) for edit in edits]


def _neighbours(served: Product, shop: Shop, seconds: int) -> None:
    """Ordinary requests at a steady rate, while one more client does something heavy."""
    markdown.header(f"{ORDINARY_RATE} requests a second", "Beside", "Median ms", "p99 ms")
    ordinary = partial(
        wrk.load, served.target, for_each_user(shop, "/recommend"), seconds, rate=ORDINARY_RATE
    )
    for name, requests in _heavy(served, shop):
        with ThreadPoolExecutor() as pool:
            heavy = pool.submit(wrk.load, served.target, requests, seconds, 1) if requests else None
            figures = ordinary()
        name += f" ({heavy.result().median_ms:,.0f} ms each)" if heavy else ""
        markdown.row(name, figures.median_ms, figures.p99_ms)
    click.echo(f"\nA restart with those items answers after {served.restart():.1f} s.")


def _heavy(served: Product, shop: Shop) -> Cases:
    yield "nothing", []
    many = _some("i", shop.items, MAX_IDS)
    served.post_rows("events", [{"user_id": "heavy", "item_id": item} for item in many])
    yield "a user with 10,000 events", [Request("/sequence/next", {"user_id": "heavy"})]
    largest = {"items": many, "candidates": many, "k": MAX_K, "explain": True, "diversity": 0.5}
    yield "the largest request", [Request("/sequence/next", {**largest, "repeats": "allow"})]
    added = [
        {"item_id": f"new{n}", "attributes": {"brand": f"brand{n % 100}", "price": n % 100}}
        for n in range(ADDED_ITEMS)
    ]
    served.post_rows("items", added)
    served.service.post("/recommend")
    yield f"{ADDED_ITEMS:,} items added since training", []


def _commands(served: Product, data: Path, settings: Sequence[str]) -> None:
    markdown.header("Commands", "genet", "Seconds", "Peak MiB")
    with TemporaryDirectory() as out:
        commands: dict[str, Command] = {
            "--help": ["--help"],
            "check": ["check", data],
            "models list": ["models", "list", *served.options[:2]],
            "export": ["export", *served.options, "--out", f"{out}/lists.parquet"],
            "evaluate": ["evaluate", data, "--out", out, *(f"--set={s}" for s in settings)],
        }
        for name, arguments in commands.items():
            cost = run([*GENET, *arguments])
            markdown.row(name, cost.seconds, cost.peak >> 20)


def _in_process(models: Path, shop: Shop, seconds: int) -> None:
    markdown.header("In process, without live state", "Call", "Milliseconds")
    started = time.perf_counter()
    with Recommender(models) as recommender:
        recommender.recommend("u0")
        markdown.row("load, and the first list", (time.perf_counter() - started) * 1000)
        users = partial(_some, "u", shop.users)
        calls: dict[str, Callable[[], object]] = {
            "recommend": lambda: recommender.recommend(*users(1)),
            "next": lambda: recommender.next(*users(1)),
            "similar": lambda: recommender.similar(*_some("i", shop.items, 1)),
            "answer, 256 lists": lambda: recommender.answer([Query(user_id=u) for u in users(256)]),
        }
        for name, call in calls.items():
            markdown.row(name, _mean_ms(call, seconds))


def _mean_ms(call: Callable[[], object], seconds: int) -> float:
    call()
    started, count = time.perf_counter(), 0
    while (spent := time.perf_counter() - started) < seconds:
        call()
        count += 1
    return spent / count * 1000


def _some(prefix: str, among: int, count: int) -> list[str]:
    return [f"{prefix}{number}" for number in random.choices(range(among), k=count)]


if __name__ == "__main__":
    random.seed(0)
    main()
