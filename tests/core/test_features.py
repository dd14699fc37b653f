"""Each feature's value on the example in `worked`. A new feature needs a line here."""

from math import exp, log, sqrt

import numpy as np
import pytest

from genet_core.inputs.hyperedges import EARTH_KM
from genet_core.inputs.times import DAY, HOUR, MINUTE
from genet_core.ranking.features.rows import FEATURES, columns
from tests.core import worked
from tests.core.worked import A, B, C, E, F, candidates

# The liked events, newest first, are B, A, C, A, B. So each pair weighs:
RECENT_B, RECENT_A = 1 + 0.7**4, 0.7 + 0.7**3
SLOW_B, SLOW_A = 1 + 0.95**4, 0.95 + 0.95**3
# C has no position, so the places are B, A, A, B. E lies 2 km from B, and 1 km from A.
PLACE_B = (1 + 0.98**3) / (1 + 0.98 + 0.98**2 + 0.98**3)
# C was last counted ten events ago. The half-lives are 10, 100, 1,000 and 10,000 events.
COUNTS = [count * 2 ** (-1 / 10**scale) for scale, count in enumerate((20, 30, 40, 50))]
MASSES = [life / log(2) * (1 - 2 ** (-1000 / life)) for life in (10, 100, 1000, 10_000)]
USUAL = [COUNTS[3] * mass / MASSES[3] for mass in MASSES]
AUDIENCE = exp(4) - 1


def closeness(km):
    return log((2 * EARTH_KM) ** 2 / (km**2 + 0.001)) / 10


def around(km):
    return sqrt(PLACE_B / (1 + (2 / km) ** 2) + (1 - PLACE_B) / (1 + (1 / km) ** 2))


OF_C_AND_E = {
    "sequence": (1 * 4 + 2 * 5, -1 + 2),
    "like_last": (2 * 4 - 3 * 5, -2 - 3),
    "taste": (3 * 6 - 7, 3 - 0.5),
    "taste_mean": (0.5 * 6 + 0.25 * 7, (0.5 + 0.25 * 0.5) * 0.5),
    "taste_recent": (-6 + 4 * 7, (-1 + 4 * 0.5) * 0.5),
    "adjacent": (sqrt(0.25), 0),
    "follows_last": (sqrt(0.4), 0),
    "follows_recent": (sqrt(0.4 * RECENT_B + 0.2 * RECENT_A), 0),
    "follows_all": (sqrt(0.4 * SLOW_B + 0.2 * SLOW_A), 0),
    "together_last": (sqrt(0.5), 0),
    "together_recent": (sqrt(0.5 * RECENT_B + 0.1 * RECENT_A), 0),
    "together_all": (sqrt((0.5 * 2 + 0.1 * 2) / sqrt(6)), 0),
    "near_disliked": (sqrt(0.3 * 0.95**2 + 0.6), 0),
    # E's hyperedges have the rarities 3 (with B), 2 (with A) and 1 (with D, which was disliked).
    # B and A each hold a third of the weight of the liked events.
    "shares_last": (0, 3 / 6),
    "shares_recent": (0, sqrt((3 * RECENT_B + 2 * RECENT_A) / 6)),
    "shares_all": (0, sqrt((3 / 3 + 2 / 3) / sqrt(6))),
    "shares_any": (0, 5 / 6),
    "shares_lift": (0, ((1 / 3 / 0.1) ** 0.25 + (1 / 3 / 0.5) ** 0.25) / sqrt(6)),
    "shares_rarest": (0, 3),
    "shares_disliked": (0, 1 / 6),
    # C was had once, with the weight 2, three events and 23 hours before the last event.
    "visits": (log(2), 0),
    "visits_recent": (sqrt(2 * 0.9**3), 0),
    "visits_slow": (sqrt(2 * 0.99**3), 0),
    "freshness": (1 / sqrt(4), 0),
    "hours_since": (log(24), 0),
    "same_hour": (sqrt(0.75 * 0.99**3), 0),
    "weight_last": (log(2), 0),
    "weight_top": (log(2), 0),
    # The list is for an hour after the last event, so no session is under way.
    "session_weight": (0, 0),
    "same_time": (0, 0),
    # It came two steps after the earlier B, and one after the earlier A.
    "after_last": (sqrt(1 / 2**2), 0),
    "after_recent": (sqrt(1 / sqrt(2) + 0.7), 0),
    "close_to_last": (0, closeness(2)),
    "close_to_any": (0, closeness(1)),
    "block": (0, around(0.2)),
    "district": (0, around(2)),
    "city": (0, around(30)),
    "friends": (sqrt(2), 1),
    "friends_weight": (sqrt(0.5 + 0.25), sqrt(0.09)),
    "peers": (sqrt((0.5 + 0.22) / 2), 0),
    "dated": (1, 0),
    "since_release": (log(31 + (worked.NOW % DAY + HOUR) / DAY), 0),
    "events": (4.5, 0),
    "audience": (4, 0),
    "trend": (1.5, 0),
    "returns": (0.3, 0),
    "approval": (-0.2, 0),
    "kin": (0.7, 0),
    "era": (40 / 16, 0),
    "age": ((20 - 4) ** 0.25, -1),
    "count_fast": (log(1 + 4 * COUNTS[0]), 0),
    "count_medium": (log(1 + 4 * COUNTS[1]), 0),
    "count_slow": (log(1 + 4 * COUNTS[2]), 0),
    "count_slowest": (log(1 + 4 * COUNTS[3]), 0),
    "count_fresh": (log(13), 0),
    "count_lift": (log(13 / (1 + AUDIENCE * 100 / 900)), 0),
    "count_reach": (log(1 + AUDIENCE + 12), 0),
    "count_age": (log(1 + 90), 0),
    "count_quiet": (log(1 + 1), 0),
    "untrained": (0, 1),
    "rise": (log(1 + sum((COUNTS[s] - USUAL[s] - 1.5) / sqrt(USUAL[s] + 4) for s in (0, 1, 2))), 0),
    "surge": (0, 0),
    # The links from B have faded by half. A stands second and fourth among the last liked items.
    "live_last": (sqrt(1.5 / (2 + 2)), 0),
    "live_recent": (sqrt(1.5 / (2 + 2) + RECENT_A * 2 / (2 + 2)), 0),
    "live_fresh_last": (sqrt(4 / (4 + 2)), 0),
    "live_fresh_recent": (sqrt(4 / (4 + 2) + RECENT_A * 2 / (2 + 2)), 0),
    # The list is for exactly a day after the event with C.
    "now_elapsed": (log(1 + 24 * 60), 0),
    "now_daily": (sqrt(0.99**3), 0),
    "now_weekly": (0, 0),
    "now_due": (0, 0),
    "words_last": (0, 0.6),
    "words_recent": (0, 0.6 * RECENT_B + 0.8 * RECENT_A),
    "words_all": (0, (0.6 * 2 + 0.8 * 2) / sqrt(6)),
    "via_words": (0, sqrt(0.6**2 * (0.5 * (1 + 0.9**4) + 0.1 * (0.9 + 0.9**3)))),
    # Only E is new. Its neighbours C and B have the log audiences 4 and 3.
    "words_nearest": (0, 0.6),
    "words_mass": (0, sqrt(0.6**2 + 0.2**2)),
    "words_audience": (0, (0.6**2 * 4 + 0.2**2 * 3) / (0.6**2 + 0.2**2)),
}
OF_THE_PERSON = {
    "length": log(1 + 6),
    "trained": 1,
    "habit": 2 / 6,
    "mainstream": (3 + 1 + 4 + 0 + 1 + 3) / 6,
    "last_audience": 3,
    "last_weight": log(1),
    "last_gap": log(1 + 10),
    "burst": log(2),
    "idle": log(1 + 3),
    "circle": log(1 + 2),
    "now_gap": log(1 + 60),
}
EXPECTED = OF_C_AND_E | {name: (value, value) for name, value in OF_THE_PERSON.items()}


