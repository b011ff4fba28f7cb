"""The HTML report."""

import json
from pathlib import Path

import click

import interplex as ip
from interplex.commands.common import examples, json_option


@click.command(epilog=examples("report us-airlines", "report tcga -o tumours.html"))
@click.argument("dataset")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write.  [default: DATASET.html]",
)
@click.option("--replace", is_flag=True, help="Write over a file that is not an unedited report.")
@json_option
def report(dataset: str, output: Path | None, replace: bool, as_json: bool) -> None:
    """Write a dataset's findings, map, figures, tables and methods as one HTML file."""
    with ip.connect() as db:
        path = ip.report(db, dataset, output, replace=replace).resolve()
    written = {"dataset": dataset, "path": str(path), "bytes": path.stat().st_size}
    click.echo(json.dumps(written) if as_json else f"Wrote {path}")


COMMANDS = [report]
