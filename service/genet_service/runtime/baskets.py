"""Keeps the live counts from learning the order of a basket that its sender has sorted."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from random import Random

from genet_core.inputs.baskets import in_id_order
from genet_service.store.model import COMPANIONS, Arrival

Counted = tuple[Arrival, int, list[str]]
"""An event, its sequence number, and the items that its person had just before."""

SMALLEST_SORTED = 3  # Two items are always in one order or its reverse.


def unsorted(events: Iterable[Counted]) -> Iterator[Counted]:
    """The events, with each basket that is in the order of its ids as if it had come shuffled."""
    for key, group in groupby(events, _basket):
        basket = list(group)
        if len(basket) < SMALLEST_SORTED or not in_id_order([one[0].item_id for one in basket]):
            yield from basket
            continue
        before = basket[0][2]
        for event, seq, _ in Random(repr(key)).sample(basket, len(basket)):
            yield event, seq, before
            before = [*before, event.item_id][-COMPANIONS:]


def _basket(counted: Counted) -> tuple[str | None, str | None, float | None]:
    event = counted[0]
    return event.user_id, event.session_id, event.timestamp
