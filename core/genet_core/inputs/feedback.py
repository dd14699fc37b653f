"""How much an event says for or against its item, and which earlier event it undoes."""

import math
from collections import defaultdict, deque
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Self

from pydantic import BaseModel

from genet_core.inputs.event_types import FAMILIES, UNDOES, WEIGHTS, type_key

USUAL_SCALE = 5  # stars
DISLIKED_SHARE = 0.2  # of the top rating: one star of five
TOP_RATING_WEIGHT = 1.25  # so that four stars of five weigh as much as an unrated event
TENFOLD_GAIN = 0.5  # Ten times the quantity adds this share of an event's weight.
UNDO_REACH = 50  # An event can undo one of the person's last so many in favour of its item.
FIRST_EVENTS = 20  # A new item's first events shape it. The next training learns from them all.
_ROUNDING = 1e-4  # Histories hold weights in single precision.


class Feedback(BaseModel, frozen=True):
    """What events mean to one model. Types go by their `type_key`, and the usual one weighs 1."""

    types: dict[str, float]
    undoing: dict[str, float]  # the weight of the events that a type undoes
    impressions: list[str]
    others: float = 0  # the weight of a type that is not listed
    top_rating: float = USUAL_SCALE
    unrated: list[float] = []  # ratings that stand for none

    @classmethod
    def of(cls, chosen: Mapping[str, float | str], unit: float = 1, **fields: object) -> Self:
        """The default meanings, and `chosen` ones: each a weight, or a known type to count as."""
        own = {type_key(name): one for name, one in chosen.items()}
        weights = {key: one for key, one in own.items() if not isinstance(one, str)}
        aliases = {key: type_key(one) for key, one in own.items() if isinstance(one, str)}
        types = {key: WEIGHTS.get(family, 0) for key, family in FAMILIES.items()} | weights
        types |= {key: types[like] for key, like in aliases.items()}
        families = FAMILIES | {key: FAMILIES[like] for key, like in aliases.items()}
        undone = WEIGHTS | {FAMILIES[k]: weights[k] for k in reversed(FAMILIES) if k in weights}
        unweighed = {key: family for key, family in families.items() if key not in weights}
        return cls.model_validate(
            {
                "types": {key: weight / unit for key, weight in types.items()},
                "undoing": {
                    key: undone[UNDOES[family]] / unit
                    for key, family in unweighed.items()
                    if family in UNDOES
                },
                "impressions": [key for key, family in unweighed.items() if family == "impression"],
                **fields,
            }
        )

    def weight(
        self, event_type: str | None, rating: float | None, quantity: float | None = None
    ) -> float:
        """Positive for an item, negative against it, zero for an event to pass over."""
        weight = self.types.get(type_key(event_type), self.others) if event_type else 1.0
        if weight <= 0:
            return weight
        if quantity is not None:
            weight = self._by_quantity(weight, quantity, typed=bool(event_type))
        if rating is None or weight <= 0 or rating in self.unrated:
            return weight
        share = min(rating / self.top_rating, 1.0)
        return weight * TOP_RATING_WEIGHT * share if share > DISLIKED_SHARE else -1.0

    def undoes(self, event_type: str | None, quantity: float | None = None) -> float:
        """The weight of the earlier event that this one cancels, or zero."""
        if quantity and quantity < 0 and (own := self.weight(event_type, None)) > 0:
            return own
        return self.undoing.get(type_key(event_type), 0) if event_type else 0

    def knows(self, event_type: str) -> bool:
        return bool(self.others) or type_key(event_type) in self.types

    def is_impression(self, event_type: str | None) -> bool:
        return event_type is not None and type_key(event_type) in self.impressions

    def _by_quantity(self, weight: float, quantity: float, typed: bool) -> float:
        """Exports give views a quantity of zero, so that means nothing only without a type."""
        if typed and weight in self._withdrawable:
            return weight * (quantity >= 0)
        if quantity < 0:
            return -1.0
        return weight * (1 + TENFOLD_GAIN * math.log10(max(quantity, 1))) * (typed or quantity > 0)

    @cached_property
    def _withdrawable(self) -> set[float]:
        """The weights by which carts and likes are found again, which no quantity may change."""
        return {weight for key, weight in self.undoing.items() if not self.types[key]}


def undone(
    items: Sequence[Hashable], weights: Sequence[float], undoes: Sequence[float]
) -> list[float]:
    """The weights of events in time order, once each has cancelled what it `undoes`.

    One of no weight cancels its item's latest event of the weight that it undoes. A return cancels
    the heaviest, and counts against the item unless another purchase stands.
    """
    net = list(weights)
    standing: dict[Hashable, deque[int]] = defaultdict(lambda: deque(maxlen=UNDO_REACH))
    for at, (item, weight, undo) in enumerate(zip(items, weights, undoes, strict=True)):
        earlier = standing[item]
        if weight > 0:
            earlier.appendleft(at)
        elif undo:
            fitting = (one for one in earlier if weight < 0 or abs(net[one] - undo) < _ROUNDING)
            if (cancelled := max(fitting, key=net.__getitem__, default=None)) is not None:
                earlier.remove(cancelled)
                net[cancelled] = 0
            if any(net[one] > undo - _ROUNDING for one in earlier):
                net[at] = 0
    return net
