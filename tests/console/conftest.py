import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.publishing import publish
from tests.service.processes import PATIENT, Service

KEYS = {"GENET_API_KEY": "write-0123456789abcdef", "GENET_READ_KEY": "read-0123456789abcdef"}
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture(scope="module")
def service(shop_model, tmp_path_factory):
    """A service with keys. Its `http` may write."""
    models = tmp_path_factory.mktemp("console") / "models"
    publish(shop_model, models)
    with Service(models, *PATIENT, env=KEYS) as service:
        service.api_key, service.read_key = KEYS.values()
        service.http.headers["X-API-Key"] = service.api_key
        yield service


@pytest.fixture
def visit(browser, service):
    """Opens the console, by default with the read key, which makes any write fail its test.

    So does a script error, a breach of the content policy, or a request to another host.
    """
    contexts, faults = [], []

    def visit(address="", key=service.read_key, **device):
        contexts.append(context := browser.new_context(**device))
        if key:
            context.add_init_script(f"sessionStorage['genet-key'] ??= {json.dumps(key)}")
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line))
        page.on("request", lambda sent: sent.url.startswith(service.url) or faults.append(sent))
        page.on("response", lambda reply: key and reply.status == 403 and faults.append(reply))
        page.goto(f"{service.url}/#{address}")
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []
