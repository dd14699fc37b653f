import shutil
import subprocess
import sys
from pathlib import Path

import genet_core

CALLEE = "from genet_core.compiled.decorators import inner\n@inner\ndef value(): return {}\n"
CALLER = """
from genet_core.callee import value
from genet_core.compiled.decorators import kernel
@kernel
def doubled(): return 2 * value()
"""
RUN = "from genet_core.caller import doubled; print(doubled(), len(doubled.stats.cache_hits))"


def test_a_cached_kernel_is_used_until_something_that_it_calls_changes(tmp_path):
    package = tmp_path / "genet_core"
    (package / "compiled").mkdir(parents=True)
    for name in ("__init__.py", "compiled/decorators.py"):
        shutil.copy(Path(genet_core.__file__).parent / name, package / name)
    (package / "caller.py").write_text(CALLER)

    def run(value):
        (package / "callee.py").write_text(CALLEE.format(value))
        return subprocess.check_output([sys.executable, "-c", RUN], cwd=tmp_path, text=True).split()

    assert [run(1), run(1), run(10)] == [["2", "0"], ["2", "1"], ["20", "0"]]
