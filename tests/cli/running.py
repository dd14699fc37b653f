"""The `genet` command, run as a user would."""

import os
import subprocess
import sys

GENET = [sys.executable, "-m", "genet_cli"]
SHORT = {
    "pretraining.epochs": 1,
    "long_term.epochs": 1,
    "sequence.epochs": 2,
    "ranking.steps": 40,
    "long_term.content_steps": 10,
}
BRIEFLY = [f"--set={key}={value}" for key, value in SHORT.items()]


def environment(**variables):
    return {k: v for k, v in os.environ.items() if not k.startswith("GENET_")} | variables


def run(*arguments, env=None, **options):
    command = [*GENET, *map(str, arguments)]
    done = subprocess.run(
        command, capture_output=True, text=True, env=environment(**env or {}), **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def genet(*arguments, **options):
    """The output of a command that must succeed."""
    done = run(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refusal(*arguments, **options):
    """The last line of a command that must fail."""
    done = run(*arguments, **options)
    assert done.returncode > 0, done.stdout
    return done.stderr.splitlines()[-1]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
