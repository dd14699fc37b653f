"""Takes the order out of baskets that an export has sorted, so that no model learns the sort."""

import polars as pl

from genet_core.inputs.baskets import in_id_order

TELLING_SIZE = 6  # One basket in 360 of this size is in order by chance.
FEWEST_PAIRS = 30  # of neighbours in baskets, to judge a whole log by
SORTED_SHARE = 0.9  # of those pairs, that go one way in a log that was sorted by id
CONSISTENT_SHARE = 0.98  # of the pairs that recur, that never swap places under any other sort


def unsorted(events: pl.DataFrame, times: pl.Series) -> tuple[pl.DataFrame, int]:
    """The events, which stand in the order of `times`, with each sorted basket shuffled.

    Also gives the number of those baskets. A hash shuffles them, so every reading agrees.
    """
    rows = events.select("user_id", "anonymous", "item_id", time=times).with_row_index("row")
    tied = (pl.col("time") == pl.col("time").shift(step) for step in (1, -1))
    rows = rows.filter(pl.any_horizontal(tied)).with_columns(
        basket=pl.col("row").min().over("user_id", "anonymous", "time")
    )
    rows = rows.filter(pl.col("basket").is_duplicated()).sort("basket", "row")
    if not _sorted_throughout(rows):
        rows = rows.filter(pl.col("basket").is_in(_in_id_order(rows)))
    if rows.is_empty():
        return events, 0
    shuffled = rows.sort("basket", pl.struct("user_id", "item_id", "time").hash(), "row")
    order = pl.int_range(len(events), dtype=pl.UInt32, eager=True)
    return events[order.scatter(rows["row"], shuffled["row"])], rows["basket"].n_unique()


def _sorted_throughout(rows: pl.DataFrame) -> bool:
    first, second = pl.col("first"), pl.col("second")
    pairs = rows.with_columns(first=pl.col("item_id").shift(), second="item_id").filter(
        pl.col("basket") == pl.col("basket").shift(), first != second
    )
    if len(pairs) < FEWEST_PAIRS:
        return False
    longer = second.str.len_bytes().cast(pl.Int64) - first.str.len_bytes()
    as_numbers = pl.when(longer == 0).then(first < second).otherwise(longer > 0)
    rising = pairs.select(text=(first < second).mean(), numbers=as_numbers.mean()).row(0)
    recurring = (
        pairs.group_by(low=pl.min_horizontal(first, second), high=pl.max_horizontal(first, second))
        .agg(pl.len(), one_way=first.n_unique() == 1)
        .filter(pl.col("len") > 1)["one_way"]
    )
    consistent = int(recurring.sum()) >= max(CONSISTENT_SHARE * len(recurring), FEWEST_PAIRS)
    return consistent or any(max(share, 1 - share) >= SORTED_SHARE for share in rising)


def _in_id_order(rows: pl.DataFrame) -> list[int]:
    """The baskets that are in order, and too large to be so by chance."""
    baskets = rows.group_by("basket").agg("item_id")
    large = baskets.filter(pl.col("item_id").list.n_unique() >= TELLING_SIZE)
    return [basket for basket, ids in large.iter_rows() if in_id_order(ids)]
