"""The trained shop that most tests share."""

import hashlib
import subprocess
import sys
from pathlib import Path

import pytest

from tests import synthetic

ROOT = Path(__file__).parent.parent
TRAIN = """
import sys
from pathlib import Path
from genet_core.serialisation.folder import save_model
from genet_training.pipeline import train
from genet_training.recipes import RECIPES
from tests.synthetic import shop

staged = Path(sys.argv[1])
save_model(train(shop(), RECIPES["default"], progress=False).model, staged)
"""


@pytest.fixture(scope="session")
def shop_data(tmp_path_factory):
    return synthetic.write(synthetic.shop(), tmp_path_factory.mktemp("shop"))


@pytest.fixture(scope="session")
def shop_model(request):
    """A saved model, trained in a child (which may import torch) whenever the code changes."""
    sources = [*ROOT.glob("core/**/*.py"), *ROOT.glob("training/**/*.py"), Path(synthetic.__file__)]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources))).hexdigest()
    folder = request.config.cache.mkdir("shop-models") / digest[:16]
    if not folder.exists():
        staged = folder.with_suffix(f".{id(request)}")
        subprocess.run([sys.executable, "-c", TRAIN, staged], check=True, cwd=ROOT)
        if not folder.exists():
            staged.rename(folder)
    return folder
