"""The systems that GENET runs on. `python -m genet_core.systems` checks before an install.

It locks and syncs folders in ways that Windows lacks, and Numba, FAISS and torch publish no builds
for Intel Macs. The client runs anywhere.
"""

import platform
import sys

from genet_core.errors import GenetError


def require_supported_system() -> None:
    system, machine = platform.system(), platform.machine()
    if system != "Linux" and (system, machine) != ("Darwin", "arm64"):
        way = "WSL or Docker" if system == "Windows" else "Docker"
        raise GenetError(
            f"GENET runs on Linux and on macOS with Apple silicon, and this Python is for {system} "
            f"on {machine}: run it in {way} (see docs/deployment.md)"
        )


if __name__ == "__main__":
    try:
        require_supported_system()
    except GenetError as error:
        sys.exit(str(error))
