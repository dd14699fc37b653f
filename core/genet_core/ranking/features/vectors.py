"""Features from the learnt vectors."""

import numpy as np

from genet_core.compiled.arrays import Floats
from genet_core.compiled.decorators import inner
from genet_core.model.item_table import SEQUENCE_SPACE, TASTE_SPACE, Stat, record_of, vector_of
from genet_core.ranking.features.context import Context
from genet_core.retrieval.user_vectors import last_vector


@inner
def inner_products(
    context: Context,
    sequence: Floats,
    like_last: Floats,
    taste: Floats,
    taste_mean: Floats,
    taste_recent: Floats,
) -> None:
    """The item's products with each of the `UserVectors`, and with the last item liked."""
    user, last = context.vectors, last_vector(context.item_table, context.person.history)
    for slot, item in enumerate(context.items):
        record = record_of(context.item_table, item)
        in_sequence, in_taste = vector_of(record, SEQUENCE_SPACE), vector_of(record, TASTE_SPACE)
        by_sequence = by_last = by_taste = by_mean = by_recent = np.float32(0)
        for i in range(len(last)):
            by_sequence += user.sequence[i] * in_sequence[i]
            by_last += last[i] * in_sequence[i]
            by_taste += user.taste[i] * in_taste[i]
            by_mean += user.mean[i] * in_taste[i]
            by_recent += user.recent[i] * in_taste[i]
        sequence[slot], like_last[slot], taste[slot] = by_sequence, by_last, by_taste
        taste_mean[slot] = by_mean * record[Stat.TASTE_NORM]
        taste_recent[slot] = by_recent * record[Stat.TASTE_NORM]
