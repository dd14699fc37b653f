"""Tiny datasets, spelt as one letter an item."""

import polars as pl

from genet_training.data.dataset import EVENTS, Dataset


def in_order(spelt, disliked=()):
    """Events such as "ann:a bob:b", a second apart. `disliked` are places among them."""
    rows = [
        (*one.split(":"), float(time), "dislike" if time in disliked else None, None, None, False)
        for time, one in enumerate(spelt.split())
    ]
    return Dataset(pl.DataFrame(rows, EVENTS, orient="row"))


def dataset(histories, anonymous=(), **tables):
    """Everyone's first events happen at time 0, their second at time 1, and so on."""
    rows = [
        (user, item, float(time), None, None, None, user in anonymous)
        for user, items in histories.items()
        for time, item in enumerate(items)
    ]
    events = pl.DataFrame(rows, EVENTS, orient="row").sort("timestamp", maintain_order=True)
    return Dataset(events, **tables)
