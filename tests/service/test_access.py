import json
import subprocess
import sys

import pytest

from tests.service.processes import PATIENT, free_port, until

KEY, READ_KEY = "the-api-key", "the-read-key"
CLOSED = free_port()
READS = [
    ("POST", "/recommend", {"user_id": "u1", "session_id": "s", "paginate": True}),
    ("POST", "/sequence/next", {"user_id": "u1"}),
    ("POST", "/sequence/next", {"items": ["i1"]}),
    ("POST", "/similar", {"item_id": "i1"}),
    *[("GET", path, None) for path in ("/metrics", "/model", "/users/u1", "/items/i1")],
]
WRITES = [
    ("POST", "/sequence/next", {"user_id": "u2", "item_id": "i1"}),
    ("POST", "/sequence/next", {"user_id": "u2", "session_id": "s"}),
    *[("POST", f"/{kind}", {kind: []}) for kind in ("events", "items", "users")],
    ("DELETE", "/users/u3", None),
]


@pytest.fixture(scope="module")
def guarded(new_service, tmp_path_factory):
    (file := tmp_path_factory.mktemp("keys") / "key").write_text(KEY + "\n")
    keys = {"GENET_API_KEY_FILE": str(file), "GENET_READ_KEY": READ_KEY}
    with new_service(*PATIENT, env=keys) as service:
        yield service


@pytest.mark.parametrize("call", READS + WRITES, ids=str)
def test_each_key_opens_what_it_should(guarded, call):
    method, path, body = call

    def status(**headers):
        return guarded.http.request(method, path, json=body, headers=headers).status_code

    assert status() == status(**{"x-api-key": KEY[:-1]}) == status(authorization=KEY) == 401
    assert status(**{"x-api-key": READ_KEY}) == (200 if call in READS else 403)
    assert {status(**{"x-api-key": KEY}), status(authorization=f"bearer {KEY}")} <= {200, 204}


@pytest.mark.parametrize("method", ["PUT", "PATCH", "POST", "DELETE", "PURGE"])
@pytest.mark.parametrize("path", ["/items/i1", "/recommend/later", "/console/later"])
def test_a_write_is_closed_before_its_route_is_looked_for(guarded, method, path):
    keys = [{}, {"x-api-key": READ_KEY}, {"x-api-key": KEY}]
    statuses = [guarded.http.request(method, path, headers=key).status_code for key in keys]
    assert statuses in ([401, 403, 404], [401, 403, 405])


@pytest.mark.parametrize(
    "path",
    ["/", "/health/live", "/health/ready", "/docs", "/docs/swagger-ui.css", "/openapi.json"],
)
def test_probes_and_pages_need_no_key(guarded, path):
    assert guarded.http.get(path).status_code == 200


def test_static_folders_open_nothing_else(guarded):
    for path in ("/console/%2e%2e/settings.py", "/console/%2e%2e/users/u1", "/docs/%00"):
        assert guarded.http.get(path).status_code == 404
    assert "default-src 'self'" in guarded.http.get("/").headers["content-security-policy"]


def test_logs_are_json_with_request_ids_and_without_keys_or_ids(guarded):
    headers = {"x-api-key": KEY, "x-request-id": "trace-7"}
    assert guarded.http.get("/users/private", headers=headers).headers["x-request-id"] == "trace-7"
    text = until(lambda: "trace-7" in (log := guarded.log.read_text()) and log)
    (entry,) = [e for e in map(json.loads, text.splitlines()) if e.get("request_id") == "trace-7"]
    assert (entry["route"], entry["status"]) == ("/users/{user_id}", 404)
    assert not any(secret in text for secret in (KEY, READ_KEY, "private"))


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "https://elsewhere.example"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
        ({"host": "rebound.example", "origin": "http://rebound.example"}, 403),
        ({"host": "127.0.0.1.rebound.example"}, 403),
        ({"content-type": "text/plain"}, 415),
    ],
)
def test_other_sites_cannot_use_a_keyless_service(sqlite_service, fresh, headers, status):
    name, http = fresh(), sqlite_service.http
    body = json.dumps({"events": [{"user_id": name, "item_id": "i1"}]})
    reply = http.post("/events", content=body, headers=headers)
    assert (reply.status_code, http.get(f"/users/{name}").status_code) == (status, 404)
    assert "access-control-allow-origin" not in reply.headers
    assert http.get("/users/u1", headers=headers).status_code == (403 if status == 403 else 200)


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1:8000", "[::1]:8000"])
def test_its_own_pages_can(sqlite_service, host):
    headers = {"host": host, "origin": f"http://{host}"}
    assert sqlite_service.http.post("/recommend", json={}, headers=headers).status_code == 200


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--host", "0.0.0.0", "--models", "absent"], "GENET_API_KEY"),
        (["--read-key", "r"], "set both"),
        (["--models", "absent"], "genet train"),
        (["--redis", f"redis://:hunter2@127.0.0.1:{CLOSED}"], "Redis at redis://127.0.0.1"),
        (["--redis", "localhost"], "redis://localhost:6379"),
        (["--redis", f"redis://127.0.0.1:{CLOSED}", "--redis-prefix", "{a}"], "--redis-prefix"),
    ],
)
def test_a_mistake_stops_the_start_with_a_message(guarded, tmp_path, options, advice):
    command = [sys.executable, "-m", "genet_cli", "serve", "--models", guarded.models, *options]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, cwd=tmp_path)
    assert (done.returncode, advice in done.stderr) == (1, True)
    assert not any(word in done.stderr for word in ("Traceback", "hunter2"))
