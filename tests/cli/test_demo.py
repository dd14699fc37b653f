import subprocess

import httpx

from tests.cli.running import GENET, environment, refusal
from tests.publishing import publish
from tests.service.processes import free_port, until


def test_a_demo_that_was_trained_before_is_served_at_once(shop_model, tmp_path):
    version, port = publish(shop_model, tmp_path / "genet/demo/models"), free_port()
    env = environment(XDG_CACHE_HOME=str(tmp_path), GENET_PORT=str(port))
    with subprocess.Popen([*GENET, "demo"], env=env) as demo:
        try:
            url = f"http://127.0.0.1:{port}/recommend"
            reply = until(lambda: httpx.post(url, json={}, trust_env=False), 120)
        finally:
            demo.terminate()
    assert reply.json()["model_version"] == version
    assert not (tmp_path / "genet/demo/data").exists()


def test_a_demo_whose_training_fails_does_not_serve(tmp_path):
    gone = f"redis://127.0.0.1:{free_port()}"
    assert gone in refusal("demo", "--redis", gone, env={"XDG_CACHE_HOME": str(tmp_path)})
    assert (tmp_path / "genet/demo/data/interactions.csv").exists()
