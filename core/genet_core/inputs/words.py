"""The one spelling of a word or a label, whatever its case and ending."""

import math
import re
from collections import Counter
from functools import lru_cache

from Stemmer import Stemmer

from genet_core.inputs.attributes import Attributes

WORD = re.compile(r"[^\W_]{2,}")
MOST_WORDS_READ = 500  # of one text
TITLE_WEIGHT = 3  # A word of the title counts as this many of another text.
STEMS_KEPT = 2**16


@lru_cache(STEMS_KEPT)
def stem(word: str) -> str:
    """By the Snowball rules for English. A stemmer is not thread-safe, so each call has its own."""
    return str(Stemmer("english", 0).stemWord(word))


def words(text: str) -> list[str]:
    return WORD.findall(text.casefold())


def terms(row: Attributes) -> dict[str, float]:
    """A damped count of each stem in the row's texts and, if there are any, of its labels."""
    counts: Counter[str] = Counter()
    for name, value in row.items():
        for word in words(value)[:MOST_WORDS_READ] if isinstance(value, str) else ():
            counts[stem(word)] += TITLE_WEIGHT if name == "title" else 1
    for name, value in row.items() if counts else ():
        for label in value if isinstance(value, list) else ():
            counts[f"{name}={label.casefold()}"] = TITLE_WEIGHT
    return {term: 1 + math.log(count) for term, count in counts.items()}
