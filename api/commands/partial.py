"""`interplex partial` and `interplex factorise`, which read tables as `interplex infer` does."""

from typing import Any

import click

import interplex as ip
from interplex.commands.common import examples, show
from interplex.commands.infer import infer
from interplex.commands.study import read_study

_READING = (
    *("dataset", "files", "orient", "duplicates", "decimal", "encoding", "sheet", "as_json"),
    *("prices", "log_returns", "remove_market", "market", "drop_splits"),
)


def _as_in_infer(*names: str) -> list[click.Parameter]:
    return [parameter for parameter in infer.params if parameter.name in (*_READING, *names)]


@click.command(
    params=_as_in_infer(
        *("fdr", "bonferroni", "top", "density", "per_node"),
        *("serial", "between", "split", "nodes", "replace"),
    ),
    epilog=examples(
        "partial direct gene=rna.csv mirna=mirna.csv --method ridge --top 2000",
        "partial market prices.csv --prices --method lasso --penalty 0.2",
    ),
)
@click.option("--threshold", type=float, help="Keep weights of at least this size.")
@click.option(
    "--method", type=click.Choice(["inverse", "ridge", "lasso"]), help="[default: inverse]"
)
@click.option("--penalty", type=float, help="For ridge or lasso. [default: from the data]")
def partial(dataset: str, replace: bool, as_json: bool, **given: Any) -> None:
    """Link the variables of tables by partial correlation, and store the network as DATASET."""
    tables, options, notes = read_study(**given)
    network = ip.partial_correlation(tables, **options)
    network.report.notes[:0] = notes
    with ip.connect() as db:
        db.save(dataset, network, replace=replace)
    show(network, as_json=as_json)


@click.command(
    params=_as_in_infer("bins", "binning"),
    epilog=examples(
        "factorise tcga genes.csv --layer gene_tree",
        "factorise tcga gene=genes.csv mirna=mirnas.csv --layer gene_mirna_tree --bins 3",
    ),
)
@click.option("--layer", required=True, help="A tree, a TMFG or another chordal layer.")
@click.option("--name", help="The name to store the result under. [default: factorisation]")
def factorise(dataset: str, layer: str, as_json: bool, **given: Any) -> None:
    """Store a chordal layer's cliques and separators, and the joint entropy of its variables."""
    tables, options, notes = read_study(**given)
    for note in notes:
        click.echo(note, err=True)
    table = tables if len(tables) > 1 else next(iter(tables.values()))
    with ip.connect() as db:
        result = ip.factorise(db.pull(dataset, layers=[layer])[layer], table, **options)
        db.write(dataset, result)
    show(result, as_json=as_json)


COMMANDS = [partial, factorise]
