import shutil
import subprocess
import sys
from pathlib import Path

import genet_core

CALLEE = "from genet_core.compiling import inner\n@inner\ndef value(): return {}\n"
CALLER = """
from genet_core.callee import value
from genet_core.compiling import kernel
@kernel
def doubled(): return 2 * value()
"""
RUN = "from genet_core.caller import doubled; print(doubled(), len(doubled.stats.cache_hits))"


def test_a_cached_kernel_is_used_until_something_that_it_calls_changes(tmp_path):
    (package := tmp_path / "genet_core").mkdir()
    for name in ("__init__.py", "compiling.py"):
        shutil.copy(Path(genet_core.__file__).with_name(name), package)
    (package / "caller.py").write_text(CALLER)

    def run(value):
        (package / "callee.py").write_text(CALLEE.format(value))
        return subprocess.check_output([sys.executable, "-c", RUN], cwd=tmp_path, text=True).split()

    assert [run(1), run(1), run(10)] == [["2", "0"], ["2", "1"], ["20", "0"]]
