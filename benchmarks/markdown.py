"""Results as Markdown tables, printed row by row. Progress goes to standard error."""

import click


def header(title: str, *columns: str) -> None:
    click.echo(f"\n### {title}\n")
    row(*columns)
    row("---", *["---:"] * (len(columns) - 1))


def row(*cells: str | int | float) -> None:
    click.echo(f"| {' | '.join(map(_spelt, cells))} |")


def progress(message: str) -> None:
    click.echo(f"{message} ...", err=True)


def _spelt(cell: str | int | float) -> str:
    if isinstance(cell, str):
        return cell
    return f"{cell:,.0f}" if isinstance(cell, int) or cell >= 100 else f"{cell:#.3g}"
