"""The peers live in virtual environments of their own, since their pins clash with GENET's."""

import sys
import sysconfig
from pathlib import Path

from benchmarks.markdown import progress
from benchmarks.processes import Command, run

SCRIPTS = Path(__file__).with_name("external")
INSTALL_TORCH = Path(__file__).parents[1] / "scripts" / "install-torch"
MODELS_PYTHON = "python3.12"  # RecTools and LightFM have no builds for GENET's Python.
PIP = ("-m", "pip", "install", "--quiet")


def for_servers(cache: Path) -> Path:
    """A Python with Cornac and libserving, which needs none of LibRecommender's TensorFlow."""
    python = cache / "servers" / "bin" / "python"
    servers = "cornac==3.0.1", "flask", "gunicorn", "sanic", "pydantic", "ujson", "faiss-cpu"
    # Its last wheel is for Python 3.11, but libserving has no compiled code.
    site = sysconfig.get_path("purelib", "venv", {"base": python.parents[1]})
    bare = "--no-deps", "--python-version=3.11", f"--target={site}", "librecommender==1.5.2"
    steps = [python, *PIP, *servers, "redis"], [python, *PIP, *bare]
    return _built(sys.executable, python, *steps)


def for_models(cache: Path) -> Path:
    """A Python with implicit, LightFM and RecTools, on the same torch as GENET."""
    python = cache / "models" / "bin" / "python"
    models = "rectools[torch,lightfm]==0.19.0", "implicit==0.7.3"
    return _built(MODELS_PYTHON, python, [INSTALL_TORCH, python], [python, *PIP, *models])


def _built(base: str, python: Path, *steps: Command) -> Path:
    folder = python.parents[1]
    stamp, recipe = folder / "built", repr([list(map(str, step[1:])) for step in steps])
    if not stamp.exists() or stamp.read_text() != recipe:
        progress(f"Installing peers in {folder}")
        run([base, "-m", "venv", folder])
        for step in steps:
            run(step)
        stamp.write_text(recipe)
    return python
