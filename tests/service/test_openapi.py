"""The OpenAPI document and docs/api.md, held to the running service."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.service.processes import PATIENT

README = Path(__file__).parents[2] / "README.md"
REFERENCE = README.parent / "docs" / "api.md"
EXAMPLE = re.compile(r"```sh\n(curl .*?)```(?:\s*```json\n(.*?)```)?", re.DOTALL)
CHECKS = "not_a_server_error,response_schema_conformance,content_type_conformance"


@pytest.fixture(scope="module")
def service(new_service):
    with new_service(*PATIENT) as service:
        yield service


def shape(value):
    if isinstance(value, dict):
        return {name: {} if name == "attributes" else shape(part) for name, part in value.items()}
    return shape(value[0]) if isinstance(value, list) and value else None


def test_the_examples_of_the_reference_and_the_readme_run_as_shown(service):
    examples = EXAMPLE.findall(REFERENCE.read_text())
    headline = re.findall(r"^curl .*", README.read_text(), re.MULTILINE)
    assert len(examples) > 8 > len(headline) > 0
    for command, shown in [*examples, *((line, "") for line in headline)]:
        _, url, *options = shlex.split(command.replace("\\\n", " "))
        options = dict(zip(options[::2], options[1::2], strict=True))
        method = options.get("-X", "POST" if "--json" in options else "GET")
        path = url.removeprefix("localhost:8000")
        reply = service.http.request(method, path, content=options.get("--json"))
        assert reply.status_code == json.loads(shown or "{}").get("status", 0) or reply.is_success
        assert not shown or shape(reply.json()) == shape(json.loads(shown)), command


def test_the_reference_names_every_route_and_field(service):
    document, text = service.http.get("/openapi.json").json(), REFERENCE.read_text()
    schemas = document["components"]["schemas"]
    bodies = [schema for name, schema in schemas.items() if name.endswith(("Request", "Row"))]
    fields = {f"`{field}`" for body in bodies for field in body["properties"]}
    assert [name for name in [*document["paths"], *fields] if name not in text] == []


def test_every_body_has_an_example_that_works(service):
    document = service.http.get("/openapi.json").json()
    posts = {path: item["post"] for path, item in document["paths"].items() if "post" in item}
    assert len(posts) == 7
    for path, operation in posts.items():
        name = operation["requestBody"]["content"]["application/json"]["schema"]["$ref"]
        service.post(path, **document["components"]["schemas"][name.split("/")[-1]]["examples"][0])


def test_schemathesis_finds_no_server_error(service, tmp_path):
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json"]
    command += ["--checks", CHECKS, "--seed", "1", "--max-examples", "15"]
    command += ["--phases", "examples,fuzzing", "--generation-database", "none"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=300)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-2000:]
    assert service.metric("genet_requests_total") > 100
    assert service.metric("genet_requests_total", status="500") == 0


def test_the_schemas_load_without_the_server():
    code = "import sys, genet_service.schemas; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"fastapi", "numba", "numpy", "redis"} & set(loaded)
