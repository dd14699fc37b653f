"""Stores posted users, keeping each friendship the same in the profiles of both friends."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from genet_service.schemas import UserRow
from genet_service.store.model import Profile
from genet_service.store.store import Store


def put(store: Store, rows: Sequence[UserRow], trained: Mapping[str, list[str]]) -> None:
    """`trained` has the friends that the model knows of each row that gives `friends`."""
    circles = {row.user_id: row.friends for row in rows if row.friends is not None}
    stored = zip(circles, store.profiles(list(circles)), strict=True)
    profiles = _befriend({id_: [*trained[id_], *user.friends] for id_, user in stored}, circles)
    for row in rows:
        profiles[row.user_id].attributes |= row.attributes or {}
    store.put_users(profiles)


def _befriend(
    former: Mapping[str, Sequence[str]], circles: Mapping[str, Sequence[str]]
) -> dict[str, Profile]:
    """Replace circles, on both sides of each friendship. Being named beats being left out."""
    profiles: dict[str, Profile] = defaultdict(Profile)
    for holds, ties in ((False, former), (True, circles)):
        for user_id, friends in ties.items():
            for friend in set(friends) - {user_id}:
                profiles[user_id].friends[friend] = profiles[friend].friends[user_id] = holds
    return profiles
