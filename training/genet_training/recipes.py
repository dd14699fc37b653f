"""Settings. The default recipe and the paper's are two settings of one code path."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import (
    BaseModel,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from genet_core.errors import DataError


class _Settings(BaseModel, frozen=True, extra="forbid"):
    pass


class Pretraining(_Settings, frozen=True):
    epochs: NonNegativeInt = 40  # an epoch draws as many triples as there are nodes
    most_steps: PositiveInt | None = 100
    batch: PositiveInt = 4096
    learning_rate: PositiveFloat = 0.01
    noise: NonNegativeFloat = 0.1  # lambda of Eq. 2
    perturb_incidence: bool = True  # Eq. 3
    intra: NonNegativeFloat = 0.005  # beta 1 of Eq. 8
    inter: NonNegativeFloat = 0.01  # beta 2 of Eq. 8
    temperature: PositiveFloat = 0.2
    members: PositiveInt = 50  # K of Eq. 7


class FineTuning(_Settings, frozen=True):
    epochs: NonNegativeInt
    learning_rate: PositiveFloat
    boosted_epochs: NonNegativeInt = 0  # run at ten times the learning rate
    batch: PositiveInt  # events
    most_batches: PositiveInt | None  # in an epoch; batches grow to keep to this
    negatives: PositiveInt = 512
    scale: PositiveFloat = 12.0  # of cosines, under the softmax


class LongTerm(FineTuning, frozen=True):
    epochs: NonNegativeInt = 6
    learning_rate: PositiveFloat = 0.03
    batch: PositiveInt = 4096
    most_batches: PositiveInt | None = 12
    scale: PositiveFloat = 8.0
    layers: NonNegativeInt = 2
    content_steps: NonNegativeInt = 200  # of the hyperedge vectors that stand in for new items


class Sequence(FineTuning, frozen=True):
    epochs: NonNegativeInt = 25  # at most
    learning_rate: PositiveFloat = 0.005
    batch: PositiveInt = 2048
    most_batches: PositiveInt | None = 600
    window: PositiveInt = 50  # s of Eq. 12
    dropout: float = Field(default=0.3, ge=0, lt=1)
    # An item's own vector shrinks by this share each epoch, so rare items lean on their hyperedges.
    id_decay: float = Field(default=0.5, ge=0, lt=1)
    # This share of the steps predicts one of the three events after the next, instead of the next.
    skip_share: float = Field(default=0.3, ge=0, le=1)
    patience: PositiveInt | None = 2  # None: run every epoch, and start afresh on all events
    refit_epochs: NonNegativeInt = 6
    most_events: PositiveInt | None = 40_000_000  # over all epochs


class Ranking(_Settings, frozen=True):
    enabled: bool = True
    lists: PositiveInt = 40_000  # examples for each head, at most
    steps: PositiveInt = 1200
    without: tuple[str, ...] = ()  # withholds the features whose names begin so, for ablations
    # New items get this share of top-10 places, when a tenth of the items are new.
    new_share: float = Field(default=0.07, gt=0, lt=1)


class Recipe(_Settings, frozen=True):
    name: str = "default"
    seed: NonNegativeInt = 0
    device: str = Field(default="auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    dim: int = Field(default=64, ge=8, le=512)
    objective: Literal["softmax", "bpr"] = "softmax"
    side_information: bool = True
    region_sizes: tuple[PositiveInt, ...] = (500, 100, 20)  # places in a region, at each grain
    regions: PositiveInt | None = None  # instead: one grain, with this many regions
    pretraining: Pretraining = Pretraining()
    long_term: LongTerm = LongTerm()
    sequence: Sequence = Sequence()
    ranking: Ranking = Ranking()

    @property
    def unit_length(self) -> bool:
        """The softmax compares cosines, so its vectors are normalised; the paper's are not."""
        return self.objective == "softmax"


_PAPER: dict[str, Any] = {
    "epochs": 10,
    "learning_rate": 0.0005,
    "boosted_epochs": 3,
    "batch": 4096,
    "most_batches": None,
}
RECIPES = {
    "default": Recipe(),
    "paper": Recipe(
        name="paper",
        objective="bpr",
        regions=100,
        pretraining=Pretraining(epochs=500, most_steps=None, learning_rate=0.0005),
        long_term=LongTerm(**_PAPER, content_steps=0),
        sequence=Sequence(
            **_PAPER, dropout=0, id_decay=0, skip_share=0, patience=None, most_events=None
        ),
        ranking=Ranking(enabled=False),
    ),
}


def configured(name: str, changes: Mapping[str, Any]) -> Recipe:
    """A recipe with some settings changed, each named as in `sequence.epochs`."""
    if name not in RECIPES:
        raise DataError(f"there is no recipe {name!r}; choose {' or '.join(RECIPES)}")
    settings = RECIPES[name].model_dump()
    for key, value in changes.items():
        section, _, field = key.rpartition(".")
        table = settings.get(section) if section else settings
        if not isinstance(table, dict) or field not in table:
            known = table if isinstance(table, dict) else settings
            raise DataError(f"there is no training setting {key!r}; expected {', '.join(known)}")
        table[field] = value
    try:
        return Recipe.model_validate(settings)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise DataError(
            f"training setting {key}: {first['msg']}, got {first['input']!r}"
        ) from error
