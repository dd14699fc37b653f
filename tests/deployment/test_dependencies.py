"""What pyproject.toml declares is what the source imports, and what constraints.txt locks."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from itertools import chain
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PLAIN, EXTRAS = PROJECT["dependencies"], PROJECT["optional-dependencies"]


def names(requirements):
    return {canonicalize_name(Requirement(line).name) for line in requirements}


def imported(folder):
    """The distributions that a package imports from."""
    nodes = [
        node for path in folder.rglob("*.py") for node in ast.walk(ast.parse(path.read_text()))
    ]
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [one.name for node in nodes if isinstance(node, ast.Import) for one in node.names]
    roots = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names
    providers = packages_distributions()
    return names(providers[root][0] for root in roots if not root.startswith("genet_"))


@pytest.mark.parametrize(
    ("folder", "declared"),
    [
        ("core", PLAIN),
        ("service", PLAIN),
        ("training", PLAIN + EXTRAS["train"] + EXTRAS["sql"]),
        ("cli", PLAIN + EXTRAS["train"]),
    ],
)
def test_all_that_is_imported_is_declared(folder, declared):
    assert "numpy" in (found := imported(ROOT / folder))
    assert found - names(declared) == set()


def test_every_dependency_is_locked_by_its_version_alone_and_within_its_bounds():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    assert [line for line in lines if not re.fullmatch(r"[\w.-]+==[\w.]+", line)] == []
    locked = {canonicalize_name(name): at for name, at in (line.split("==") for line in lines)}
    for requirement in map(Requirement, chain(PLAIN, *EXTRAS.values())):
        if requirement.name != PROJECT["name"]:
            assert locked[canonicalize_name(requirement.name)] in requirement.specifier


def test_every_dependency_of_the_product_has_a_lower_bound_to_prove():
    oldest = subprocess.check_output([sys.executable, ROOT / "scripts/oldest-versions"], text=True)
    needed = chain(PLAIN, EXTRAS["train"], EXTRAS["demo"], EXTRAS["s3"], EXTRAS["sql"])
    assert names(oldest.split()) == names(needed) - {PROJECT["name"]}


def test_the_client_imports_nothing_of_the_server():
    code = "import sys, genet_service.client; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "httpx" in loaded
    assert not loaded & {"redis", "sqlite3", "numpy", "numba", "faiss", "fastapi", "uvicorn"}
