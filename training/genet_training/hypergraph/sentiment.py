"""Review hyperedges: the users who feel the same way about one brand."""

from collections.abc import Iterator
from functools import cache

from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from genet_core.inputs.attributes import Attributes
from genet_core.inputs.hyperedges import edge_name
from genet_training.data.corpus import Corpus

LONGEST_TEXT = 1000  # characters read of a review; the analyser's time grows with their square
POSITIVE_SHARE, NEGATIVE_SHARE = 0.7, 0.5  # of the top rating
NEUTRAL_TONE = 0.05  # VADER's compound score runs from -1 to 1, and is neutral within this.
_analyser = cache(SentimentIntensityAnalyzer)


def sentiment(rating: float | None, text: str | None, top_rating: float) -> str:
    """By the rating (4 or 5 of 5 is positive, under 3 negative), else by VADER on the text."""
    if rating is not None:
        share = rating / top_rating
        return (
            "positive"
            if share >= POSITIVE_SHARE
            else "negative"
            if share <= NEGATIVE_SHARE
            else "neutral"
        )
    tone = _analyser().polarity_scores((text or "")[:LONGEST_TEXT])["compound"]
    return (
        "positive" if tone >= NEUTRAL_TONE else "negative" if tone <= -NEUTRAL_TONE else "neutral"
    )


def review_edges(corpus: Corpus) -> Iterator[tuple[int, int, str]]:
    """For each review: its user, its item, and the name of each hyperedge that it joins."""
    for user, item, rating, text in corpus.reviews["user", "item", "rating", "text"].iter_rows():
        stars = None if rating in corpus.feedback.unrated else rating
        feeling = sentiment(stars, text, corpus.feedback.top_rating)
        for subject in _subjects(corpus.item_attributes[item], corpus.item_ids[item]):
            yield user, item, edge_name("user", "sentiment", feeling, subject)


def _subjects(attributes: Attributes, item_id: str) -> list[str]:
    for name in ("brand", "category"):
        if isinstance(labels := attributes.get(name), list):
            return [f"{name} {label}" for label in labels]
    return [f"item {item_id}"]
