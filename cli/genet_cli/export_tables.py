"""The tables that `genet export` writes, made in parts so that memory stays small."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from numpy.typing import NDArray
from tqdm import tqdm

from genet_core.engine import Engine
from genet_core.model.item_table import SPACES
from genet_core.query import Repeats
from genet_core.registry.disk import appearing
from genet_service.archive.tables import Live
from genet_service.local import LISTS, Recommender

USERS_A_PART = 1024
FORMULA_START = r"^([\s=+\-@'])"


def everyone(engine: Engine, live: Live) -> list[str]:
    """The trained users that are not erased, and those that the service has heard of since."""
    trained = engine.model.user_ids.ids(np.arange(len(engine.model.user_ids)))
    erased = {id_ for id_ in live.posted.removals.erased if not engine.users.knows(id_)}
    heard_of = [*live.events["user_id"].drop_nulls().unique(), *live.posted.users]
    return sorted({*trained}.difference(erased).union(heard_of))


def lists(
    recommender: Recommender, users: Sequence[str], k: int, repeats: Repeats
) -> Iterator[pl.DataFrame]:
    yield LISTS.to_frame()
    for start in tqdm(range(0, len(users), USERS_A_PART), "export", leave=False, disable=None):
        yield recommender.recommend_many(users[start : start + USERS_A_PART], k=k, repeats=repeats)


def embeddings(engine: Engine, users: Sequence[str]) -> Iterator[pl.DataFrame]:
    """Each trained item that is not hidden in both spaces, and each of `users` that is trained."""
    model = engine.model
    items = model.item_ids.ids(np.arange(len(model.item_ids)))
    shown = [item for item in items if not (engine.catalogue.describe(item) or {}).get("hidden")]
    for space in SPACES:
        yield _vectors("item", space, shown, model.vectors(space)[model.item_ids.rows(shown)])
    trained = [user for user in users if engine.users.knows(user)]
    yield _vectors("user", "taste", trained, model.users.taste[model.user_ids.rows(trained)])


def write(parts: Iterable[pl.DataFrame], path: Path) -> None:
    """The file appears only once it is whole. In CSV, no text can start a spreadsheet formula."""
    with TemporaryDirectory(prefix="genet-") as scratch, appearing(path) as draft:
        files = []
        for number, part in enumerate(parts):
            files.append(Path(scratch, f"{number}.parquet"))
            part.write_parquet(files[-1])
        table = pl.scan_parquet(files)
        if path.suffix == ".csv":
            table.with_columns(pl.col(pl.String).str.replace(FORMULA_START, "'$1")).sink_csv(draft)
        else:
            table.sink_parquet(draft)


def _vectors(kind: str, space: str, ids: list[str], vectors: NDArray[np.float32]) -> pl.DataFrame:
    table = pl.from_numpy(vectors, [f"d{i}" for i in range(vectors.shape[1])], orient="row")
    table = table.with_columns(id=pl.Series(ids, dtype=pl.String))
    return table.select(
        pl.lit(kind).alias("kind"), pl.lit(space).alias("space"), "id", pl.exclude("id")
    )
