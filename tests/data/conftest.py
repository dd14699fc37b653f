import tempfile
from pathlib import Path

import pytest

from genet_training.data import read


@pytest.fixture
def folder(tmp_path):
    """Write a data folder: `items_csv="..."` becomes items.csv. It gets events if it has none."""

    def write(**files):
        target = Path(tempfile.mkdtemp(dir=tmp_path))
        if not any(name.lower().startswith("interactions") for name in files):
            files["interactions_csv"] = "user_id,item_id\nu1,a\n"
        for name, content in files.items():
            data = content if isinstance(content, bytes) else content.encode()
            (target / name.replace("_", ".")).write_bytes(data)
        return target

    return write


@pytest.fixture
def reading(folder):
    return lambda **files: read(folder(**files))
