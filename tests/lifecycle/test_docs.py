"""The examples in the pages on operations and evaluation."""

import re
import shlex
import shutil
from pathlib import Path

import click
import pytest

from genet_cli.main import main
from tests.publishing import publish

PAGES = [Path(__file__).parents[2] / "docs" / name for name in ("operations.md", "evaluation.md")]


def examples(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL))


@pytest.mark.parametrize(
    "line", [line for page in PAGES for line in examples(page, "sh").splitlines()]
)
def test_a_command_is_one_that_genet_takes(line):
    command, (program, *arguments) = main, shlex.split(line)
    while isinstance(command, click.Group):
        command = command.get_command(click.Context(command), arguments.pop(0))
    assert command.make_context(program, arguments).args == []


@pytest.mark.parametrize(("page", "printed"), list(zip(PAGES, ["['i", "mean=0."], strict=True)))
def test_the_python_runs(page, printed, shop_model, shop_data, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    publish(shop_model, "models")
    shutil.copytree(shop_data, "data")
    exec(examples(page, "python"), {})
    assert capsys.readouterr().out.startswith(printed)
