"""Features from what other people had around the same items."""

import numpy as np

from genet_core.compiled.arrays import Floats, Ints, Links, rescale
from genet_core.compiled.decorators import inner
from genet_core.model.histories import FAST_DECAY, HISTORY_WINDOW, History, newest_first
from genet_core.ranking.features.context import Context, add_links, square_roots

FOLLOWS_WINDOW = 40  # The items that follow count for this many of the newest events.
SLOW_DECAY = 0.95  # In `follows_all`, each event weighs this share of the one after it.


@inner
def links_from_history(
    context: Context,
    adjacent: Floats,
    follows_last: Floats,
    follows_recent: Floats,
    follows_all: Floats,
    together_last: Floats,
    together_recent: Floats,
    together_all: Floats,
    near_disliked: Floats,
) -> None:
    """Square roots of how strongly the person's items link to this one, in each of the `Counts`.

    A link may come from the last item liked, from recent ones, from all, or from disliked ones.
    """
    history, counts, slots = context.person.history, context.counts, context.scratch.slots
    if not len(history.items):
        return
    if history.weights[-1] > 0:
        add_links(counts.adjacent, history.items[-1], 1.0, slots, adjacent)
    follows = follows_last, follows_recent, follows_all, near_disliked
    _add_history(counts.follows, history, FOLLOWS_WINDOW, SLOW_DECAY, slots, follows)
    together = together_last, together_recent, together_all, near_disliked
    _add_history(counts.together, history, HISTORY_WINDOW, 1.0, slots, together)
    rescale(together_all, 1 / np.sqrt(min(len(history.items), HISTORY_WINDOW)))
    square_roots((adjacent, follows_last, follows_recent, follows_all))
    square_roots(together)


@inner
def _add_history(
    links: Links,
    history: History,
    window: int,
    decay: float,
    slots: Ints,
    columns: tuple[Floats, Floats, Floats, Floats],
) -> None:
    (starts, items, weights), (from_last, from_recent, from_all, from_disliked) = links, columns
    last, recent, old = 1.0, 1.0, 1.0
    hits = np.empty(len(from_last) + 1, np.int64)
    for event in newest_first(history, window):
        origin, weight = history.items[event], history.weights[event]
        if weight < 0:
            add_links(links, origin, -weight * old, slots, from_disliked)
            continue
        if origin < len(starts) - 1:
            # Listing the links that reach a candidate first avoids an unpredictable branch.
            count = 0
            for link in range(starts[origin], starts[origin + 1]):
                hits[count] = link
                count += slots[np.uint32(items[link])] >= 0
            for link in hits[:count]:
                slot, strength = slots[items[link]], weight * weights[link]
                from_last[slot] += last * strength
                from_recent[slot] += recent * strength
                from_all[slot] += old * strength
        last, recent, old = 0.0, recent * FAST_DECAY, old * decay
