"""What the recorded shop was sent, in three stages, and what it was asked afterwards.

The recordings hold the outcome of exactly this traffic, so only add to it for a new recording.
"""

NOVEMBER = 1_731_000_000
ERASED = ("u2", "u4", "u8")
HIDDEN = ("i6", "i12")


def _events(owner, *item_ids, day, **fields):
    start = NOVEMBER + day * 86_400
    return [
        {**owner, "item_id": item_id, "timestamp": start + 60 * step, **fields}
        for step, item_id in enumerate(item_ids)
    ]


LEARNT = {
    "items": [
        {"item_id": "fresh", "attributes": {"brand": "brand1", "category": "tools", "price": 4.5}},
        {"item_id": "i3", "attributes": {"price": 250, "seller": None}},
        {"item_id": "i6", "hidden": True},
        {"item_id": "i18", "hidden": True},
    ],
    "users": [{"user_id": "newcomer", "attributes": {"country": "NO"}, "friends": ["u1", "u2"]}],
    "events": [
        *_events({"user_id": "u1"}, "i1", "fresh", "i1", day=0, event_type="purchase"),
        *_events({"user_id": "u2"}, "i8", day=1),
        *_events({"user_id": "u4"}, "i10", day=1),
        *_events({"session_id": "signs-in"}, "i7", "i13", day=2),
        *_events({"session_id": "signs-in", "user_id": "newcomer"}, "i19", day=3),
    ],
    "erase": "u2",
}
ARCHIVED = {
    "items": [{"item_id": "thé/7", "attributes": {"title": "rustic tea set", "colour": "green"}}],
    "users": [{"user_id": "u5", "attributes": {"country": "country0"}, "friends": ["u11"]}],
    "events": [
        *_events({"user_id": "u0"}, "i24", "thé/7", day=4, rating=5),
        *_events({"user_id": "u1"}, "i25", day=5, event_type="dislike"),
        *_events({"user_id": "u8"}, "i14", day=5),
    ],
    "erase": "u4",
}
WAITING = {
    "items": [{"item_id": "i12", "hidden": True}, {"item_id": "i18", "hidden": False}],
    "users": [{"user_id": "described", "attributes": {"country": "country1"}, "friends": ["u7"]}],
    "events": [
        *_events({"user_id": "u6"}, "i30", "thé/7", day=6, event_type="cart"),
        *_events({"user_id": "u1"}, "i31", day=7, rating=4),
        *_events({"session_id": "browses"}, *(f"i{n}" for n in range(3, 75, 6)), day=8),
    ],
    "erase": "u8",
}
STAGES = (LEARNT, ARCHIVED, WAITING)

USERS = ("u0", "u1", "u3", "u5", "u6", "u7", "u10", "u11", "newcomer", "described")
ITEMS = ("i1", "i3", "i6", "i12", "i18", "fresh", "thé%2F7")
LISTS = [
    *(
        (path, {"user_id": user_id, "k": 20})
        for path in ("/recommend", "/sequence/next")
        for user_id in (*USERS, *ERASED)
    ),
    *(("/similar", {"item_id": item_id}) for item_id in ("i0", "i1", "fresh", "thé/7")),
    ("/recommend", {}),
    ("/recommend", {"friends": ["u1", "u7"], "attributes": {"country": "country1"}}),
    ("/recommend", {"user_id": "u1", "repeats": "allow"}),
    ("/recommend", {"user_id": "u3", "filter": {"price": {"gt": 90}}}),
    ("/recommend", {"user_id": "u0", "near": {"lat": 40, "lon": -74, "km": 4}}),
    ("/recommend", {"user_id": "u0", "diversity": 0.5}),
    ("/sequence/next", {"session_id": "browses"}),
    ("/sequence/next", {"items": ["i1", "i7"]}),
]
