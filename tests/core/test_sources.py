"""What each source offers on the example in `worked`. A new source needs a line here."""

import pytest

from genet_core.retrieval.sources import SOURCE_NAMES
from tests.core.worked import A, B, C, E, F, candidates

BEST_TWO = {
    "sequence": [C, F],
    "taste": [C, A],
    "new": [E],
    "own": [B, A],
    "follows": [F, C],
    "together": [C, F],
    "peers": [C, E],
    "popular": [C, B],
    "trending": [C, F],
    "live_follows": [C, F],
    "alike": [E, F],
}


def offered(quotas, **options):
    return candidates(quotas=quotas, **options).items.values.tolist()


@pytest.mark.parametrize("name", SOURCE_NAMES)
def test_a_source_offers_its_best_items_up_to_its_quota(name):
    assert offered({name: 2}) == BEST_TWO[name]
    assert offered({name: 1}) == BEST_TWO[name][:1]


def test_a_later_source_passes_over_what_an_earlier_one_offered():
    assert offered({"sequence": 1, "popular": 2}) == [C, B, A]


def test_people_with_the_same_attributes_get_a_third_of_the_peers_quota():
    assert offered({"peers": 3}) == [C, E, F]


def test_no_source_offers_a_disliked_item_nor_without_repeats_a_seen_one():
    every = dict.fromkeys(SOURCE_NAMES, 6)
    assert sorted(offered(every)) == [A, B, C, E, F]
    assert sorted(offered(every, repeats=False)) == [E, F]


def test_popular_items_fill_a_list_that_the_sources_leave_short():
    assert offered({}, k=4) == [C, B, A, F]
