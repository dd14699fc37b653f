import uuid

import pytest

from tests.publishing import publish
from tests.service.processes import PATIENT, GuardedRedis, RedisCluster, RedisServer, Service


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="session")
def valkey_server(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("valkey"), program="valkey-server") as server:
        yield server


@pytest.fixture(scope="session")
def guarded_redis(tmp_path_factory):
    """Over TLS, for a user who is limited to prefixes that start with `genet`."""
    with GuardedRedis(tmp_path_factory.mktemp("guarded")) as server:
        yield server


@pytest.fixture(scope="session")
def redis_cluster(tmp_path_factory):
    with RedisCluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def models(shop_model, tmp_path):
    publish(shop_model, tmp_path / "models")
    return tmp_path / "models"


@pytest.fixture(scope="session")
def new_service(shop_model, tmp_path_factory):
    """Makes a service, not yet started, of a fresh models folder."""

    def make(*options, env=None):
        models = tmp_path_factory.mktemp("service") / "models"
        publish(shop_model, models)
        return Service(models, *options, env=env)

    return make


@pytest.fixture(scope="session")
def sqlite_service(new_service):
    with new_service("--workers", "2", *PATIENT) as service:
        yield service


@pytest.fixture(scope="session")
def redis_service(new_service, redis_server):
    with new_service("--workers", "2", "--redis", redis_server.url, *PATIENT) as service:
        yield service


@pytest.fixture(params=["sqlite", "redis"])
def service(request):
    """Two workers, shared by many tests: use fresh ids, and unhide what you hide."""
    return request.getfixturevalue(f"{request.param}_service")


@pytest.fixture
def fresh():
    return lambda: uuid.uuid4().hex
