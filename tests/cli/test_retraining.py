"""From live traffic to a new version and back, against a running service."""

import shutil
from contextlib import ExitStack, closing

import polars as pl
import pytest

from genet_core.registry.versions import Versions
from genet_core.serialisation.folder import load_model
from genet_service.store.location import open_store
from tests.cli.running import BRIEFLY, genet, refusal
from tests.publishing import publish
from tests.service.processes import PATIENT, RedisServer, Service, until


@pytest.fixture(params=["sqlite", "redis"])
def live(request, shop_model, tmp_path):
    """A running service, and the options that name its folder and its store."""
    models = tmp_path / "models"
    publish(shop_model, models)
    with ExitStack() as stack:
        redis = stack.enter_context(RedisServer(tmp_path)).url if request.param == "redis" else None
        store = ("--redis", redis) if redis else ()
        yield stack.enter_context(Service(models, *store, *PATIENT)), ("--models", models, *store)


def backlog(options):
    with closing(open_store(options[1], options[3] if options[2:] else None)) as store:
        return store.backlog()


def follow(service, version):
    until(lambda: service.post("/recommend")["model_version"] == version)


def archived(models):
    return pl.read_parquet(models / "archive" / "events-*.parquet")


def test_no_event_is_lost_or_doubled_and_an_erased_user_stays_out(live, shop_data):
    service, options = live
    versions, trained = Versions(service.models), service.history("u1")
    service.post("/items", items=[{"item_id": "fresh", "attributes": {"brand": "Novel"}}])
    service.post("/users", users=[{"user_id": "newcomer", "friends": ["u1", "u2"]}])
    service.add("u1", "i1", "i2", "i1")
    service.add("u2", "i3")
    service.post("/sequence/next", session_id="visit", item_id="i7")
    assert "Archived 5 live events" in genet("archive", *options)
    assert backlog(options) == 0

    service.post("/sequence/next", session_id="visit", user_id="newcomer", item_id="fresh")
    service.add("u1", "fresh")
    service.add("u3", "i1")
    assert all(service.http.delete(f"/users/{user}").is_success for user in ("u2", "u3"))
    service.add("u3", "i2")
    assert "From the service: 7 events" in genet("train", shop_data, *options, *BRIEFLY)
    assert backlog(options) == 0
    assert sorted(archived(service.models)["user_id"]) == ["newcomer"] * 2 + ["u1"] * 4 + ["u3"]

    service.add("u1", "i9")
    old, new = versions.ids()
    expected = [*trained, "i1", "i2", "i1", "fresh", "i9"]
    genet("models", "promote", new, *options[:2])
    follow(service, new)
    assert (service.history("u1"), service.history("newcomer")) == (expected, ["i7", "fresh"])
    user, item = (service.http.get(path).json() for path in ("/users/u1", "/items/fresh"))
    assert [event["live"] for event in user["history"][-5:]] == [False] * 4 + [True]
    assert (item["new"], item["attributes"]) == (False, {"brand": ["Novel"]})
    assert load_model(versions.open().folder).user_ids.rows(["u2"]).tolist() == [-1]
    assert "u2" not in (versions.open().folder / "manifest.json").read_text()
    assert (service.history("u3"), service.http.get("/users/u3").json()["trained"]) == (
        ["i2"],
        True,
    )

    genet("models", "rollback", *options[:2])
    follow(service, old)
    assert service.history("u3") == ["i2"]
    assert (service.history("u1"), service.history("newcomer")) == (expected, ["i7", "fresh"])


@pytest.mark.parametrize("live", ["redis"], indirect=True)
def test_export_gives_what_the_service_gives(live, tmp_path):
    service, options = live
    service.add("u1", "i200", "i201")
    service.add("=1+1", "i5")
    genet("archive", *options)
    hidden = service.ids(user_id="u0")[0]
    service.post("/items", items=[{"item_id": hidden, "hidden": True}])
    assert all(service.http.delete(f"/users/{user}").is_success for user in ("u2", "u3"))
    service.add("u3", "i2")

    lists, vectors = tmp_path / "lists.parquet", tmp_path / "vectors.csv"
    genet("export", *options, "--out", lists, "--k", "7", "--embeddings", vectors)
    table = pl.read_parquet(lists)
    by_user = dict(table.group_by("user_id").agg("item_id").iter_rows())
    assert by_user.keys() == {f"u{number}" for number in range(300)} - {"u2"} | {"=1+1"}
    assert table["rank"].to_list() == [*range(1, 8)] * 300
    assert hidden not in table["item_id"]
    for user in ("u0", "u1", "u3", "=1+1"):
        assert by_user[user] == service.ids(user_id=user, k=7)
    counts = pl.read_csv(vectors).group_by("kind", "space").len().sort("kind", "space").rows()
    assert counts == [("item", "sequence", 239), ("item", "taste", 239), ("user", "taste", 298)]

    assert "--redis" in refusal("export", *options[:2], "--out", lists)
    assert "--redis" in refusal("train", tmp_path, *options[:2])
    service.add("u1", "i4")
    assert "--take-over" in refusal("archive", "--models", tmp_path / "stranger", *options[2:])
    genet("archive", "--models", shutil.copytree(service.models, tmp_path / "copy"), *options[2:])
    assert backlog(options) == 2
    moved = ("--models", service.models.rename(tmp_path / "moved"), *options[2:])
    genet("archive", *moved)
    assert backlog(moved) == 0
