"""genet check"""

import json
from collections.abc import Iterable

import click

from genet_cli.options import local_data
from genet_core.errors import DataError


@click.command("check")
@click.argument("data")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead.")
def command(data: str, as_json: bool) -> None:
    """Show what would be read from the folder DATA, without training.

    Prints what was inferred or left out, counts, the time range, how events will be weighed, the
    hyperedges that training would build, and ids that match nothing in the other tables. The exit
    status is 1 if training would refuse the data.
    """
    from genet_training.data import read, survey
    from genet_training.data.soundness import faults
    from genet_training.data.weighing import Weighing
    from genet_training.hypergraph.graph import describe
    from genet_training.recipes import configured

    with local_data(data) as folder:
        reading = read(folder)
    configured("default", reading.training)
    dataset, weighing = reading.dataset, Weighing(reading.dataset)
    refusals, unmatched = faults(weighing), list(survey.unmatched(dataset))
    if as_json:
        findings = {"notes": reading.notes, "unmatched": unmatched, "refusals": refusals}
        click.echo(json.dumps(survey.facts(weighing) | findings, indent=2))
    else:
        _section("Files", reading.notes)
        _section("Contents", survey.counts(weighing))
        _section("Weights", survey.weights(weighing))
        if not refusals:
            _section("Hyperedges", (f"{name}: {n:,}" for name, n in describe(dataset).items()))
        _section("Ids that match nothing", unmatched)
    if refusals:
        raise DataError("\n".join(refusals))


def _section(title: str, lines: Iterable[str]) -> None:
    click.echo(title)
    for line in list(lines) or ["nothing to report"]:
        click.echo(f"  {line}")
