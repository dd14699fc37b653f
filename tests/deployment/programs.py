import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def plain_environment(**variables):
    return {name: it for name, it in os.environ.items() if "GENET_" not in name} | variables


def composed(**variables):
    """The services of docker-compose.yml, as Compose itself resolves them."""
    command = [program("docker-compose"), "--env-file", os.devnull, "config", "--format", "json"]
    output = subprocess.check_output(command, cwd=ROOT, env=plain_environment(**variables))
    return json.loads(output)["services"]