@pytest.mark.parametrize("name", FEATURES)
def test_a_feature_has_its_worked_value(name):
    column = candidates([C, E]).features[:, FEATURES.index(name)]
    assert column.tolist() == pytest.approx(EXPECTED[name], rel=1e-5)


@pytest.mark.parametrize(("weeks", "due"), [(1, 1), (2, 0.8)])
def test_a_weekly_habit_is_due_after_a_week(weeks, due):
    history = [(C, 1, (weeks + back) * 7 * DAY - HOUR) for back in (2, 1, 0)]
    row = dict(zip(FEATURES, candidates([C], history=history).features[0], strict=True))
    assert (row["now_due"], row["now_weekly"]) == pytest.approx((due, sqrt(1 + 0.99 + 0.99**2)))


def test_a_session_tells_what_was_viewed_from_what_was_bought_together():
    """C was bought yesterday. Just now it was carted and viewed, and A and B were bought."""
    before_the_list = [(C, 4, DAY), (C, 2, 40 * MINUTE), (C, 1, 20 * MINUTE), (A, 4, 9), (B, 4, 9)]
    history = [(item, weight, seconds - HOUR) for item, weight, seconds in before_the_list]
    names = ["weight_last", "weight_top", "session_weight", "same_time", "last_weight"]
    of_c, of_a = candidates([C, A], history=history).features[:, columns(names)].tolist()
    assert of_c == pytest.approx([0, log(4), log(2), 0, log(4)])
    assert of_a == pytest.approx([log(4), log(4), log(4), 1, log(4)])


def test_a_surge_is_the_share_beyond_doubt_and_beyond_the_usual(monkeypatch):
    monkeypatch.setitem(worked.TALLIES, C, [14, 14, 14, 14, 14, 100, 1000])
    expected = (14 - 8) / MASSES[0] - 3 * AUDIENCE / 900
    assert candidates([C]).features[0, FEATURES.index("surge")] == pytest.approx(expected, rel=1e-5)


def test_a_new_item_is_flagged():
    assert candidates([C, E]).new.tolist() == [0, 1]


def test_features_depend_neither_on_the_other_candidates_nor_on_the_people_before():
    alone = np.vstack([candidates([item]).features for item in (F, E, C)])
    together = candidates([F, E, C], people=3).features
    np.testing.assert_allclose(together, np.tile(alone, (3, 1)), rtol=1e-6)


def test_someone_without_events_is_placed_by_their_friends():
    row = dict(zip(FEATURES, candidates([E], history=[]).features[0], strict=True))
    assert (row["block"], row["close_to_any"]) == pytest.approx((1, closeness(0)), rel=1e-3)
    assert row["like_last"] == row["shares_any"] == row["age"] == row["length"] == 0
