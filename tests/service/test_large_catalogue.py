"""Lists over HTTP from a catalogue so large that an approximate FAISS index finds the candidates.

The model has no ranker, so a list is the nearest items, and rests on the index alone.
"""

import json
import shutil

import faiss
import numpy as np
import pytest

from genet_core.engine import Engine
from genet_core.query import Query
from genet_core.registry.versions import Versions
from genet_core.serialisation.folder import load_model
from tests import synthetic
from tests.cli.running import BRIEFLY, genet
from tests.service.processes import PATIENT, Service, until

ROUTES = {"/recommend": "recommend", "/sequence/next": "next"}
USERS = [f"u{n}" for n in range(40)]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    data, models = synthetic.write(synthetic.shop(2000, 6000), folder / "data"), folder / "models"
    genet("train", data, "--models", models, *BRIEFLY, "--set=ranking.enabled=false")
    with Service(models, *PATIENT) as service:
        yield service


@pytest.fixture(scope="module")
def version(service):
    return Versions(service.models).open().folder


@pytest.fixture(scope="module")
def exact(version):
    return Engine(load_model(version))


def overlap(service, exact, path, **options):
    """The share of exact search's lists that the service's hold. They must be as long."""
    shares = []
    for user in USERS:
        found = service.ids(path, user_id=user, **options)
        expected = exact.ask(Query(ROUTES[path], user, **options)).item_ids
        assert len(set(found)) == len(expected) == options.get("k", 10)
        shares.append(len(set(found) & set(expected)) / len(expected))
    return np.mean(shares)


def test_both_indexes_are_approximate(version):
    plans = json.loads((version / "index.json").read_text())["spaces"]
    assert ["PQ" in plan["factory"] for plan in plans.values()] == [True, True]


@pytest.mark.parametrize("path", ROUTES)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"k": 300},
        {"filter": {"price": {"gt": 40}}},
        {"filter": {"price": {"gt": 90}}},
        {"exclude": [f"i{n}" for n in range(2000)]},
    ],
    ids=["plain", "long", "loose filter", "strict filter", "many excluded"],
)
def test_lists_are_full_and_those_of_exact_search(service, exact, path, options):
    assert overlap(service, exact, path, **options) > 0.97


def test_hidden_items_leave_and_posted_ones_enter_though_the_index_is_frozen(service):
    first, second, *_ = service.ids(user_id="u50")
    attributes = service.http.get(f"/items/{second}").json()["attributes"]
    rows = [{"item_id": first, "hidden": True}, {"item_id": "twin", "attributes": attributes}]
    service.post("/items", items=rows)
    listed = service.ids(user_id="u50", k=1000)
    assert (listed[0], first in listed, "twin" in listed) == (second, False, True)
    service.post("/items", items=[rows[0] | {"hidden": False}, rows[1] | {"hidden": True}])


def test_it_is_the_index_that_finds_them(service, version, exact, tmp_path):
    staged, versions = shutil.copytree(version, tmp_path / "staged"), Versions(service.models)
    (staged / "manifest.json").unlink()
    index = faiss.read_index(str(staged / "taste.faiss"))
    index.reset()
    index.add(exact.model.vectors("taste")[::-1].copy())
    faiss.write_index(index, str(staged / "taste.faiss"))
    versions.promote(misled := versions.publish(staged).version)
    until(lambda: service.post("/recommend")["model_version"] == misled)
    try:
        assert (
            overlap(service, exact, "/recommend") < 0.5 < overlap(service, exact, "/sequence/next")
        )
    finally:
        versions.rollback()
        until(lambda: service.post("/recommend")["model_version"] != misled)
