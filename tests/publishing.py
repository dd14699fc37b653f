"""Turn a saved model into the current version of a models folder."""

import shutil
import tempfile
from pathlib import Path

from genet_core.registry.versions import Versions


def publish(model_folder, models_dir, promote=True, **facts):
    """Returns the new version's id. `facts` are fields of its manifest, such as `absorbed`."""
    from genet_service.runtime.index import write_indexes

    versions = Versions(models_dir)
    with tempfile.TemporaryDirectory() as scratch:
        staged = shutil.copytree(model_folder, Path(scratch, "model"))
        write_indexes(staged)
        version = versions.publish(staged, **facts).version
    if promote:
        versions.promote(version)
    return version
