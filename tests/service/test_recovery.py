"""A store that is emptied, put back from a backup or exchanged, under real services."""

import shutil
import time
from contextlib import closing
from pathlib import Path

import pytest

from genet_core.registry.versions import Versions
from genet_service.archive.archiving import archive
from genet_service.archive.opening import open_served
from genet_service.local import Recommender
from genet_service.store.location import open_store
from genet_service.store.stamps import EVERY_BUCKET, Stamps
from tests.cli.running import genet, refusal
from tests.publishing import publish
from tests.service.processes import PATIENT, RedisCluster, RedisServer, Service, free_port, until


@pytest.fixture
def redis(tmp_path):
    with RedisServer(tmp_path / "redis") as server:
        yield server


def archive_now(models, url=None):
    with closing(open_served(Versions(models), url, None)) as keeper:
        return archive(keeper)


def send_everything(service):
    """Something of each kind that the store holds."""
    service.post("/items", items=[{"item_id": "fresh", "attributes": {"size": "XL"}}])
    service.post("/items", items=[{"item_id": "numbered", "attributes": {"size": 42}}])
    service.post("/users", users=[{"user_id": "ann", "attributes": {"age": 3}, "friends": ["u1"]}])
    service.add("ann", "i1", "fresh", "i1")
    service.add("u1", "i7", event_id="once")
    service.post("/sequence/next", session_id="visit", item_id="i9")
    remove(service, "i3", "u2")


def remove(service, item_id, user_id):
    service.post("/items", items=[{"item_id": item_id, "hidden": True}])
    assert service.http.delete(f"/users/{user_id}").status_code == 204


def state_of(service):
    """Refilled counts lack erased users and links from trained histories, so lists may shift."""
    paths = "/items/fresh", "/items/numbered", "/items/i3", "/users/ann", "/users/u1"
    found = {path: service.http.get(path).json() for path in paths}
    askers = {"user_id": "ann"}, {"user_id": "u2"}, {"session_id": "visit"}
    return found, [service.post("/recommend", **asker)["source"] for asker in askers]


def assert_removed(service, item_id, user_id):
    assert item_id not in service.ids(k=1000)
    assert service.post("/recommend", user_id=user_id)["source"] == "popular"


def recovered(service):
    until(lambda: service.http.get("/items/i0").is_success)
    until(lambda: service.log.read_text().count("serving version") >= 2 * len(service.workers()))


def restore(redis, backup=None):
    redis.kill()
    (redis.folder / "dump.rdb").unlink(missing_ok=True)
    if backup:
        (redis.folder / "dump.rdb").write_bytes(backup)
    redis.start()


def backup_of(redis):
    redis.client.save()
    return (redis.folder / "dump.rdb").read_bytes()


@pytest.mark.parametrize("loss", ["emptied", "older"])
def test_running_workers_refill_redis_and_put_back_what_was_not_archived(models, redis, loss):
    with Service(models, "--redis", redis.url, "--workers", "2", *PATIENT) as service:
        service.add("u2", "i5")
        backup = backup_of(redis) if loss == "older" else None
        send_everything(service)
        archive_now(models, redis.url)
        remove(service, "i4", "u3")
        shutil.rmtree(models / "archive" / "journal")  # Now only the workers know of these two.
        before = state_of(service)
        restore(redis, backup)
        assert_removed(service, "i4", "u3")
        recovered(service)
        assert state_of(service) == before
        assert service.add("u1", "i7", event_id="once")["duplicates"] == 1
        assert service.metric("genet_store_recoveries_total") == 2
    with Recommender(models, redis=redis.url) as recommender:
        assert {"i3", "i4"}.isdisjoint(recommender.recommend(k=1000).item_ids)
        assert {recommender.recommend(user).source for user in ("u2", "u3")} == {"popular"}


def test_a_backup_that_is_newer_than_the_archive_brings_no_removal_back(models, redis):
    with Service(models, "--redis", redis.url, *PATIENT) as service:
        archive_now(models, redis.url)
        service.add("u2", "i5")
        backup = backup_of(redis)
        remove(service, "i3", "u2")
    restore(redis, backup)
    with Service(models, "--redis", redis.url, *PATIENT) as service:
        assert_removed(service, "i3", "u2")
        assert service.http.get("/users/u2").status_code == 404


def test_a_shard_that_loses_its_data_is_refilled_alone(models, tmp_path):
    with RedisCluster(tmp_path) as cluster, Service(models, "--redis", cluster.url, *PATIENT) as s:
        send_everything(s)
        archive_now(models, cluster.url)
        names = [f"new{n}" for n in range(30)]
        s.post("/events", events=[{"user_id": name, "item_id": "i1"} for name in names])
        before, emptied = state_of(s), cluster.owner("genet:{64}:")
        lost = {key.decode().rpartition(":")[2] for key in emptied.client.keys("*:user:new*")}
        emptied.client.flushall()
        recovered(s)
        assert state_of(s) == before
        assert 0 < len(lost) < len(names)
        assert {name for name in names if s.http.get(f"/users/{name}").is_error} == lost


def test_a_deleted_sqlite_file_takes_no_write_and_is_refilled_at_the_next_start(models):
    with Service(models, *PATIENT) as service:
        send_everything(service)
        archive_now(models)
        remove(service, "i4", "u3")
        before = state_of(service)
        (models / "live.sqlite").unlink()
        reply = service.http.post("/events", json={"events": [{"user_id": "a", "item_id": "i1"}]})
        assert reply.status_code == 503
        until(lambda: "restart the service" in service.log.read_text())
    with Service(models, *PATIENT) as service:
        assert state_of(service) == before
        assert_removed(service, "i4", "u3")


