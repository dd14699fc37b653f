"""The scripts around `genet train`, with a stand-in that ends with a given exit status."""

import os
import subprocess

import pytest
import yaml

from tests.deployment.programs import ROOT, plain_environment

TRAIN, PRUNE = "train", "models prune"
GENET = """#!/bin/sh
case $1 in
train) echo train; exit $STATUS ;;
*) echo "$1 $2" ;;
esac
"""
SLEEP = """#!/bin/sh
echo >>"$DATA/nights"
[ "$(wc -l <"$DATA/nights")" -le 2 ]
"""


def ran(command, status, folder):
    """The stand-in for `sleep` fails on the third night, which ends the retrainer's loop."""
    for name, script in {"genet": GENET, "sleep": SLEEP}.items():
        (folder / name).write_text(script)
        (folder / name).chmod(0o755)
    variables = plain_environment(DATA=str(folder), STATUS=str(status))
    variables["PATH"] = f"{folder}:{os.environ['PATH']}"
    return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=20)


@pytest.mark.parametrize(
    ("status", "night", "failures"),
    [(0, [TRAIN, PRUNE], 0), (3, [TRAIN, PRUNE], 0), (1, [TRAIN], 2)],
)
def test_the_compose_retrainer_carries_on(status, night, failures, tmp_path):
    done = ran([ROOT / "docker/train", "every", "1"], status, tmp_path)
    assert done.stdout.splitlines() == night * 2
    assert done.stderr.count("Retraining failed.") == failures


@pytest.mark.parametrize(
    ("status", "night"), [(0, [TRAIN, PRUNE]), (3, [TRAIN, PRUNE]), (1, [TRAIN])]
)
def test_the_kubernetes_job_prunes_after_a_refusal_and_does_not_retry_it(status, night, tmp_path):
    objects = yaml.safe_load_all((ROOT / "docker/kubernetes.yml").read_text())
    (job,) = (one["spec"]["jobTemplate"]["spec"] for one in objects if one["kind"] == "CronJob")
    (trainer,), (rule,) = job["template"]["spec"]["containers"], job["podFailurePolicy"]["rules"]
    done = ran(trainer["command"], status, tmp_path)
    assert (done.returncode, done.stdout.splitlines()) == (status, night)
    assert (rule["action"], rule["onExitCodes"]["values"]) == ("FailJob", [3])
    assert rule["onExitCodes"]["containerName"] == trainer["name"]
