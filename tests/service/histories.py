"""The Redis back end, driven directly. Its writes have no event id, so one sent twice shows."""

from contextlib import suppress
from uuid import uuid4

from genet_service.store import backend
from genet_service.store.model import StoreUnavailable
from genet_service.store.redis import RedisBackend
from tests.service.processes import until

LIMIT = 100_000
USERS = [f"u{n}" for n in range(40)]  # enough to reach every primary of a cluster


class Histories:
    def __init__(self, url, prefix=None):
        self.prefix = prefix or f"genet-{uuid4().hex}"
        self.backend = RedisBackend(url, self.prefix)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.backend.close()

    def key(self, user):
        return f"{self.prefix}:{{{backend.bucket_of(user)}}}:{user}"

    def add(self, user, item):
        self.add_to_all([user], item)

    def add_to_all(self, users, item):
        options = {"cap": LIMIT, "ttl": 0, "unless": [], "mark_ttl": 0, "before": 0}
        self.backend.execute(
            [
                backend.append(backend.bucket_of(user), user, [item], [item], **options)
                for user in users
            ]
        )

    def of(self, user):
        return self.of_all([user])[0]

    def of_all(self, users):
        """Read as a list does, over the held connection if there is one."""
        ops = [backend.rows(backend.bucket_of(user), user, 0, LIMIT) for user in users]
        found = self.backend.read(ops, 10)
        return [[row[1] for row in rows] for rows in (found() if callable(found) else found)]

    def once_available(self, users):
        def read():
            with suppress(StoreUnavailable):
                return self.of_all(users)

        return until(read)
