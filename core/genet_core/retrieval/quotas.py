"""Which head ranks each list, and how many candidates each source offers for it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from genet_core.catalogue.live_counts import Live
from genet_core.compiled.arrays import Floats, Ints, Mask, Ragged
from genet_core.compiled.decorators import inner, kernel
from genet_core.model.item_table import ItemTable, Stat, edges_of, record_of
from genet_core.model.texts import Texts, terms_of
from genet_core.model.trends import links_of
from genet_core.model.user_batch import Person, UserBatch, person_of
from genet_core.model.weights import Head
from genet_core.retrieval.sources import SOURCE_NAMES

ORDINARY_K = 40  # For a longer list, the quotas grow in proportion.
PROFILED_EVENTS = 10  # From this many events on, the profile head has no share in a score.
MOST_SEEN_SKIPPED = 2000  # A search goes deeper for at most this many items already seen.


class Rules(NamedTuple):
    """What each person's list may hold, besides the eligible items that a batch shares."""

    k: Ints
    repeats: Mask
    closed: Mask  # whether only the offered items may be listed
    excluded: Ragged
    offered: Ragged  # ranked whatever the quotas are
    quotas: Ints  # [people, sources]


def quota_row(quotas: Mapping[str, int]) -> Ints:
    """[sources], from quotas by the sources' names. One that is not named offers nothing."""
    row = np.zeros(len(SOURCE_NAMES), np.int64)
    row[[SOURCE_NAMES.index(name) for name in quotas]] = list(quotas.values())
    return row


@kernel
def planned(
    by_head: Ints,
    trained_starts: Ints,
    batch: UserBatch,
    known: tuple[ItemTable, Texts, Live],
    options: Ints,
    excluded: Ragged,
    offered: Ragged,
) -> tuple[Ints, Floats, Rules]:
    """Each person's head, the share of the profile head, and the rules of their list.

    `by_head` [heads, sources] are the model's quotas. A row of `options` holds the route's head,
    and then `k`, `repeats` and `closed` of the `Rules`.
    """
    people, sources = len(options), by_head.shape[1]
    heads, profile = np.empty(people, np.int64), np.empty(people, np.float32)
    quotas = np.zeros((people, sources), np.int64)
    for index in range(people):
        route, k, repeats, closed = options[index]
        person = person_of(batch, index)
        heeded = repeats > 0 or _leads_anywhere(*known, person.history.items)
        heads[index], profile[index] = _head(trained_starts, person, route, heeded)
        for source in range(0 if closed else sources):
            blended = by_head[Head.PROFILE.value, source] if profile[index] else 0
            quota = max(by_head[heads[index], source], blended)
            quotas[index, source] = quota * max(k, ORDINARY_K) // ORDINARY_K
    _, ks, repeats, closes = options.T
    return heads, profile, Rules(ks.copy(), repeats > 0, closes > 0, excluded, offered, quotas)


@inner
def _head(trained_starts: Ints, person: Person, route: int, heeded: bool) -> tuple[int, float]:
    """A newcomer's friends and attributes count for half as much with each liked event."""
    if route == Head.TRENDING.value:
        return route, 0.0
    events = 0
    for weight in person.history.weights:
        events += heeded and weight > 0
    described = len(person.friends) + len(person.edges) > 0
    if not events:
        return Head.PROFILE.value if described else Head.POPULAR.value, 0.0
    newcomer = person.row < 0 or trained_starts[person.row + 1] == trained_starts[person.row]
    return route, 0.5**events if described and newcomer and events < PROFILED_EVENTS else 0.0


@inner
def _leads_anywhere(item_table: ItemTable, texts: Texts, live: Live, items: Ints) -> bool:
    """Whether any of the items has events, attributes or words that tie it to another."""
    for item in items:
        record, terms = record_of(item_table, item), terms_of(texts, item)
        if (
            not record[Stat.NEW]
            or record[0]
            or record[Stat.X]
            or edges_of(item_table, item)[0] >= 0
        ):
            return True
        if (len(terms) and terms[0]) or links_of(live.trends, live.slots[item])[0] >= 0:
            return True
    return False


@kernel
def search_sizes(history_starts: Ints, rules: Rules) -> Ints:
    """[sources, people]: each quota, widened for the items that the person may not be shown.

    About half of the items already seen are expected among the nearest.
    """
    sizes = np.zeros((rules.quotas.shape[1], len(rules.k)), np.int64)
    for person in range(len(rules.k)):
        seen = 0 if rules.repeats[person] else history_starts[person + 1] - history_starts[person]
        excluded = rules.excluded.starts[person + 1] - rules.excluded.starts[person]
        for source, quota in enumerate(rules.quotas[person]):
            if quota:
                sizes[source, person] = quota + excluded + min(seen, MOST_SEEN_SKIPPED) // 2
    return sizes
