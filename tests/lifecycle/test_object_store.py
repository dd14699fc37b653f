import fsspec
import pytest

from genet_cli.options import local_data
from genet_core.registry.versions import Versions
from genet_service.local import Recommender
from tests.cli.running import BRIEFLY, genet, refusal
from tests.lifecycle.undeleting import undeleting
from tests.publishing import publish
from tests.service.processes import PATIENT, RedisServer, Service, until


def test_train_serve_and_archive_in_an_object_store(bucket, shop_data, shop_model, tmp_path):
    models = f"{bucket}/models"
    fsspec.filesystem("s3").put(f"{shop_data}/", f"{bucket}/data/", recursive=True)
    assert "is now current" in genet("train", f"{bucket}/data", "--models", models, *BRIEFLY)
    assert "--redis" in refusal("serve", "--models", models)
    with RedisServer(tmp_path) as redis:
        options = ("--models", models, "--redis", redis.url)
        with Service(tmp_path / "unused", *options, *PATIENT) as service:
            assert service.post("/recommend")["model_version"] == Versions(models).current()
            service.add("u1", "i1")
            assert "Archived 1 live events" in genet("archive", *options)
            following = publish(shop_model, models)
            until(lambda: service.post("/recommend")["model_version"] == following)
            with Recommender(models, redis=redis.url) as recommender:
                assert recommender.recommend("u1").item_ids == service.ids(user_id="u1")


def test_a_delete_that_is_denied_fails_a_prune(bucket, s3_server, shop_model):
    published = [publish(shop_model, bucket) for _ in range(2)]
    with undeleting(s3_server["AWS_ENDPOINT_URL"]) as endpoint:
        env = {"AWS_ENDPOINT_URL": endpoint}
        said = refusal("models", "prune", "--models", bucket, "--keep", 0, env=env)
    assert published[0] in said
    assert "Access Denied" in said
    assert Versions(bucket).ids() == published


def test_a_user_who_may_not_delete_can_write_but_not_remove(bucket, s3_server, monkeypatch):
    with undeleting(s3_server["AWS_ENDPOINT_URL"]) as endpoint:
        monkeypatch.setitem(fsspec.config.conf, "s3", {"endpoint_url": endpoint})
        storage = Versions(bucket).storage
        storage.check_writable()
        storage.write("folder/file", b"kept")
        with pytest.raises(OSError, match="Access Denied"):
            storage.remove("folder")
        assert storage.read("folder/file") == b"kept"


def test_a_wrong_key_or_place_is_named(bucket):
    wrong_key = {"AWS_SECRET_ACCESS_KEY": "wrong"}
    assert bucket in refusal("models", "list", "--models", bucket, env=wrong_key)
    with pytest.raises(OSError, match="nothing-here"), local_data(f"{bucket}/nothing-here"):
        pass
