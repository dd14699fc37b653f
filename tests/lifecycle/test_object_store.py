import fsspec
import pytest

from genet_cli.options import local_data
from genet_core.registry.versions import Versions
from genet_service.local import Recommender
from tests.cli.running import BRIEFLY, genet, refusal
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


def test_a_wrong_key_or_place_is_named(bucket):
    wrong_key = {"AWS_SECRET_ACCESS_KEY": "wrong"}
    assert bucket in refusal("models", "list", "--models", bucket, env=wrong_key)
    with pytest.raises(OSError, match="nothing-here"), local_data(f"{bucket}/nothing-here"):
        pass
