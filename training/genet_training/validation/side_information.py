"""Whether the items and users that stay have kept their attributes, friends and reviews."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

import numpy as np
import orjson
import polars as pl

from genet_core.compiled.arrays import Ints
from genet_core.compiled.vocabulary import Strings
from genet_core.inputs.attributes import Attributes, Value
from genet_training.optim import sampling
from genet_training.validation.succession import FEWEST, Succession, falls_short, part

MOST_ROWS = 10_000  # items, and users, whose attributes are compared
LEAST_CORRELATION = 0.5  # of a number's ranks: prices may all change, but not trade places
SENTIMENTS = "review sentiments"  # a line of a model's summary


def attributes(data: Succession, random: np.random.Generator) -> Iterator[str]:
    current, corpus = data.current, data.corpus
    yield from _table("items", current.item_attributes, corpus.item_attributes, data.items, random)
    yield from _table("users", current.user_attributes, corpus.user_attributes, data.users, random)


def friends(data: Succession) -> Iterator[str]:
    before, now, size = data.current.users.friends, data.corpus.friends, len(data.corpus.user_ids)
    users, others = data.users[before.owners()].astype(np.int64), data.users[before.values]
    expected = (users * size + others)[(users >= 0) & (users < others)]
    kept = np.isin(expected, now.owners().astype(np.int64) * size + now.values).sum()
    if falls_short(kept, len(expected)):
        yield f"{part(len(expected) - kept, len(expected))} friendships are gone"


def reviews(data: Succession) -> Iterator[str]:
    """A version does not count its reviews, but it had about one for each of their hyperedges."""
    before, now = data.current.metadata.summary.get(SENTIMENTS, 0), len(data.corpus.reviews)
    if falls_short(now, before):
        yield f"{now:,} reviews are left, and the current version has {before:,} {SENTIMENTS}"


def _table(
    side: str, before: Strings, now: Sequence[Attributes], rows: Ints, random: np.random.Generator
) -> Iterator[str]:
    staying = np.flatnonzero(rows >= 0)
    staying = staying[sampling.some(len(staying), MOST_ROWS, random)]
    old: list[Attributes] = [orjson.loads(row) for row in before.ids(staying)]
    new = [now[row] for row in rows[staying]]
    held, still = (Counter(name for row in table for name in row) for table in (old, new))
    for name, count in sorted(held.items()):
        pairs = [
            (a[name], b[name]) for a, b in zip(old, new, strict=True) if name in a and name in b
        ]
        if falls_short(still[name], count):
            yield f"{part(count - still[name], count)} {side} lost their {name}"
        elif len(pairs) < FEWEST:
            continue
        elif all(isinstance(value, int | float) for pair in pairs for value in pair):
            if (correlation := _rank_correlation(pairs)) < LEAST_CORRELATION:
                yield (
                    f"the {name} of {len(pairs):,} {side} has a rank correlation of "
                    f"{correlation:.2f} with what it was"
                )
        elif falls_short(kept := _kept(pairs), len(pairs)):
            yield f"{part(len(pairs) - kept, len(pairs))} {side} have another {name}"


def _rank_correlation(pairs: Sequence[tuple[Value, Value]]) -> float:
    """A number that was constant had nothing to lose, and one that became so has lost it all."""
    before, now = (pl.Series(side, dtype=pl.Float64).rank() for side in zip(*pairs, strict=True))
    if (before != before.median()).sum() < FEWEST:
        return 1
    return float(np.corrcoef(before, now)[0, 1]) if now.n_unique() > 1 else 0


def _kept(pairs: Sequence[tuple[Value, Value]]) -> int:
    """How many values stayed, gained a label, or were renamed one for one to something new."""
    counts = Counter((_labels(before), _labels(now)) for before, now in pairs)
    taken, renamed, kept = {before for before, _ in counts}, set(), 0
    if len(taken) == 1:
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
