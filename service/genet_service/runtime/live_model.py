"""A model version with live state laid over it. Synchronous, so export can use it as well."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from genet_core.engine import Engine
from genet_core.inputs.attributes import Kind
from genet_core.inputs.feedback import FIRST_EVENTS
from genet_core.inputs.hyperedges import Side
from genet_core.query import Query
from genet_core.registry.versions import Version
from genet_core.serialisation.folder import load_model
from genet_service.runtime.baskets import Counted, unsorted
from genet_service.runtime.counting import CountFollower
from genet_service.runtime.index import open_searches
from genet_service.store.model import (
    COMPANIONS,
    HISTORY_CAP,
    Arrival,
    ChangePage,
    FirstEvent,
    ItemMet,
    ItemPosted,
    KindsSettled,
    Lookup,
    PersonState,
    Receipt,
    Removals,
    UserErased,
)
from genet_service.store.signals import Record, record_of
from genet_service.store.store import Store


class LiveModel:
    """An engine that follows the store's changes, and fills queries with their person's state.

    `erased` are the users of whom this version may have learnt something that was since erased.
    `settled` names the attributes whose kinds the store holds.
    """

    def __init__(self, version: Version, store: Store | None) -> None:
        folder, self.manifest = version
        self.model = load_model(folder)
        self.engine = Engine(self.model, open_searches(folder, self.model))
        self.erased: set[str] = set()
        self.removals = Removals()
        self.settled: dict[Side, set[str]] = {"item": set(), "user": set()}
        self.position = 0  # of the last change applied
        self._marks = store.marks(self.manifest.absorbed) if store else {}
        self._returned: Mapping[str, int] = self.manifest.absorbed.get("returned", {})
        self._awaiting_kinds: dict[str, Mapping[str, Any]] = {}
        self._observed: dict[str, set[str]] = defaultdict(set)
        self.counts = CountFollower(self.engine.catalogue.counts, self._marks)
        if store:
            self.catch_up(store, store.changes(self.position))
            self.counts.load(store.signals, self.manifest.version)

    def follow(self, page: ChangePage) -> bool:
        """Apply the changes that are not applied yet. Returns whether to read another page."""
        for change in page.changes:
            match change:
                case _ if change.seq <= self.position:
                    continue
                case ItemPosted():
                    self._put(change)
                case KindsSettled():
                    self._settle(change.side, change.kinds)
                case ItemMet():
                    self._observe(change.item_id, change.companions)
                case UserErased():
                    self._erase(change.user_id, change.through)
        self.position = max(self.position, page.position)
        if not page.more:
            self.engine.catalogue.refresh()
        return page.more

    def catch_up(self, store: Store, page: ChangePage) -> None:
        """Follow this page and all later ones, blocking on the store."""
        while self.follow(page):
            page = store.changes(self.position)

    def kinds(self, side: Side) -> Mapping[str, Kind]:
        return (self.engine.catalogue if side == "item" else self.engine.users).kinds

    def lookup(
        self, user_id: str | None, session_id: str | None = None, limit: int = HISTORY_CAP
    ) -> Lookup:
        """What to read of a person: the events that this version has not learnt."""
        return Lookup(user_id, session_id, self._learnt(user_id), limit)

    def fill(self, query: Query, state: PersonState | None) -> None:
        """Add stored state to a query. The attributes and friends that it gives itself win."""
        if state is None:
            return
        query.events, query.gru_state = state.events, state.gru_state
        if (profile := state.profile) and query.user_id is not None:
            if profile.attributes:
                query.attributes = {**profile.attributes, **(query.attributes or {})}
            if profile.friends and query.friends is None:
                query.friends = profile.circle(self.engine.users.friends(query.user_id))

    def to_count(
        self, events: Sequence[Arrival], receipts: Sequence[Receipt | None]
    ) -> tuple[Record, list[FirstEvent]]:
        """The stored events in favour as signals, and those that are among a new item's first."""
        stored = [(event, got) for event, got in zip(events, receipts, strict=True) if got]
        weight = self.model.metadata.feedback.weight
        liked = [(e, got) for e, got in stored if weight(e.event_type, e.rating, e.quantity) > 0]
        pairs = zip(liked, self._before(liked), strict=True)
        counted = list(unsorted((event, got.seq, before) for (event, got), before in pairs))
        newest = max((event.timestamp or 0 for event, _ in stored), default=0)
        return record_of(counted, min(newest, time.time())), self._firsts(counted)

    def _before(self, stored: Sequence[tuple[Arrival, Receipt]]) -> list[list[str]]:
        """The items that each person had last, from the live history and then the trained one."""
        short = [e.user_id for e, got in stored if e.user_id and len(got.before) < COMPANIONS]
        trained, found = self.engine.users.last_items(short, COMPANIONS), []
        weight = self.model.metadata.feedback.weight
        for event, receipt in stored:
            past = trained.get(event.user_id or "", []) if len(receipt.before) < COMPANIONS else []
            learnt = self._learnt(event.user_id) if past else 0
            live = [
                item_id
                for seq, item_id, event_type, rating, quantity in receipt.before
                if seq > learnt and weight(event_type, rating, quantity) > 0
            ]
            found.append([*past, *live][-COMPANIONS:])
        return found

    def _firsts(self, seen: Sequence[Counted]) -> list[FirstEvent]:
        catalogue, firsts = self.engine.catalogue, []
        new = catalogue.new_among([event.item_id for event, _, _ in seen])
        left = {id_: FIRST_EVENTS - len(self._observed.get(id_, ())) for id_ in new}
        for event, seq, before in seen if new else ():
            if left.get(event.item_id, 0) > 0:
                left[event.item_id] -= 1
                known = bool(catalogue.rows([event.item_id])[0] >= 0)
                firsts.append(FirstEvent(event.item_id, seq, before, known))
        return firsts

    def _learnt(self, user_id: str | None) -> int:
        """The last of a user's live events that is in their trained history."""
        if user_id is None or user_id in self.erased:
            return 0
        return Store.mark_of(user_id, self._marks)

    def _put(self, change: ItemPosted) -> None:
        """A store that is being put right may show a flag that is older than one already seen."""
        flags, flag = self.removals.flags, change.flag
        if flag and flag.seq >= flags.get(change.item_id, flag).seq:
            flags[change.item_id] = flag
            self.engine.catalogue.put(change.item_id, hidden=flag.hidden)
        self._describe(change.item_id, change.attributes)

    def _describe(self, item_id: str, attributes: Mapping[str, Any]) -> None:
        """The kinds are listed as of their latest addition, so they may follow their items."""
        kinds = self.kinds("item")
        ready = {name: value for name, value in attributes.items() if name in kinds}
        self.engine.catalogue.put(item_id, ready)
        self._awaiting_kinds.pop(item_id, None)
        if len(ready) < len(attributes):
            self._awaiting_kinds[item_id] = attributes

    def _settle(self, side: Side, kinds: Mapping[str, Kind]) -> None:
        self.settled[side].update(kinds)
        if side == "user":
            self.engine.users.settle(kinds)
            return
        self.engine.catalogue.settle(kinds)
        for item_id, attributes in list(self._awaiting_kinds.items()):
            self._describe(item_id, attributes)

    def _erase(self, user_id: str, through: int) -> None:
        """A version that was trained after the erasure knows only what the user did since."""
        self.removals.add(Removals(erased={user_id: through}))
        if through > self._returned.get(user_id, -1):
            self.erased.add(user_id)
            self.engine.users.erase(user_id)

    def _observe(self, item_id: str, companions: Mapping[str, Sequence[str]]) -> None:
        for name in sorted(companions.keys() - self._observed[item_id]):
            self.engine.catalogue.observe(item_id, companions[name])
            self._observed[item_id].add(name)
