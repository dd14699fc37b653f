"""The columns of a feature row. Their order is part of the model format."""

from enum import IntEnum, auto


class F(IntEnum):
    """What the ranker knows of one item for one person; 0 where it does not apply.

    No feature depends on the other candidates, so an item scores alike in every list.
    """

    # Learnt vectors
    SEQUENCE = 0
    LIKE_LAST = auto()
    TASTE = auto()
    TASTE_MEAN = auto()
    TASTE_RECENT = auto()
    # Co-visitation
    ADJACENT = auto()
    FOLLOWS_LAST = auto()
    FOLLOWS_RECENT = auto()
    FOLLOWS_ALL = auto()
    TOGETHER_LAST = auto()
    TOGETHER_RECENT = auto()
    TOGETHER_ALL = auto()
    NEAR_DISLIKED = auto()
    # Hyperedges shared with the person's items
    SHARES_LAST = auto()
    SHARES_RECENT = auto()
    SHARES_ALL = auto()
    SHARES_ANY = auto()
    SHARES_LIFT = auto()
    SHARES_RAREST = auto()
    SHARES_DISLIKED = auto()
    # The person's own events with the item
    VISITS = auto()
    VISITS_RECENT = auto()
    VISITS_SLOW = auto()
    FRESHNESS = auto()
    HOURS_SINCE = auto()
    SAME_HOUR = auto()
    AFTER_LAST = auto()
    AFTER_RECENT = auto()
    # Distance from the person's places
    CLOSE_TO_LAST = auto()
    CLOSE_TO_ANY = auto()
    BLOCK = auto()
    DISTRICT = auto()
    CITY = auto()
    # Other people
    FRIENDS = auto()
    FRIENDS_WEIGHT = auto()
    PEERS = auto()
    # The item alone
    EVENTS = auto()
    AUDIENCE = auto()
    TREND = auto()
    RETURNS = auto()
    APPROVAL = auto()
    KIN = auto()
    ERA = auto()
    AGE = auto()
    # The person alone
    LENGTH = auto()
    TRAINED = auto()
    HABIT = auto()
    MAINSTREAM = auto()
    LAST_AUDIENCE = auto()
    LAST_GAP = auto()
    BURST = auto()
    IDLE = auto()
    CIRCLE = auto()


FEATURES = len(F)


def span(first: F, last: F) -> list[F]:
    return [F(column) for column in range(first, last + 1)]
