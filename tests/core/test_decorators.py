import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import genet_core
from genet_core.compiled.decorators import inner
from genet_core.compiled.unrolling import unrolled

CALLEE = """
from genet_core.compiled.decorators import inner
@inner
def value(numbers): return numbers[{}]
"""
CALLER = """
from genet_core.callee import value
from genet_core.compiled.decorators import kernel
@kernel
def doubled(numbers): return 2 * value(numbers)
"""
RUN = """
import numpy as np
from genet_core.caller import doubled
try:
    print(doubled(np.arange(10)[:5]), "cached" if doubled.stats.cache_hits else "compiled")
except IndexError:
    print("out of bounds")
"""


@pytest.fixture
def run(tmp_path):
    """Runs a kernel that reads one of five numbers, through a function in another file."""
    package = tmp_path / "genet_core"
    (package / "compiled").mkdir(parents=True)
    for name in ("__init__.py", "compiled/decorators.py"):
        shutil.copy(Path(genet_core.__file__).parent / name, package / name)
    (package / "caller.py").write_text(CALLER)

    def run(index, checked=False, **variables):
        (package / "callee.py").write_text(CALLEE.format(index))
        variables = os.environ | variables | {"NUMBA_BOUNDSCHECK": str(int(checked))}
        command = [sys.executable, "-B", "-c", RUN]
        return subprocess.check_output(command, cwd=tmp_path, env=variables, text=True).strip()

    return run


def test_a_cached_kernel_is_used_until_something_that_it_calls_changes(run):
    assert [run(1), run(1), run(3)] == ["2 compiled", "2 cached", "6 compiled"]


def test_bounds_are_checked_when_asked_for_whatever_is_cached(run):
    assert [run(7), run(7, checked=True), run(7)] == ["14 compiled", "out of bounds", "14 cached"]


@pytest.mark.parametrize("chosen", ["", "home/numba"])
def test_a_kernel_runs_where_no_cache_can_be_written(run, tmp_path, capfd, chosen):
    """A file stands where each folder would be made, which stops even root."""
    for folder in ("home", "genet_core/__pycache__"):
        (tmp_path / folder).touch()
    home = str(tmp_path / "home")
    assert run(1, HOME=home, XDG_CACHE_HOME=home, NUMBA_CACHE_DIR=chosen) == "2 compiled"
    assert "set NUMBA_CACHE_DIR to a writable folder" in capfd.readouterr().err


def test_each_unrolled_function_gets_its_own_columns():
    @inner
    def first(context, a, b):
        a[:], b[:] = context, context + 1

    @inner
    def appended(context, c):
        c[0] = -context

    call_each, rows = unrolled([first, appended]), np.zeros((2, 3))
    numba.njit(lambda rows: call_each(5, rows.T))(rows)
    assert rows.tolist() == [[5, 6, -5], [5, 6, 0]]
