import subprocess
import sys

import pytest

from genet_cli.main import COMMANDS
from genet_core.registry.versions import Versions
from tests.cli.running import environment, genet, refusal
from tests.publishing import publish


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_help_imports_nothing_heavy():
    done = python(f"""
import sys
from genet_cli.main import main
for command in {[[], *([name] for name in COMMANDS)]}:
    main([*command, "--help"], standalone_mode=False)
print(sorted({{"numpy", "polars", "torch", "faiss", "fastapi"}} & sys.modules.keys()))
""")
    assert done.stdout.count("Usage:") == len(COMMANDS) + 1
    assert done.stdout.endswith("[]\n")


@pytest.mark.parametrize(
    "arguments", [["train", "d"], ["evaluate", "d"], ["export", "--out", "o.csv"]]
)
def test_a_missing_extra_is_named_in_one_line(arguments):
    done = python(f"""
import sys
sys.modules.update(torch=None, fastexcel=None, matplotlib=None, jinja2=None, tqdm=None)
from genet_cli.main import main
main({[*arguments, "--models", "m"]})
""")
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1
    assert "`train` extra" in done.stderr


def test_choosing_versions(shop_model, tmp_path):
    first = publish(shop_model, tmp_path, summary={"events": 1200}, reason="Good.")
    second = publish(shop_model, tmp_path, promote=False, accepted=False, reason="Bad.")
    assert genet("models", "list", "--models", tmp_path).splitlines() == [
        f"* {first}  1,200 events  accepted: Good.",
        f"  {second}    refused: Bad.",
    ]
    variables = {"GENET_MODELS": str(tmp_path)}
    assert "no earlier version" in refusal("models", "rollback", env=variables)
    assert "has no version v7" in refusal("models", "promote", "v7", env=variables)
    genet("models", "promote", second, env=variables)
    assert Versions(tmp_path).current() == second
    assert first in genet("models", "rollback", env=variables)
    assert genet("models", "prune", env=variables | {"GENET_KEEP": "0"}) == f"Deleted {second}.\n"
    assert Versions(tmp_path).ids() == [first]


def test_mistakes_name_their_cause_and_create_nothing(tmp_path):
    models = ("--models", tmp_path / "models")
    assert "holds no versions" in refusal("models", "list", *models)
    assert "no current version" in refusal("export", *models, "--out", tmp_path / "lists.csv")
    assert ".parquet or .csv" in refusal("export", *models, "--out", tmp_path / "lists.xlsx")
    assert "never been served" in refusal("archive", *models)
    assert "KEY=VALUE" in refusal("train", tmp_path, *models, "--set", "seed")
    assert "colour" in refusal("train", tmp_path, *models, "--set", "colour=red")
    assert "interactions" in refusal("train", tmp_path, *models)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("system", "machine", "way"),
    [("Windows", "AMD64", "in WSL or Docker"), ("Darwin", "x86_64", "in Docker")],
)
@pytest.mark.parametrize(
    "entry",
    [
        "from genet_cli.main import main; main(['serve', '--models', 'm'])",
        "from genet_service.local import Recommender; pretend(); Recommender('m')",
        "import runpy; runpy.run_module('genet_core.systems', run_name='__main__')",
    ],
    ids=["command", "recommender", "make"],
)
def test_another_system_is_told_the_way_at_once(entry, system, machine, way):
    done = python(f"""
import platform
def pretend(): platform.system, platform.machine = lambda: {system!r}, lambda: {machine!r}
{"" if "pretend" in entry else "pretend()"}
{entry}
""")
    assert done.returncode == 1
    assert f"for {system} on {machine}: run it {way}" in done.stderr.splitlines()[-1]


def test_serving_limits_blas_to_one_thread_before_numpy_starts_its_own():
    code = """
import os, sys
def spy(event, arguments):
    if event == "import" and arguments[0] == "numpy":
        os._exit(int(os.environ["OPENBLAS_NUM_THREADS"]) + 40)
sys.addaudithook(spy)
from genet_cli.main import main
main(["serve", "--models", "absent"])
"""
    done = subprocess.run([sys.executable, "-c", code], env=environment(OPENBLAS_NUM_THREADS="2"))
    assert done.returncode == 41
