"""The examples and links of the manual. Those that need a service are tested beside it."""

import re
import shlex
import shutil
from pathlib import Path

import click
import pytest

from genet_cli.main import main
from tests.publishing import publish

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "benchmarks/README.md"]


def examples(text, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))


def commands(page):
    return re.findall(r"^genet .*", examples(page.read_text(), "sh"), re.MULTILINE)


@pytest.mark.parametrize("line", sorted({line for page in PAGES for line in commands(page)}))
def test_a_command_is_one_that_genet_takes(line):
    command, (program, *arguments) = main, shlex.split(line, comments=True)
    while isinstance(command, click.Group):
        command = command.get_command(click.Context(command), arguments.pop(0))
    assert command.make_context(program, arguments).args == []


@pytest.mark.parametrize(
    ("page", "heading", "printed"),
    [("python.md", "## In your own process", "['i"), ("accuracy.md", "## From Python", "mean=0.")],
)
def test_the_python_runs(
    page, heading, printed, shop_model, shop_data, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    publish(shop_model, "models")
    shutil.copytree(shop_data, "data")
    section = (ROOT / "docs" / page).read_text().partition(heading)[2].partition("\n## ")[0]
    exec(examples(section, "python"), {})
    assert capsys.readouterr().out.startswith(printed)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_leads_to_a_file_and_a_heading(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!http)([^#)]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
