"""Whether the items and users that stay have kept their attributes, friends and reviews."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

import numpy as np
import orjson
import polars as pl

from genet_core.compiled.arrays import Ints
from genet_core.compiled.vocabulary import Strings
from genet_core.inputs.attributes import COORDINATE_LIMITS, Attributes, Value
from genet_training.optim import sampling
from genet_training.validation.succession import FEWEST, LEAST_KEPT, Succession, falls_short, part

MOST_ROWS = 10_000  # The attributes of at most so many items, and users, are compared.
LEAST_STAYING = 0.2  # When new rows replace old ones, this share of the old ones must stay.
COMMON = 0.3  # An attribute that fewer rows had, such as a promotion's label, may come and go.
LEAST_CORRELATION = 0.5  # between the ranks of a coordinate, before and now
SENTIMENTS = "review sentiments"  # the line of a model's summary that counts their hyperedges

_Pairs = Sequence[tuple[Value, Value]]  # an attribute's values in each row, before and now


def losses(data: Succession, random: np.random.Generator) -> Iterator[str]:
    current, corpus = data.current, data.corpus
    yield from _table("items", current.item_attributes, corpus.item_attributes, data.items, random)
    yield from _table("users", current.user_attributes, corpus.user_attributes, data.users, random)
    yield from _friends(data)
    yield from _reviews(data)


def _friends(data: Succession) -> Iterator[str]:
    before, now, size = data.current.users.friends, data.corpus.friends, len(data.corpus.user_ids)
    users, others = data.users[before.owners()].astype(np.int64), data.users[before.values]
    expected = (users * size + others)[(users >= 0) & (users < others)]
    kept = int(np.isin(expected, now.owners().astype(np.int64) * size + now.values).sum())
    if falls_short(kept, len(expected)):
        yield f"{part(len(expected) - kept, len(expected))} friendships are gone"


def _reviews(data: Succession) -> Iterator[str]:
    """A version does not count its reviews, but each of their hyperedges took at least one."""
    before, now = data.current.metadata.summary.get(SENTIMENTS, 0), len(data.corpus.reviews)
    if falls_short(now, before):
        yield f"reviews fell from at least {before:,} to {now:,}"


def _table(
    side: str, before: Strings, now: Sequence[Attributes], rows: Ints, random: np.random.Generator
) -> Iterator[str]:
    """`rows` gives, for each row of `before`, its row in `now` or -1."""
    chosen = np.flatnonzero(rows >= 0)
    chosen = chosen[sampling.some(len(chosen), MOST_ROWS, random)]
    table = zip(map(orjson.loads, before.ids(chosen)), rows[chosen], strict=True)
    described: list[tuple[Attributes, Attributes]] = [(old, now[row]) for old, row in table if old]
    both = [(old, new) for old, new in described if new]
    # A seasonal catalogue replaces rows with as many new ones, and a cut file does not.
    refilled = sum(map(bool, now)) * len(chosen) >= LEAST_KEPT * len(described) * (rows >= 0).sum()
    if falls_short(len(both), len(described), LEAST_STAYING if refilled else LEAST_KEPT):
        yield f"{part(len(described) - len(both), len(described))} {side} lost all attributes"
        return
    for name, held in sorted(Counter(name for old, _ in both for name in old).items()):
        if held < COMMON * len(both):
            continue
        if falls_short(still := sum(name in new for _, new in both), held):
            yield f"{part(held - still, held)} {side} lost their {name}"
            continue
        pairs = [(old[name], new[name]) for old, new in both if name in old and name in new]
        if all(isinstance(value, int | float) for pair in pairs for value in pair):
            yield from _numbers(side, name, pairs)
        elif falls_short(kept := _kept(pairs), len(pairs)):
            yield f"{part(len(pairs) - kept, len(pairs))} {side} have another {name}"


def _numbers(side: str, name: str, pairs: _Pairs) -> Iterator[str]:
    """Prices and stock may change freely, but not all to one value. Places stay where they are."""
    if len(pairs) < FEWEST:
        return
    before, now = (pl.Series(values, dtype=pl.Float64) for values in zip(*pairs, strict=True))
    if (before != before.median()).sum() < FEWEST:
        return
    if now.n_unique() == 1:
        yield f"all {len(pairs):,} {side} have a {name} of {now[0]:g}"
    elif name in COORDINATE_LIMITS:
        correlation = np.corrcoef(before.rank(), now.rank())[0, 1]
        if correlation < LEAST_CORRELATION:
            yield (
                f"the {name} of {len(pairs):,} {side} has a rank correlation of "
                f"{correlation:.2f} with what it was"
            )


def _kept(pairs: _Pairs) -> int:
    """How many values stayed, gained a label, or were renamed one for one to something new."""
    counts = Counter((_labels(before), _labels(now)) for before, now in pairs)
    taken, renamed, kept = {before for before, _ in counts}, set(), 0
    if len(taken) == 1:  # An attribute that was constant had nothing to lose.
        return len(pairs)
    for (before, now), count in counts.most_common():
        if before <= now:
            kept += count
        elif before not in renamed and now not in taken:
            renamed.add(before)
            taken.add(now)
            kept += count
    return kept


def _labels(value: Value) -> frozenset[Hashable]:
    return frozenset(value if isinstance(value, list) else [value])
