"""GENET as the speed benchmarks run it: trained on a synthetic shop once, then served."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from benchmarks.markdown import progress
from benchmarks.processes import GENET, Cost, run
from benchmarks.synthetic import Shop
from benchmarks.wrk import Request, Target
from genet_core.registry.disk import cache_folder
from genet_core.registry.versions import Versions
from genet_service.fields import MAX_ROWS
from tests.service.processes import PATIENT, RedisServer, Service

cache_option = click.option(
    "--cache",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default=cache_folder() / "benchmarks",
    help="Keeps data, models and the peers' environments between runs.",
)
settings_option = click.option(
    "--set", "settings", multiple=True, metavar="KEY=VALUE", help="As for `genet train`."
)
rounds_option = click.option(
    "--rounds", type=click.IntRange(1, 100), default=7, help="How often to measure."
)
command = click.command(context_settings={"show_default": True})


def speed_options(main: Callable[..., None]) -> Callable[..., None]:
    retrain = click.option("--retrain", is_flag=True, help="Do not use a cached model.")
    seconds = click.option(
        "--seconds", type=click.IntRange(1, 600), default=2, help="The length of each run of wrk."
    )
    return seconds(settings_option(retrain(cache_option(main))))


def chosen(name: str, only: Sequence[str]) -> bool:
    return not only or any(text in name for text in only)


def data_folder(shop: Shop, cache: Path) -> Path:
    folder = cache / shop.name / "data"
    if not folder.exists():
        progress(f"Writing {folder}")
        draft = folder.with_suffix(f".{os.getpid()}")
        shop.write(draft)
        draft.rename(folder)
    return folder


def train(data: Path, models: Path, settings: Sequence[str]) -> Cost:
    return run([*GENET, "train", data, "--models", models, *(f"--set={s}" for s in settings)])


def trained(shop: Shop, cache: Path, settings: Sequence[str], retrain: bool) -> Path:
    """The models folder for this shop and these settings."""
    data = data_folder(shop, cache)
    models = data.with_name(",".join(["models", *sorted(settings)]))
    if retrain and models.exists():
        shutil.rmtree(models)
    if Versions(models).current() is None:
        progress(f"Training {models}")
        train(data, models, settings)
    return models


@dataclass(frozen=True)
class Product:
    """A running service. `options` lead another command to its models and its live state."""

    service: Any
    target: Target
    options: Sequence[str]

    def post_rows(self, name: str, rows: Sequence[dict[str, Any]]) -> None:
        for start in range(0, len(rows), MAX_ROWS):
            self.service.post(f"/{name}", **{name: rows[start : start + MAX_ROWS]})

    def restart(self) -> float:
        """The seconds from a new start to the first list."""
        self.service.kill()
        started = time.perf_counter()
        self.service.start().post("/recommend", user_id="u0")
        return time.perf_counter() - started


@contextmanager
def served(models: Path, shop: Shop, redis: bool = True, workers: int = 1) -> Iterator[Product]:
    """Serve a copy of the models, with the shop's live events in a store of its own.

    Like the peers, it writes no access log, and its Redis keeps nothing on disk.
    """
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=models.parent)))
        copy = shutil.copytree(models, scratch / "models", copy_function=os.link)
        pids, store = [], []
        if redis:
            server = stack.enter_context(RedisServer(scratch / "redis"))
            pids, store = [server.process.pid], ["--redis", server.url]
        options = "--workers", str(workers), "--no-access-log", *PATIENT, *store
        service = stack.enter_context(Service(copy, *options))
        target = Target(service.port, [service.process.pid, *pids])
        product = Product(service, target, ["--models", str(copy), *store])
        product.post_rows("events", shop.live_events())
        yield product
        if service.metric("genet_degraded_lists_total"):
            raise click.ClickException("some lists were degraded, so the figures do not count")


def for_each_user(shop: Shop, path: str, **options: Any) -> list[Request]:
    """A request for the top ten unseen items of each user."""
    body = {"repeats": "never", **options}
    return [Request(path, {"user_id": f"u{user}", **body}) for user in range(shop.users)]


def recording(shop: Shop) -> list[Request]:
    """`/sequence/next` calls that first record an item of the user's taste."""
    items = (shop.histories()[:, 0] + 7 * shop.clusters) % shop.items
    return [
        Request(path, {**(body or {}), "item_id": f"i{item}"})
        for (path, body), item in zip(for_each_user(shop, "/sequence/next"), items, strict=True)
    ]
