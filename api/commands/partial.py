"""`interplex partial` and `interplex factorise`, which read tables as `interplex infer` does."""

from typing import Any

import click

import interplex as ip
from interplex.commands.common import examples, scheduler_option, show
from interplex.commands.study import (
    bin_options,
    read_tables,
    reading_options,
    rule_options,
    store_network,
    study_options,
)


@click.command(
    epilog=examples(
        "partial direct gene=rna.csv mirna=mirna.csv --method ridge --top 2000",
        "partial direct gene=cells.h5ad --adjust batch",
        "partial market prices.csv --prices --method lasso --penalty 0.2",
    ),
)
@click.option(
    "--method", type=click.Choice(["inverse", "ridge", "lasso"]), help="[default: inverse]"
)
@click.option("--penalty", type=float, help="For ridge or lasso. [default: from the data]")
@click.option(
    "--estimator",
    type=click.Choice(["pearson", "gaussian", "spearman"]),
    help="Correlate values, normal scores or ranks. [default: pearson; gaussian for counts]",
)
@rule_options
@study_options
@scheduler_option
def partial(**given: Any) -> None:
    """Link the variables of tables by partial correlation, and store the network as DATASET."""
    store_network("partial_correlation", **given)


@click.command(
    epilog=examples(
        "factorise tcga genes.csv --layer gene_tree",
        "factorise tcga gene=genes.csv mirna=mirnas.csv --layer gene_mirna_tree --bins 3",
    ),
)
@click.option("--layer", required=True, help="A tree, a TMFG or another chordal layer.")
@click.option("--name", help="The name to store the result under. [default: factorisation]")
@click.option("--estimator", type=click.Choice(["digamma", "plugin"]), help="[default: digamma]")
@bin_options
@reading_options
def factorise(dataset: str, layer: str, as_json: bool, **given: Any) -> None:
    """Store a chordal layer's cliques and separators, and the joint entropy of its variables."""
    tables, options = read_tables(**given)
    table = tables if len(tables) > 1 else next(iter(tables.values()))
    with ip.connect() as db:
        result = ip.factorise(db.pull(dataset, layers=[layer])[layer], table, **options)
        db.write(dataset, result)
    show(result, as_json=as_json)


COMMANDS = [partial, factorise]
