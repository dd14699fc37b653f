"""Paging that neither repeats nor skips: each page excludes the items of the pages before it.

The pages of one walk are stored together, each naming its parent. A cursor names one page, so
it can be retried, and it outlives a model swap.
"""

import re
import secrets
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from typing import Any, NamedTuple, Self

import orjson

from genet_core.errors import RequestError
from genet_service.schemas import ListOptions

PATTERN = re.compile(r"([0-9a-f]{16})([0-9a-f]{16})([0-9a-f]{16})")
FREE_TO_CHANGE = {"k", "paginate", "cursor", "explain", "with_attributes", "event_id"}


class Cursor(NamedTuple):
    """`request` is a digest of the body. Before the first page, `page` is empty."""

    walk: str
    request: str
    page: str = ""

    @classmethod
    def of(cls, body: ListOptions) -> Self:
        """Where a request stands in its walk; a new walk if it has no cursor."""
        request = _digest([type(body).__name__, body.model_dump(exclude=FREE_TO_CHANGE)])
        if body.cursor is None:
            return cls(secrets.token_hex(8), request)
        if not (parts := PATTERN.fullmatch(body.cursor)):
            raise RequestError("cursor", "is not a next_cursor of this service: send it unchanged")
        if parts[2] != request:
            raise RequestError("cursor", "belongs to another request: send the same body with it")
        return cls(*parts.groups())

    def __str__(self) -> str:
        return "".join(self)

    def served(self, pages: Mapping[str, Any]) -> list[str]:
        """The items of this page and of those before it."""
        item_ids, page = [], self.page
        while page:
            if page not in pages:
                raise RequestError("cursor", "has expired: start again without it")
            page, items = pages[page]
            item_ids += items
        return item_ids

    def advance(self, item_ids: Sequence[str]) -> tuple[Self, Any]:
        """The cursor after a page of these items, and what to store under its `page`."""
        stored = [self.page, item_ids]
        return self._replace(page=_digest(stored)), stored


def _digest(value: Any) -> str:
    return blake2b(orjson.dumps(value, option=orjson.OPT_SORT_KEYS), digest_size=8).hexdigest()
