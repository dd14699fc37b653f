"""What a released GENET stored opens whole. Never record these files again, or drop one."""

import json
import tarfile
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pytest

from tests.cli.running import BRIEFLY, run
from tests.released import traffic
from tests.released.record import serve_version
from tests.service.processes import PATIENT, RedisServer, Service

RECORDINGS = sorted(Path(__file__).parent.glob("*.tar.xz"))
KEPT_EVENTS = [
    event
    for stage in traffic.STAGES
    for event in stage["events"]
    if event.get("user_id") not in traffic.ERASED
]


class Shop(NamedTuple):
    service: Service
    store: tuple
    data: Path
    answers: dict


@pytest.fixture(
    scope="module",
    params=[(recording, store) for recording in RECORDINGS for store in ("sqlite", "redis")],
    ids=lambda param: f"{param[0].name.removesuffix('.tar.xz')}-{param[1]}",
)
def shop(request, tmp_path_factory):
    (recording, kind), root = request.param, tmp_path_factory.mktemp("released")
    with tarfile.open(recording) as archive:
        archive.extractall(root, filter="data")
    with ExitStack() as stack:
        folder = root / kind
        store = ("--redis", stack.enter_context(RedisServer(folder)).url) if kind == "redis" else ()
        service = stack.enter_context(Service(folder / "models", *store, *PATIENT))
        yield Shop(service, store, root / "data", json.loads((folder / "answers.json").read_text()))


def holds(found, recorded):
    """Whether a reply has all that the recorded one had. Later releases may add fields."""
    if isinstance(recorded, dict):
        return all(key in found and holds(found[key], value) for key, value in recorded.items())
    if isinstance(recorded, list):
        return len(found) == len(recorded) and all(map(holds, found, recorded, strict=True))
    return found == recorded


def assert_same_list(reply, recorded):
    """Another processor rounds differently, so two items that nearly tie may change places."""
    found, expected = (
        {item["item_id"]: item["score"] for item in one["items"]} for one in (reply, recorded)
    )
    assert reply["source"] == recorded["source"]
    assert found == pytest.approx(expected, abs=1e-3)
    assert [expected[id_] for id_ in found] == pytest.approx(list(expected.values()), abs=5e-5)


def assert_removals_hold(service):
    catalogue = service.ids(k=1000)
    assert {"i18", "fresh", "thé/7"} <= set(catalogue)
    assert len(set(catalogue) - set(traffic.HIDDEN)) == len(catalogue) == 360
    for user_id in traffic.ERASED:
        assert service.http.get(f"/users/{user_id}").status_code == 404
        assert service.post("/recommend", user_id=user_id)["source"] == "popular"


def test_each_version_gives_the_lists_that_it_gave(shop):
    assert len(shop.answers) == 2
    for version, answers in shop.answers.items():
        serve_version(shop.service, version)
        for (path, body), recorded in zip(traffic.LISTS, answers["lists"], strict=True):
            assert_same_list(shop.service.post(path, **body), recorded)


def test_each_version_knows_every_event_profile_item_and_removal(shop):
    for version, answers in shop.answers.items():
        serve_version(shop.service, version)
        for kind, ids in (("users", traffic.USERS), ("items", traffic.ITEMS)):
            for id_, recorded in zip(ids, answers[kind], strict=True):
                found = shop.service.http.get(f"/{kind}/{id_}").json()
                assert holds(found, recorded), (found, recorded)
        assert_removals_hold(shop.service)
    evaluation = shop.service.http.get("/model").json()["evaluation"]
    assert evaluation["studies"][0]["split"] == "leave-one-out"


def test_retraining_learns_each_event_once_and_the_old_versions_still_serve(shop):
    service, (*_, newest) = shop.service, shop.answers
    done = run("train", shop.data, "--models", service.models, *shop.store, *BRIEFLY)
    assert done.returncode == 0, done.stderr
    assert f"From the service: {len(KEPT_EVENTS)} events" in done.stdout
    assert "Not comparing" not in done.stderr
    archived = pl.read_parquet(service.models / "archive" / "events-*.parquet")
    assert sorted(archived["item_id", "timestamp"].rows()) == sorted(
        (event["item_id"], event["timestamp"]) for event in KEPT_EVENTS
    )

    retrained = max(path.name for path in (service.models / "versions").iterdir())
    assert retrained > newest
    for version in (retrained, newest):
        serve_version(service, version)
        assert_removals_hold(service)
        for user_id, recorded in zip(traffic.USERS, shop.answers[newest]["users"], strict=True):
            found = service.http.get(f"/users/{user_id}").json()
            assert service.history(user_id) == [event["item_id"] for event in recorded["history"]]
            assert sorted(found["friends"]) == sorted(recorded["friends"])
            assert found["attributes"] == recorded["attributes"]
        for item_id, recorded in zip(traffic.ITEMS, shop.answers[newest]["items"], strict=True):
            found = service.http.get(f"/items/{item_id}").json()
            assert found["attributes"] == recorded["attributes"]
