import re
import tempfile
from pathlib import Path

import pytest

from genet_training.data import read


@pytest.fixture
def folder(tmp_path):
    """Write a data folder: `items_csv="..."` becomes items.csv. It gets events if it has none.

    `paths` gives further files under their exact names.
    """

    def write(paths=None, **files):
        files = {name.replace("_", "."): content for name, content in files.items()} | (paths or {})
        target = Path(tempfile.mkdtemp(dir=tmp_path))
        elsewhere = re.search(r"interactions\.(file|query)", files.get("genet.toml", ""))
        if not elsewhere and not any(name.lower().startswith("interactions") for name in files):
            files["interactions.csv"] = "user_id,item_id\nu1,a\n"
        for name, content in files.items():
            data = content if isinstance(content, bytes) else content.encode()
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (target / name).write_bytes(data)
        return target

    return write


@pytest.fixture
def reading(folder):
    return lambda paths=None, **files: read(folder(paths, **files))
