"""A small made-up shop whose users have plain tastes."""

from pathlib import Path

import numpy as np
import polars as pl

from genet_training.data.dataset import EVENTS, Dataset

GROUPS = ("tea", "tools", "toys", "books", "shoes", "plants")
STYLES = ("classic", "modern", "rustic", "compact", "deluxe")
START = 1_700_000_000


def group_of(id_):
    """The taste group of a user or an item: its number modulo six."""
    return int(id_[1:]) % len(GROUPS)


def shop(users=300, items=240, seed=0):
    """Users mostly walk through the items of their group in order, and never repeat one."""
    random, groups = np.random.default_rng(seed), len(GROUPS)
    rows = []
    for user in range(users):
        time, item, seen = START + int(random.integers(5_000_000)), None, set()
        for _ in range(random.integers(8, 20)):
            chance = random.random()
            if chance < 0.05:
                item = int(random.integers(items))
            elif item is not None and item % groups == user % groups and chance < 0.6:
                item = (item + groups) % items
            else:
                item = int(items // groups * random.random() ** 1.5) * groups + user % groups
            time += int(random.integers(60, 200_000))
            if item not in seen:
                seen.add(item)
                rows.append((f"u{user}", f"i{item}", float(time), None, None, None, False))
    friends = [(user, (user + groups * step) % users) for user in range(users) for step in (1, 4)]
    return Dataset(
        events=pl.DataFrame(rows, EVENTS, orient="row").sort("timestamp", maintain_order=True),
        items=pl.DataFrame([item_row(number, random) for number in range(items)]),
        users=pl.DataFrame(
            [{"user_id": f"u{n}", "country": [f"country{n % 3}"]} for n in range(users)]
        ),
        social=pl.DataFrame([{"user_id": f"u{a}", "friend_id": f"u{b}"} for a, b in friends]),
    )


def item_row(number, random):
    group = number % len(GROUPS)
    return {
        "item_id": f"i{number}",
        "title": f"{STYLES[number % 5]} {GROUPS[group]} set {number}",
        "brand": [f"brand{number % 12}"],
        "category": [GROUPS[group], STYLES[number % 5]],
        "price": round(float(random.uniform(1, 100)), 2),
        "seller": [f"seller{number % 7}"],
        "lat": 40 + group + float(random.uniform(-0.05, 0.05)),
        "lon": -74 + float(random.uniform(-0.05, 0.05)),
    }


def write(dataset, folder):
    """Save a data set as CSV files."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    events = dataset.events.drop("anonymous").with_columns(pl.col("timestamp").cast(pl.Int64))
    tables = {name: getattr(dataset, name) for name in ("items", "users", "social", "reviews")}
    for name, table in {"interactions": events, **tables}.items():
        if len(table):
            filled = table.select(column for column in table if not column.is_null().all())
            flat = filled.with_columns(pl.col(pl.List(pl.String)).list.join("|"))
            flat.write_csv(folder / f"{name}.csv")
    return folder
