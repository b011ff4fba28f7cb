"""`interplex enrich` and `interplex profiles`, which say what stored communities stand for."""

from typing import Any

import click

import interplex as ip
from interplex.commands.common import examples, json_option, name_option, only_set, show
from interplex.commands.study import read_tables, reading_options

_COLUMNS = "FILE[:COLUMN,...]"
_communities_option = click.option(
    "--communities",
    default="communities",
    show_default=True,
    metavar="RESULT",
    help="The stored result that holds the communities.",
)


@click.command(
    epilog=examples(
        "enrich brca hallmarks.gmt --match symbol",
        "enrich market sector --fdr 0.01",
    )
)
@click.argument("dataset")
@click.argument("sets", metavar="FILE.gmt|COLUMN")
@_communities_option
@click.option("--match", metavar="COLUMN", help="The nodes' names in the sets. [default: id]")
@click.option("--background", metavar="FILE", help="Keep only the nodes in this list.")
@click.option("--fdr", type=float, help="The false discovery rate. [default: 0.05]")
@click.option("--min-size", type=int, help="Skip smaller communities and sets. [default: 3]")
@click.option("--max-size", type=int, help="Skip larger sets.")
@name_option
@json_option
def enrich(dataset: str, sets: str, communities: str, as_json: bool, **given: Any) -> None:
    """Test the communities of DATASET against gene sets or a node column, and store the result."""
    options = only_set(given)
    if "background" in options:
        options["background"] = ip.read_list(options["background"])
    with ip.connect() as db:
        result = ip.enrich(db.result(dataset, communities), sets, **options)
        db.write(dataset, result)
    show(result, as_json=as_json)


@click.command(
    epilog=examples(
        "profiles brca gene=rna.csv --traits clinic.csv:stage,age",
        "profiles cells gene=cells.h5ad --traits condition --adjust batch",
    )
)
@_communities_option
@click.option(
    "--traits", multiple=True, metavar=_COLUMNS, help="The samples' traits, or a column of obs."
)
@click.option("--adjust", multiple=True, metavar=_COLUMNS, help="What to allow for, likewise.")
@click.option("--no-adjust", is_flag=True, help="Do not allow for depth in counts.")
@click.option("--serial/--no-serial", default=None, help="Whether the rows are a time series.")
@click.option("--min-size", type=int, help="Skip smaller communities. [default: 3]")
@name_option
@reading_options
def profiles(dataset: str, communities: str, as_json: bool, **given: Any) -> None:
    """Sum up each community of DATASET for each sample, test that against traits, and store it."""
    tables, options = read_tables(**given)
    with ip.connect() as db:
        result = ip.community_profiles(db.result(dataset, communities), tables, **options)
        db.write(dataset, result)
    show(result, as_json=as_json)


COMMANDS = [enrich, profiles]
