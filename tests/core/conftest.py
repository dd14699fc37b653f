import pytest

from genet_core.engine import Engine
from genet_core.serialisation.folder import load_model


@pytest.fixture(scope="session")
def model(shop_model):
    return load_model(shop_model)


@pytest.fixture(params=["rank all", "retrieve"])
def retrieval(request, monkeypatch):
    """The shop is small enough to rank whole; also send it the way of a large catalogue."""
    if request.param == "retrieve":
        monkeypatch.setattr("genet_core.engine.RANK_ALL_UP_TO", 0)
        monkeypatch.setattr("genet_core.retrieval.search.EXACT_UP_TO", 20)
        monkeypatch.setattr("genet_core.retrieval.search.ITEMS_AT_ONCE", 100)


@pytest.fixture
def engine(model, retrieval):
    return Engine(model)
