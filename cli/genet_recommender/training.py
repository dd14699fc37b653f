"""Training on data frames. It runs in a child process, as torch and FAISS can crash together."""

import io
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

from genet_cli.train import REFUSED
from genet_core.errors import DataError, GenetError, ModelError
from genet_core.registry.versions import Versions
from genet_service.client import Frame
from genet_service.frames import is_frame, with_index

OUTPUT_QUOTED = 2000  # characters, from the end of what a training that crashed has printed


def train(
    interactions: Frame | None,
    items: Frame | None = None,
    users: Frame | None = None,
    social: Frame | None = None,
    reviews: Frame | None = None,
    *,
    models: str | Path,
    config: Mapping[str, Any] | None = None,
    redis: str | None = None,
    quiet: bool = False,
) -> str:
    """Do what `genet train` does, on pandas or Polars frames. Gives the new current version.

    `config` holds what genet.toml would. Raises DataError for frames that cannot be used, and
    ModelError if the new version is refused.
    """
    names = "interactions", "items", "users", "social", "reviews"
    frames = zip(names, (interactions, items, users, social, reviews), strict=True)
    with TemporaryDirectory(prefix="genet-") as data:
        for name, frame in frames:
            if frame is not None:
                _write(frame, Path(data, f"{name}.parquet"))
        if config:
            import tomli_w

            Path(data, "genet.toml").write_text(tomli_w.dumps(config), encoding="utf-8")
        variables = {"GENET_REDIS": redis} if redis else {}
        status, output = _run(["train", data, f"--models={models}"], variables, quiet)
    if status:
        raise _failure(status, output)
    return Versions(models).open().manifest.version


def _write(frame: Any, path: Path) -> None:
    if not (isinstance(frame, pl.LazyFrame) or is_frame(frame)):
        raise DataError(f"{path.stem} is a {type(frame).__name__}; give a pandas or Polars frame")
    try:
        if not isinstance(frame, pl.DataFrame | pl.LazyFrame):
            frame = pl.DataFrame([_series(*pair) for pair in with_index(frame).items()])
        frame.lazy().sink_parquet(path)
    except (pl.exceptions.PolarsError, TypeError, ValueError) as error:
        raise DataError(f"{path.stem} cannot be read: {str(error).splitlines()[0]}") from None


def _series(name: object, column: Any) -> pl.Series:
    """From pandas. Arrow would refuse a column that mixes numbers and text, as ids often do."""
    if isinstance(column.dtype, np.dtype) and column.dtype != object:
        return pl.Series(str(name), column.to_numpy())
    cells = column.astype(object).where(column.notna(), None).tolist()
    return pl.Series(str(name), cells, strict=False)


def _run(arguments: list[str], variables: Mapping[str, str], quiet: bool) -> tuple[int, str]:
    """Run `genet`, and show its output as it comes. Gives its exit status and that output."""
    command = [sys.executable, "-P", "-u", "-X", "utf8", "-m", "genet_cli", *arguments]
    output, environment = [], {**os.environ, **variables}
    environment.pop("GENET_NO_PROMOTE", None)
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=environment
    ) as child:
        assert child.stdout is not None
        try:
            with io.TextIOWrapper(child.stdout, "utf-8", "replace", newline="") as lines:
                for line in lines:
                    output.append(line)
                    if not quiet:
                        print(line, end="", flush=True)
        except BaseException:
            child.terminate()
            raise
    return child.returncode, "".join(output)


def _failure(status: int, output: str) -> GenetError:
    if status == REFUSED:
        return ModelError(output[output.index("\nVersion ") :].strip())
    _, found, message = f"\n{output}".partition("\nError: ")
    if found:
        return DataError(message.strip().replace(".parquet", "").replace("genet.toml", "`config`"))
    return ModelError(f"training ended with exit status {status}:\n{output[-OUTPUT_QUOTED:]}")
