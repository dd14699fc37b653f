"""The tf-idf index of the items' texts, and each item's nearest others in it."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np
from scipy import sparse

from genet_core.compiled.vocabulary import Vocabulary
from genet_core.inputs.attributes import Attributes
from genet_core.inputs.words import terms
from genet_core.model import texts
from genet_training.data.links import heaviest

WIDEST, WIDTH_QUANTILE = 48, 0.95  # An item keeps so many terms, or as many as most items have.
NEIGHBOURS = 16
POSTINGS_KEPT = 1000  # of one term
LONE_TERM = 0.5  # A term of one item matches only newcomers, so it keeps this share of its rarity.


def index_words(items: Sequence[Attributes]) -> texts.Words:
    counts = list(map(terms, items))
    holders = Counter(chain.from_iterable(counts))
    if not holders or len(items) > texts.MOST_INDEXED:
        return texts.no_words(len(items))
    known = sorted(term for term, _ in holders.most_common(texts.MOST_INDEXED))
    vocabulary, frequencies = Vocabulary.of(known), np.array([holders[term] for term in known])
    rarity = np.log((1 + len(items)) / frequencies) * np.where(frequencies > 1, 1, LONE_TERM)
    rarity = rarity.astype(np.float32)
    usual = np.quantile([len(one) for one in counts if one], WIDTH_QUANTILE)
    rows = texts.term_rows(vocabulary, rarity, counts, min(int(np.ceil(usual)), WIDEST))
    item, column = np.nonzero(rows)
    term, steps = np.divmod(rows[item, column], 2**texts.WEIGHT_BITS)
    by_term = sparse.csr_array((steps / texts.WEIGHT_STEPS, (term, item)), (len(known), len(items)))
    postings, own = heaviest(by_term, POSTINGS_KEPT), np.arange(len(items), dtype=np.int32)
    neighbours = texts.nearest_texts(postings, rows, rows, own, NEIGHBOURS)
    return texts.Words(vocabulary, rarity, postings, rows, neighbours)
