"""genet check"""

from collections.abc import Iterable

import click

from genet_cli.options import local_data


@click.command("check")
@click.argument("data")
def command(data: str) -> None:
    """Show what would be read from the folder DATA, without training.

    Prints what was inferred or left out, counts, the time range, the hyperedges that training
    would build, and ids that match nothing in the other tables.
    """
    from genet_training.data import read
    from genet_training.data.survey import counts, unmatched
    from genet_training.hypergraph.graph import describe
    from genet_training.recipes import configured

    with local_data(data) as folder:
        reading = read(folder)
    configured("default", reading.training)
    dataset = reading.dataset
    _section("Files", reading.notes)
    _section("Contents", (f"{name}: {fact}" for name, fact in counts(dataset).items()))
    _section("Hyperedges", (f"{name}: {count:,}" for name, count in describe(dataset).items()))
    _section("Ids that match nothing", unmatched(dataset))


def _section(title: str, lines: Iterable[str]) -> None:
    click.echo(title)
    for line in list(lines) or ["nothing to report"]:
        click.echo(f"  {line}")
