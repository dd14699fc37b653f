"""Everything that training hands to serving."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import BaseModel, NonNegativeInt, PositiveInt

from genet_core.compiled.arrays import Floats, Ints, Links, Ragged
from genet_core.compiled.vocabulary import Strings, Vocabulary
from genet_core.inputs.attributes import Kind
from genet_core.inputs.feedback import Feedback
from genet_core.inputs.hyperedges import Scheme
from genet_core.model.histories import Histories
from genet_core.model.item_table import SPACES, Hyperedges
from genet_core.model.texts import Words
from genet_core.model.trends import SavedTrends
from genet_core.model.weights import Gru, Ranker

ERA_STEPS = 16  # `Counts.eras` holds logarithms as bytes, in this many steps to the unit.


class Metadata(BaseModel, frozen=True):
    """The part of a model that is not arrays."""

    unit_length: bool  # whether vectors are normalised, so that their products are cosines
    window: PositiveInt  # of the GRU, in events
    repeats: bool  # whether this data's users return to items
    spacing: NonNegativeInt = 3  # other items between two untried ones in a list, at least
    feedback: Feedback
    item_kinds: dict[str, Kind]
    user_kinds: dict[str, Kind]
    item_scheme: Scheme
    user_scheme: Scheme
    settings: dict[str, Any]
    summary: dict[str, int]
    validation: dict[str, Any]


class TrainedUsers(NamedTuple):
    """One row for each user that the model was trained on."""

    histories: Histories
    taste: Floats  # the long-term vector of Eq. 10
    states: Floats  # of the GRU, after the history
    friends: Ragged
    edges: Ragged  # hyperedges of the user's attributes
    circle: Ints  # the hyperedge of the user and their friends, or -1


class Counts(NamedTuple):
    """What is counted from the events, and not learnt."""

    adjacent: Links  # item -> the items that came right after it
    follows: Links  # item -> the items a few steps from it, mostly after
    together: Links  # item -> the items of the same people
    favourites: Links  # user -> their items
    peers: Links  # hyperedge -> the items of its users
    popular: Ints  # all items, largest audience first
    periods: Floats  # bounds of stretches of time with equally many events; empty without times
    eras: Ints  # [items, periods]: ERA_STEPS * log(1 + events)


class Columns(NamedTuple):
    """Item attributes, laid out for filters."""

    labels: Vocabulary  # attribute and value of each category or text
    holders: Ragged  # label -> items
    numbers: Floats  # [number and date attributes, items]; NaN where missing


@dataclass(frozen=True)
class Model:
    """The names of these fields, and of those within them, are the names of a version's files."""

    metadata: Metadata
    user_ids: Vocabulary
    item_ids: Vocabulary
    edge_names: Vocabulary
    user_attributes: Strings  # JSON
    item_attributes: Strings
    columns: Columns
    records: Floats  # see `ItemTable`
    item_edges: Ints
    edges: Hyperedges
    pretrained: Floats  # [hyperedges, dim]: E of Eq. 1, from which the nodes' X follows
    users: TrainedUsers
    counts: Counts
    trends: SavedTrends  # as of the last event
    words: Words
    gru: Gru
    ranker: Ranker
    quotas: Ints  # [heads, sources]: how many candidates each source offers

    @property
    def dim(self) -> int:
        return len(self.gru.residual)

    def vectors(self, space: str) -> Floats:
        """The item vectors [items, dim] of one of the `SPACES`."""
        start = SPACES.index(space) * self.dim
        return self.records[:, start : start + self.dim]
