import resource
import subprocess
import sys
import time

import pytest

from genet_core.registry.versions import Versions
from tests.cli.running import BRIEFLY, GENET, contents, environment, refusal
from tests.publishing import publish

PUBLISH_FOR_EVER = """
import pathlib, sys
from genet_core.registry.versions import Versions
versions, staged = Versions(sys.argv[1]), pathlib.Path(sys.argv[2])
while True:
    (staged / "manifest.json").unlink(missing_ok=True)
    versions.promote(versions.publish(staged).version)
    print(flush=True)
"""


@pytest.fixture
def models(shop_model, tmp_path):
    publish(shop_model, tmp_path / "models")
    return tmp_path / "models"


def no_file_past(size):
    """Makes writes fail as on a full disk, without the privileges that mounting one takes."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_kill_9_leaves_the_folder_as_it_was(shop_data, models, tmp_path):
    before = contents(models)
    command = [*GENET, "train", shop_data, "--models", models, *BRIEFLY]
    env = environment(TMPDIR=str(tmp_path))
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as trainer:
        assert any(line.startswith("Built") for line in trainer.stdout)
        trainer.kill()
    assert contents(models) == before


def test_a_full_disk_leaves_the_folder_as_it_was(shop_data, models):
    before = contents(models)
    train = ("train", shop_data, "--models", models, *BRIEFLY)
    assert "cannot write the new version" in refusal(*train, preexec_fn=no_file_past(100_000))
    assert contents(models) == before


def publisher(models, tmp_path, **options):
    (tmp_path / "staged").mkdir(exist_ok=True)
    for size in (10, 300_000, 20):
        (tmp_path / "staged" / f"{size}.npy").write_bytes(bytes(size))
    command = [sys.executable, "-c", PUBLISH_FOR_EVER, models, tmp_path / "staged"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, **options)


def test_a_disk_that_fills_while_a_version_is_copied_in(models, tmp_path):
    before = contents(models)
    limit = no_file_past(100_000)
    with publisher(models, tmp_path, stderr=subprocess.PIPE, preexec_fn=limit) as process:
        assert b"File too large" in process.communicate(timeout=60)[1]
    assert contents(models) == before


def test_kill_9_at_any_moment_of_publishing_leaves_only_whole_versions(models, tmp_path):
    versions = Versions(models)
    for milliseconds in range(0, 16, 2):
        with publisher(models, tmp_path) as process:
            assert process.stdout.readline()
            time.sleep(milliseconds / 1000)
            process.kill()
        whole = [versions.open(version).manifest.version for version in versions.ids()]
        assert versions.current() in whole[-2:]
