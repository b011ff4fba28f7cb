"""`interplex export`."""

import json
from typing import TYPE_CHECKING

import click

import interplex as ip
from interplex.commands.common import examples, json_option

if TYPE_CHECKING:
    from interplex.loaders.exporting import ExportFormat


@click.command(
    epilog=examples(
        "export us-airlines airlines.graphml --with-results",
        "export us-airlines map.gpkg --crs EPSG:5070",
        "export us-airlines carriers.csv --layer AA --layer DL",
        "export us-airlines fit.csv --result binned --layer AA",
    )
)
@click.argument("dataset")
@click.argument("path")
@click.option("--result", metavar="NAME", help="Export a stored result, and not the network.")
@click.option("--with-results", is_flag=True, help="Add every stored result's values as columns.")
@click.option(
    "--with-result", "carried", multiple=True, metavar="NAME", help="Add only this one's."
)
@click.option("--layer", "layers", multiple=True, help="Only this layer, or the result's layer.")
@click.option(
    "--format",
    type=click.Choice(
        ["csv", "tsv", "parquet", "graphml", "muxviz", "mpx", "infomap", "geojson", "gpkg"]
    ),
    help="[default: as the suffix shows]",
)
@click.option("--crs", help="The coordinate system of a map.  [default: EPSG:4326]")
@click.option("--replace", is_flag=True, help="Overwrite files that are no unedited export.")
@json_option
def export(
    dataset: str,
    path: str,
    result: str | None,
    with_results: bool,
    carried: tuple[str, ...],
    layers: tuple[str, ...],
    format: "ExportFormat | None",
    crs: str | None,
    replace: bool,
    as_json: bool,
) -> None:
    """Write DATASET, or one of its results, to PATH and to files beside it."""
    if result is not None and len(layers) > 1:
        raise click.UsageError("A result belongs to one --layer at most.")
    if result is not None and (with_results or carried):
        raise click.UsageError("--result exports a result alone, and --with-result the network.")
    with ip.connect() as db:
        if result is None:
            thing: ip.Network | ip.Result = db.pull(
                dataset, layers=list(layers) or None, results=with_results or list(carried) or False
            )
        else:
            thing = _result(db, dataset, result, next(iter(layers), None))
    written = ip.export(thing, path, format, crs=crs, replace=replace)
    names = list(map(str, written))
    click.echo(json.dumps({"files": names}) if as_json else "\n".join(f"Wrote {n}" for n in names))


def _result(db: "ip.Database", dataset: str, name: str, layer: str | None) -> "ip.Result":
    try:
        return db.result(dataset, name, layer)
    except ip.InputError:
        # A fit comes back only with the user's own function or matrix, but its tables need neither.
        return ip.Result(db.record(dataset, name, layer))


COMMANDS = [export]
