"""A made-up shop of any size: clusters of taste, skewed popularity and side information."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

LIVE_EVENTS = 3
START = 1_700_000_000
HUGE_HYPEREDGE = 1_000_000
HEAVY_USER_EVENTS = 100_000
ONE_PERCENT = {"price": {"lt": 1}}  # Prices are uniform from 0 to 100.

Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Shop:
    """Users are u0, u1, ... and items i0, i1, ..., which take turns among the clusters.

    `extremes` adds a country with a million users, and gives u0 100,000 more events.
    """

    users: int
    items: int
    events_a_user: int = 20
    extremes: bool = False

    @property
    def name(self) -> str:
        return f"{self.users}x{self.items}x{self.events_a_user}" + "-extremes" * self.extremes

    @property
    def clusters(self) -> int:
        return max(2, round(self.items**0.5 / 2))

    def histories(self) -> Ints:
        """Item numbers [users, trained and then live events]. Each user has two tastes."""
        random, size = np.random.default_rng(0), self.items // self.clusters
        tastes = (self.clusters * random.random((2, self.users)) ** 1.5).astype(np.int64)
        steps: list[Ints] = []
        for _ in range(self.events_a_user + LIVE_EVENTS):
            cluster = np.where(random.random(self.users) < 0.7, *tastes)
            rank = (size * random.random(self.users) ** 2.5).astype(np.int64)
            item = rank * self.clusters + cluster
            if steps:
                following = (steps[-1] + self.clusters) % (size * self.clusters)
                item = np.where(random.random(self.users) < 0.3, following, item)
            steps.append(item)
        return np.stack(steps, axis=1)

    def live_events(self) -> list[dict[str, Any]]:
        return [
            {"user_id": f"u{user}", "item_id": f"i{item}"}
            for user, items in enumerate(self.histories()[:, -LIVE_EVENTS:].tolist())
            for item in items
        ]

    def write(self, folder: Path) -> None:
        random = np.random.default_rng(1)
        folder.mkdir(parents=True)
        self._events(random).write_parquet(folder / "interactions.parquet")
        self._items(random).write_parquet(folder / "items.parquet")
        self._users().write_parquet(folder / "users.parquet")
        friends = random.integers(self.users, size=(2, 2 * self.users))
        social = {"user_id": _ids("u", friends[0]), "friend_id": _ids("u", friends[1])}
        pl.DataFrame(social).write_parquet(folder / "social.parquet")

    def _events(self, random: np.random.Generator) -> pl.DataFrame:
        trained = self.histories()[:, :-LIVE_EVENTS]
        users, items = np.repeat(np.arange(self.users), self.events_a_user), trained.ravel()
        times = random.integers(60, 400_000, trained.shape).cumsum(axis=1).ravel()
        if self.extremes:
            users = np.concatenate([users, np.zeros(HEAVY_USER_EVENTS, np.int64)])
            items = np.concatenate([items, random.choice(items, HEAVY_USER_EVENTS)])
            times = np.concatenate([times, random.choice(times, HEAVY_USER_EVENTS)])
        columns = {"user_id": _ids("u", users), "item_id": _ids("i", items)}
        return pl.DataFrame({**columns, "timestamp": START + times}).sort("timestamp")

    def _items(self, random: np.random.Generator) -> pl.DataFrame:
        cluster = np.arange(self.items) % self.clusters
        centres = random.uniform((40, -75), (42, -73), (self.clusters, 2))
        places = centres[cluster] + random.normal(0, 0.02, (self.items, 2))
        return pl.DataFrame(
            {
                "item_id": _ids("i", np.arange(self.items)),
                "brand": _ids("brand", 3 * cluster + random.integers(8, size=self.items)),
                "category": _ids("category", cluster // 2),
                "price": random.uniform(0, 100, self.items).round(2),
                "lat": places[:, 0],
                "lon": places[:, 1],
            }
        )

    def _users(self) -> pl.DataFrame:
        """Under `extremes`, all but the last tenth of the real users live in country0."""
        numbers = np.arange(self.users + HUGE_HYPEREDGE * self.extremes)
        countries = numbers % 20
        if self.extremes:
            countries[: self.users * 9 // 10] = countries[self.users :] = 0
        return pl.DataFrame({"user_id": _ids("u", numbers), "country": _ids("country", countries)})


def _ids(prefix: str, numbers: Ints) -> pl.Series:
    return prefix + pl.Series(numbers).cast(pl.String)
