"""Features from the person's friends, and from people with the same attributes."""

from genet_core.compiled.arrays import Floats
from genet_core.compiled.decorators import inner
from genet_core.model.user_batch import MOST_FRIENDS
from genet_core.ranking.features.context import Context, add_links, square_roots


@inner
def of_friends(context: Context, friends: Floats, friends_weight: Floats) -> None:
    """Square roots of how many friends had the item, and of the weight of their favour."""
    if not len(context.person.friends):
        return
    (starts, items, weights), slots = context.counts.favourites, context.scratch.slots
    for friend in context.person.friends[:MOST_FRIENDS]:
        for link in range(starts[friend], starts[friend + 1]):
            slot = slots[items[link]]
            if slot >= 0:
                friends[slot] += 1
                friends_weight[slot] += weights[link]
    square_roots((friends, friends_weight))


@inner
def of_peers(context: Context, peers: Floats) -> None:
    """The square root of the share of people with each same attribute who had it, on average."""
    groups = context.person.edges
    if not len(groups):
        return
    for group in groups:
        add_links(context.counts.peers, group, 1 / len(groups), context.scratch.slots, peers)
    square_roots((peers,))
