"""Redis, the service and Prometheus as plain processes, set up as docker-compose.yml says."""

import json
import re
import shutil
import subprocess
from contextlib import contextmanager

import httpx
import pytest

from tests.deployment.programs import ROOT, composed, program
from tests.publishing import publish
from tests.service.processes import PATIENT, RedisServer, Service, free_port, until


@contextmanager
def prometheus(folder, service):
    shutil.copytree(ROOT / "docker/prometheus", folder / "etc")
    config = folder / "etc/prometheus.yml"
    text = config.read_text().replace("/keys", str(folder)).replace("15s", "200ms")
    config.write_text(text.replace("service:8000", f"127.0.0.1:{service.port}"))
    address = f"127.0.0.1:{free_port()}"
    command = [program("prometheus"), f"--config.file={config}", f"--web.listen-address={address}"]
    with (
        subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process,
        httpx.Client(base_url=f"http://{address}", trust_env=False) as http,
    ):
        try:
            until(lambda: http.get("/-/ready").is_success)
            yield lambda query: http.get("/api/v1/query", params={"query": query}).json()["data"]
        finally:
            process.kill()


@pytest.fixture
def service(tmp_path, shop_model):
    services = composed()
    publish(shop_model, tmp_path / "models")
    (tmp_path / "api_key").write_text("a-key-for-this-test-alone-0123456789\n")
    with RedisServer(tmp_path / "redis", *services["redis"]["command"][1:]) as redis:
        variables = services["service"]["environment"] | {
            "GENET_REDIS": redis.url,
            "GENET_API_KEY_FILE": str(tmp_path / "api_key"),
            "GENET_WORKERS": "1",
        }
        with Service(tmp_path / "models", *PATIENT, env=variables) as service:
            yield service


def test_every_panel_and_alert_finds_its_metrics(service, tmp_path):
    panels = json.loads((ROOT / "docker/grafana/dashboard.json").read_text())["panels"]
    queries = {target["expr"] for panel in panels for target in panel["targets"]}
    queries |= set(re.findall(r"genet_\w+", (ROOT / "docker/prometheus/alerts.yml").read_text()))
    assert service.http.get("/metrics").status_code == 401
    service.http.headers["X-API-Key"] = (tmp_path / "api_key").read_text().strip()

    def without_data():
        listed = service.post("/recommend", user_id="u1")
        service.add("u1", "i1", recommendation_id=listed["recommendation_id"])
        return [one for one in queries if not ask(one.replace("$__rate_interval", "1m"))["result"]]

    with prometheus(tmp_path, service) as ask:
        until(lambda: not without_data(), 40)
        assert ask('up{job="genet"}')["result"][0]["value"][1] == "1"
