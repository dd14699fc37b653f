"""Items' texts as tf-idf vectors, and each item's nearest trained items by them.

A row of terms or of neighbours holds entries, heaviest first and padded with 0. An entry packs a
term or an item with a weight from 0 to 1, so that a candidate's row is one short memory fetch.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from genet_core.compiled.arrays import Floats, Ints, Links, best, offsets
from genet_core.compiled.decorators import inner, kernel
from genet_core.compiled.vocabulary import Vocabulary

WEIGHT_BITS = 8
WEIGHT_STEPS = 2**WEIGHT_BITS - 1
MOST_INDEXED = 2 ** (32 - WEIGHT_BITS)  # terms, and items
POSTINGS_READ = 3000  # The search for an item's neighbours reads about this many postings,
RESCORED = 3  # and compares this many times as many items exactly as it keeps.


class Words(NamedTuple):
    """What a model knows of its items' texts."""

    vocabulary: Vocabulary
    rarity: Floats  # [terms]: inverse document frequency
    postings: Links  # term -> the items in which it weighs most
    terms: Ints  # [items, width]
    neighbours: Ints  # [items, width]


class Texts(NamedTuple):
    """The rows of trained items, and then of those added since."""

    terms: Ints
    neighbours: Ints
    added_terms: Ints
    added_neighbours: Ints


def no_words(items: int) -> Words:
    none, rows = np.empty(0, np.float32), np.zeros((items, 0), np.uint32)
    postings = Links(offsets([]), np.empty(0, np.int32), none)
    return Words(Vocabulary.of([]), none, postings, rows, rows)


def trained_texts(words: Words) -> Texts:
    return Texts(words.terms, words.neighbours, words.terms[:0].copy(), words.neighbours[:0].copy())


@inner
def unpacked(entry: int) -> tuple[int, np.float32]:
    return entry >> WEIGHT_BITS, np.float32(entry & WEIGHT_STEPS) * np.float32(1 / WEIGHT_STEPS)


@inner
def _packed(index: int, weight: float) -> int:
    return index << WEIGHT_BITS | min(max(round(weight * WEIGHT_STEPS), 1), WEIGHT_STEPS)


@inner
def terms_of(texts: Texts, item: int) -> Ints:
    trained = len(texts.terms)
    row: Ints = texts.terms[item] if item < trained else texts.added_terms[item - trained]
    return row


@inner
def neighbours_of(texts: Texts, item: int) -> Ints:
    trained = len(texts.terms)
    row: Ints = texts.neighbours[item] if item < trained else texts.added_neighbours[item - trained]
    return row


def term_rows(
    vocabulary: Vocabulary, rarity: Floats, counts: Sequence[Mapping[str, float]], width: int
) -> Ints:
    """[texts, width]: the heaviest known terms of each, at unit length."""
    terms = vocabulary.rows([term for one in counts for term in one])
    frequencies = np.array([count for one in counts for count in one.values()], np.float32)
    return _term_rows(Links(offsets(list(map(len, counts))), terms, frequencies), rarity, width)


@kernel
def _term_rows(counts: Links, rarity: Floats, width: int) -> Ints:
    rows = np.zeros((len(counts.starts) - 1, width), np.uint32)
    for text, row in enumerate(rows):
        start, end = counts.starts[text], counts.starts[text + 1]
        weights = np.zeros(end - start, np.float32)
        for place, term in enumerate(counts.items[start:end]):
            weights[place] = counts.weights[start + place] * rarity[term] if term >= 0 else 0
        kept, square = best(weights, width), 0.0
        for place in kept:
            square += weights[place] ** 2
        for column, place in enumerate(kept):
            if weights[place] > 0:
                row[column] = _packed(counts.items[start + place], weights[place] / np.sqrt(square))
    return rows


@kernel
def nearest_texts(postings: Links, trained: Ints, rows: Ints, own: Ints, width: int) -> Ints:
    """[rows, width]: the `trained` texts of the highest cosine with each row, but for its `own`."""
    found = np.zeros((len(rows), width), np.uint32)
    sums, weights = np.zeros(len(trained), np.float32), np.zeros(len(postings.starts), np.float32)
    for index, row in enumerate(rows):
        items = _sharing_terms(postings, row, own[index], sums, RESCORED * width)
        cosines = np.zeros(len(items), np.float32)
        for entry in row[::-1]:
            term, weight = unpacked(entry)
            weights[term] = weight
        for place, item in enumerate(items):
            for entry in trained[item]:
                term, weight = unpacked(entry)
                cosines[place] += weight * weights[term]
        for entry in row:
            weights[unpacked(entry)[0]] = 0
        for column, place in enumerate(best(cosines, width)):
            found[index, column] = _packed(items[place], cosines[place])
    return found


@inner
def _sharing_terms(postings: Links, row: Ints, own: int, sums: Floats, count: int) -> Ints:
    """The items that share most of the row's heaviest terms. Leaves `sums` at zero."""
    touched, size, read = np.empty(POSTINGS_READ, np.int32), 0, 0
    for entry in row:
        term, weight = unpacked(entry)
        start = postings.starts[term]
        end = min(postings.starts[term + 1], start + POSTINGS_READ - read) if entry else start
        read += end - start
        for link in range(start, end):
            item = postings.items[link]
            if item != own:
                touched[size] = item
                size += sums[item] == 0
                sums[item] += weight * postings.weights[link]
    scores = np.empty(size, np.float32)
    for place in range(size):
        scores[place], sums[touched[place]] = sums[touched[place]], 0
    return touched[best(scores, count)]
