"""How much an event says for or against its item."""

from pydantic import BaseModel

DEFAULT_WEIGHTS = {
    "view": 1.0,
    "click": 1.0,
    "cart": 2.0,
    "add_to_cart": 2.0,
    "like": 3.0,
    "buy": 4.0,
    "purchase": 4.0,
    "dislike": -2.0,
}
DISLIKED_SHARE = 0.2  # of the top rating: one star of five
TOP_RATING_WEIGHT = 1.25  # so that four stars of five weigh as much as an unrated event
FIRST_EVENTS = 20  # A new item's first events shape it. The next training learns from them all.


class Feedback(BaseModel, frozen=True):
    """Weights by event type, scaled so that the usual event weighs 1, as do unknown types."""

    types: dict[str, float]
    top_rating: float

    def weight(self, event_type: str | None, rating: float | None) -> float:
        """Positive for an item, negative against it, zero for an event to pass over."""
        weight = self.types.get(event_type.lower(), 1.0) if event_type else 1.0
        if rating is None or weight <= 0:
            return weight
        share = min(rating / self.top_rating, 1.0)
        return weight * TOP_RATING_WEIGHT * share if share > DISLIKED_SHARE else -1.0
