"""A model version with live state laid over it. Synchronous, so export can use it as well."""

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
        if store:
            self.catch_up(store, store.changes(self.position))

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

    def first_events_wanted(self, events: Sequence[Arrival]) -> dict[str, int]:
        """For the new items among these events', how many more of their first events count."""
        new = self.engine.catalogue.new_among([event.item_id for event in events])
        wanted = {id_: FIRST_EVENTS - len(self._observed.get(id_, ())) for id_ in new}
        return {item_id: count for item_id, count in wanted.items() if count > 0}

    def first_events(
        self,
        events: Sequence[Arrival],
        receipts: Sequence[Receipt | None],
        wanted: Mapping[str, int],
    ) -> list[FirstEvent]:
        """Those of the stored events that were wanted."""
        left, firsts = dict(wanted), []
        for event, receipt in zip(events, receipts, strict=True):
            if receipt and left.get(event.item_id):
                left[event.item_id] -= 1
                companions = self._companions(event.user_id, receipt)
                known = bool(self.engine.catalogue.rows([event.item_id])[0] >= 0)
                firsts.append(FirstEvent(event.item_id, receipt.seq, companions, known))
        return firsts

    def _companions(self, user_id: str | None, receipt: Receipt) -> list[str]:
        """The items that the person had last, from the live history and then the trained one."""
        learnt = self._learnt(user_id)
        item_ids = [item_id for seq, item_id in receipt.before.items() if seq > learnt]
        if user_id is not None and (missing := COMPANIONS - len(item_ids)):
            item_ids[:0] = [one.item_id for one in self.engine.users.history(user_id)[-missing:]]
        return item_ids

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