def test_serving_with_redis_moves_all_of_sqlite_there(models, redis):
    with Service(models, *PATIENT) as service:
        send_everything(service)
        before, listed = state_of(service), service.post("/recommend", user_id="ann")["items"]
        options = "--models", models, "--redis", redis.url
        assert "is in use" in refusal("serve", *options, "--port", free_port())
        assert "genet serve" in refusal("archive", *options)
    with Service(models, "--redis", redis.url, *PATIENT) as service:
        assert state_of(service) == before
        assert service.post("/recommend", user_id="ann")["items"] == listed
        assert service.add("u1", "i7", event_id="once")["duplicates"] == 1
    assert not list(models.glob("live.sqlite*"))
    assert redis.url in refusal("serve", "--models", models, "--port", free_port())


def test_events_sent_to_an_emptied_redis_count_once_after_a_training(models, redis, shop_model):
    with Service(models, "--redis", redis.url, *PATIENT) as service:
        restore(redis)
        recovered(service)
        service.add("ann", "i1", "i2")
        absorbed = archive_now(models, redis.url).absorbed(())
        version = publish(shop_model, models, absorbed=absorbed)  # as if it had learnt them
        service.add("ann", "i3")
        until(lambda: service.post("/recommend")["model_version"] == version)
        assert service.history("ann") == ["i3"]


def test_events_show_after_a_clock_that_ran_ahead_and_a_restored_backup(models, redis, shop_model):
    with Service(models, "--redis", redis.url, *PATIENT):
        backup = backup_of(redis)
        with closing(open_store(models, redis.url)) as store:
            Stamps(store.guard).advance(
                dict.fromkeys(EVERY_BUCKET, int(time.time() + 7200) * 10**6)
            )
        publish(shop_model, models, absorbed=archive_now(models, redis.url).absorbed(()))
    restore(redis, backup)
    with Service(models, "--redis", redis.url, *PATIENT) as service:
        service.add("ann", "i1")
        assert service.history("ann") == ["i1"]


def test_a_second_shop_needs_a_prefix_of_its_own(models, redis, shop_model, shop_data, tmp_path):
    publish(shop_model, other := tmp_path / "other" / "models")
    options = "--models", other, "--redis", redis.url
    with Service(models, "--redis", redis.url, *PATIENT) as first:
        first.post("/items", items=[{"item_id": "ours"}])
        for command in (("serve", "--port", free_port()), ("train", shop_data), ("archive",)):
            assert "--redis-prefix of its own" in refusal(*command, *options)
        with Service(other, "--redis", redis.url, "--redis-prefix", "second", *PATIENT) as second:
            assert second.http.get("/items/ours").status_code == 404
            assert second.http.delete("/users/u1").is_success
        assert first.history("u1")
    assert "another line" in refusal("archive", *options, "--redis-prefix", "genet")
    assert "--redis-prefix second:" in refusal("archive", *options, "--redis-prefix", "unused")


def test_a_copy_never_trims_and_a_new_folder_can_take_the_store_over(models, redis, tmp_path):
    copy, new, url = tmp_path / "copy", tmp_path / "new", ("--redis", redis.url)
    with Service(models, *url, *PATIENT) as service:
        service.add("ann", "i1", "i2")
        remove(service, "i3", "u2")
        shutil.copytree(models, copy)
        assert not archive_now(copy, redis.url).trimmed
        assert service.metric("genet_event_backlog") == 2
        assert archive_now(models, redis.url).trimmed
        service.add("ann", "i4")
    assert "older copy" in refusal("archive", "--models", copy, *url)
    assert "Archived 3 live events" in genet("archive", "--models", new, *url, "--take-over")
    live = archive_now(new, redis.url).live
    assert live.events["item_id"].to_list() == ["i1", "i2", "i4"]
    assert (list(live.posted.removals.flags), list(live.posted.removals.erased)) == (["i3"], ["u2"])


def test_a_recommender_outlives_an_emptied_redis(models, redis):
    with Service(models, "--redis", redis.url, *PATIENT) as service:
        send_everything(service)
        archive_now(models, redis.url)
    with Recommender(models, redis=redis.url) as recommender:
        redis.client.flushall()
        listed = set(recommender.recommend("ann", k=1000).item_ids)
        assert ("numbered" in listed, listed & {"i1", "i3", "fresh"}) == (True, set())


def test_an_erased_users_events_are_in_no_sqlite_file(models):
    with Service(models, *PATIENT) as service:
        service.add("ann", "i1", event_type="a-secret-deed")
        files = lambda: b"".join(map(Path.read_bytes, models.glob("live.sqlite*")))  # noqa: E731
        assert b"a-secret-deed" in files()
        assert service.http.delete("/users/ann").status_code == 204
        assert b"a-secret-deed" not in files()


def test_the_note_of_the_store_holds_no_password(models, guarded_redis):
    with Service(models, "--redis", guarded_redis.url, *PATIENT) as service:
        service.add("ann", "i1")
        assert archive_now(models, guarded_redis.url).added == 1
    assert "hunter2" not in (models / "live.json").read_text() + service.log.read_text()
