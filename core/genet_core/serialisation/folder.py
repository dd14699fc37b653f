"""Saving a model to a folder, and loading one that this or any earlier GENET saved."""

from pathlib import Path

from genet_core.errors import ModelError
from genet_core.model.model import Model
from genet_core.serialisation import npy, shapes
from genet_core.serialisation.layout import CURRENT, LAYOUT_FILE, Layout, aligned
from genet_core.serialisation.migration import migrated


def save_model(model: Model, folder: Path) -> None:
    npy.write(model, folder)
    (folder / LAYOUT_FILE).write_bytes(CURRENT.encode())


def load_model(folder: Path) -> Model:
    """The model, checked and in the running code's layout. Raises ModelError."""
    try:
        files = migrated(npy.read(folder))
        layout = Layout.parse(files[LAYOUT_FILE], LAYOUT_FILE)
        model = npy.assembled(Model, files)
        shapes.check(model, layout)
        return aligned(model, layout)
    except KeyError as error:
        raise ModelError(f"cannot read the model in {folder}: {error} is missing") from error
    except (ModelError, OSError, ValueError, EOFError) as error:
        raise ModelError(f"cannot read the model in {folder}: {error}") from error
