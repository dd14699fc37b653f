"""What can be known of docker-compose.yml without a container engine."""

import subprocess
from pathlib import Path

import pytest

from tests.deployment.programs import ROOT, composed, plain_environment


@pytest.fixture(scope="module")
def services():
    return composed()


def test_only_loopback_is_published_and_redis_not_at_all(services):
    published = {
        name: port["host_ip"] for name, one in services.items() for port in one.get("ports", [])
    }
    assert published == dict.fromkeys(["service", "prometheus", "grafana"], "127.0.0.1")
    assert list(services["redis"]["networks"]) == ["state"]


def test_mounted_files_and_build_targets_exist(services):
    for service in services.values():
        for volume in service.get("volumes", []):
            assert volume["type"] == "volume" or Path(volume["source"]).exists()
        if build := service.get("build"):
            assert f" AS {build['target']}\n" in (ROOT / build["dockerfile"]).read_text()


def test_a_data_folder_reaches_both_trainers_read_only(tmp_path):
    services = composed(GENET_DATA=str(tmp_path))
    for name in ("trainer", "retrainer"):
        (data,) = (one for one in services[name]["volumes"] if one["target"] == "/data")
        assert (data["source"], data["read_only"]) == (str(tmp_path), True)


def test_the_key_is_made_once_and_is_private(services, tmp_path):
    command = [part.replace("/keys", str(tmp_path)) for part in services["key"]["command"]]
    keys = set()
    for _ in range(2):
        subprocess.run(command, check=True)
        keys.add((tmp_path / "api_key").read_text())
    assert len(keys) == 1
    assert len(keys.pop()) > 40
    assert (tmp_path / "api_key").stat().st_mode & 0o777 == 0o640


def test_a_data_folder_that_cannot_be_read_is_not_replaced_by_the_demo(tmp_path):
    variables = plain_environment(
        DATA=str(tmp_path / "gone"), GENET_MODELS=str(tmp_path / "models")
    )
    done = subprocess.run([ROOT / "docker/train"], env=variables, capture_output=True, timeout=20)
    assert done.returncode != 0
    assert not (tmp_path / "models").exists()
