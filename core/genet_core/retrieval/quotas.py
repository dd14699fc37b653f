"""Which head ranks each list, and how many candidates each source offers for it."""

import numpy as np

from genet_core.compiled.arrays import Floats, Ints, Ragged, row_of
from genet_core.compiled.decorators import inner, kernel
from genet_core.model.histories import Askers, history_of
from genet_core.model.weights import Head
from genet_core.retrieval.candidates import Rules

ORDINARY_K = 40  # quotas grow in proportion past this
PROFILED_EVENTS = 10  # from this many on, the profile head has no say


@kernel
def planned(
    by_head: Ints,
    trained_starts: Ints,
    askers: Askers,
    wishes: Ints,
    excluded: Ragged,
    offered: Ragged,
) -> tuple[Ints, Floats, Rules]:
    """Each person's head, the share of the profile head, and the rules of their list.

    A row of `wishes` is the route's head, k, whether items may repeat, and whether only the
    offered ones may be listed. `by_head` [heads, sources] are the model's quotas.
    """
    people, sources = len(wishes), by_head.shape[1]
    heads, profile = np.empty(people, np.int64), np.empty(people, np.float32)
    quotas = np.zeros((people, sources), np.int64)
    for person in range(people):
        route, k, _, closed = wishes[person]
        heads[person], profile[person] = _head(trained_starts, askers, person, route)
        for source in range(0 if closed else sources):
            blended = by_head[Head.PROFILE.value, source] if profile[person] else 0
            quota = max(by_head[heads[person], source], blended)
            quotas[person, source] = quota * max(k, ORDINARY_K) // ORDINARY_K
    return heads, profile, Rules(wishes[:, 1].copy(), wishes[:, 2] > 0, excluded, offered, quotas)


@inner
def _head(trained_starts: Ints, askers: Askers, person: int, route: int) -> tuple[int, float]:
    """A newcomer's friends and attributes count for half as much with each liked event."""
    events, user = 0, askers.users[person]
    for weight in history_of(askers.histories, person).weights:
        events += weight > 0
    described = len(row_of(askers.friends, person)) + len(row_of(askers.edges, person)) > 0
    if not events:
        return Head.PROFILE.value if described else Head.POPULAR.value, 0.0
    newcomer = user < 0 or trained_starts[user + 1] == trained_starts[user]
    return route, 0.5**events if described and newcomer and events < PROFILED_EVENTS else 0.0
