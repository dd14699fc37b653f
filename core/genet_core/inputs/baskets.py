"""One person's events that share a time are a basket. An order that a sort left means nothing."""

from collections.abc import Sequence


def in_id_order(item_ids: Sequence[str]) -> bool:
    """Whether the ids rise or fall throughout, as text or as numbers."""
    given = list(item_ids)
    as_text = sorted(given)
    as_numbers = sorted(as_text, key=len)
    return given in (as_text, as_numbers) or given[::-1] in (as_text, as_numbers)
