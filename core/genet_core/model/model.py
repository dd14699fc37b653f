"""Everything that training hands to serving."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from genet_core.compiled.arrays import Floats, Ints, Links, Ragged, unit_rows
from genet_core.compiled.vocabulary import Strings, Vocabulary
from genet_core.errors import ModelError
from genet_core.inputs.attributes import Kind
from genet_core.inputs.feedback import Feedback
from genet_core.inputs.hyperedges import Scheme
from genet_core.model import npy
from genet_core.model.histories import Histories
from genet_core.model.item_table import Edges
from genet_core.model.weights import Gru, Ranker

SPACES = ("sequence", "taste")


class Quotas(NamedTuple):
    """How many candidates each source offers for a list of ordinary length."""

    sequence: int = 0
    taste: int = 0
    follows: int = 0
    together: int = 0
    own: int = 0
    peers: int = 0
    popular: int = 0
    new: int = 0


class Facts(BaseModel, frozen=True):
    """The part of a model that is not arrays."""

    cosine: bool  # vectors have unit length
    window: int  # of the GRU
    repeats: bool  # this data's users return to items
    feedback: Feedback
    quotas: dict[str, Quotas]  # by ranker head
    item_kinds: dict[str, Kind]
    user_kinds: dict[str, Kind]
    item_scheme: Scheme
    user_scheme: Scheme
    settings: dict[str, Any]
    summary: dict[str, int]
    validation: dict[str, Any]


class Users(NamedTuple):
    """One row a trained user."""

    histories: Histories
    taste: Floats  # the long-term vector of Eq. 10
    states: Floats  # of the GRU, after the history
    friends: Ragged
    edges: Ragged  # of the user's attributes
    circle: Ints  # the hyperedge of the user and their friends, or -1


class Counts(NamedTuple):
    """What plain counting found."""

    adjacent: Links  # item -> the items that came right after it
    follows: Links  # item -> the items a few steps from it, mostly after
    together: Links  # item -> the items of the same people
    favourites: Links  # user -> their items
    peers: Links  # hyperedge -> the items of its users
    popular: Ints  # all items, largest audience first
    periods: Floats  # bounds of stretches of time with equally many events; empty without times
    eras: Ints  # [items, periods]: 16 log(1 + events), as bytes


class Columns(NamedTuple):
    """Item attributes, laid out for filters."""

    labels: Vocabulary  # attribute and value of each category or text
    holders: Ragged  # label -> items
    numbers: Floats  # [number attributes, items]; NaN where missing


@dataclass(frozen=True)
class Model:
    facts: Facts
    user_ids: Vocabulary
    item_ids: Vocabulary
    edge_names: Vocabulary
    user_attributes: Strings  # JSON
    item_attributes: Strings
    columns: Columns
    records: Floats  # see `Shelf`
    item_edges: Ints
    edges: Edges
    pretrained: Floats  # [hyperedges, dim]: E of Eq. 1, from which the nodes' X follows
    users: Users
    counts: Counts
    gru: Gru
    ranker: Ranker

    @classmethod
    def load(cls, folder: Path) -> "Model":
        try:
            model = npy.load(cls, folder)
        except (OSError, ValueError, EOFError) as error:
            raise ModelError(f"cannot read the model in {folder}: {error}") from error
        for name, array in npy.leaves(model):
            weights = name not in ("facts", "columns.numbers") and array.dtype.kind == "f"
            if weights and not np.isfinite(array.sum(dtype=np.float64)):
                raise ModelError(f"{name} in {folder} holds NaN or infinity; train again")
        return model

    def save(self, folder: Path) -> None:
        npy.save(self, folder)

    @property
    def dim(self) -> int:
        return int(self.edges.taste.shape[1])

    def vectors(self, space: str) -> Floats:
        """The item vectors [items, dim] of one of the `SPACES`."""
        start = SPACES.index(space) * self.dim
        return self.records[:, start : start + self.dim]

    def sample_queries(self, space: str, count: int) -> Floats:
        """Vectors like those that serving searches with, from evenly spaced trained users."""
        histories = self.users.histories
        users = np.flatnonzero(np.diff(histories.starts))
        users = users[:: max(1, len(users) // count)][:count]
        if not len(users):
            return np.ascontiguousarray(self.vectors(space)[:count])
        queries = self.users.taste[users]
        if space == "sequence":
            last = self.vectors(space)[histories.items[histories.starts[users + 1] - 1]]
            queries = self.users.states[users] + self.gru.residual * last + self.gru.blend * queries
        return unit_rows(queries)
