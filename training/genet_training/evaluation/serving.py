"""GENET as the service runs it, with exact search and no store."""

import zlib
from collections.abc import Sequence

from genet_core.catalogue.live_counts import Signals
from genet_core.engine import Engine
from genet_core.model.model import Model
from genet_core.model.trends import TAGS
from genet_core.query import Listing, Query
from genet_training.data.dataset import kinds
from genet_training.evaluation.questions import Arrival, Split
from genet_training.evaluation.replay import Live


def served(model: Model, split: Split) -> Live:
    return Live(lambda: Service(model, split))


class Service:
    """An engine to which the split's new items are posted, and then its events."""

    def __init__(self, model: Model, split: Split) -> None:
        self._engine = Engine(model)
        self._engine.catalogue.settle(kinds(split.new_items))
        for item_id, *values in split.new_items.iter_rows():
            attributes = dict(zip(split.new_items.columns[1:], values, strict=True))
            self._engine.catalogue.put(item_id, attributes)

    def hear(self, arrivals: Sequence[Arrival]) -> None:
        """An item that the catalogue lacks is posted with its first event."""
        catalogue, feedback = self._engine.catalogue, self._engine.model.metadata.feedback
        new = catalogue.new_among(arrival.event.item_id for arrival in arrivals)
        liked = []
        for person, event, before in arrivals:
            if event.item_id in new and catalogue.rows([event.item_id])[0] < 0:
                catalogue.put(event.item_id)
            if feedback.weight(*event.feedback) > 0:
                if event.item_id in new:
                    catalogue.observe(event.item_id, before)
                liked.append((zlib.crc32(repr(person).encode()) % TAGS, event.item_id, before))
        newest = max(arrival.event.timestamp or 0 for arrival in arrivals)
        catalogue.counts.add(Signals.of(liked, newest))

    def lists(self, queries: Sequence[Query]) -> list[Listing]:
        return [one for one in self._engine.answer(queries) if isinstance(one, Listing)]
