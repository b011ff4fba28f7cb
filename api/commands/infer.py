"""`interplex infer`, `differential` and `sweep`."""

from typing import Any

import click

import interplex as ip
from interplex.commands.common import (
    count_or_numbers,
    examples,
    json_option,
    name_option,
    scheduler_option,
    seed_option,
    show,
    together,
)
from interplex.commands.study import bin_options, rule_options, store_network, study_options

_ESTIMATORS = ["smooth", "gaussian", "pearson", "spearman"]
_ESTIMATORS += ["plugin", "miller_madow", "shrinkage", "ksg"]

_dependence_options = together(
    click.option("--by", metavar="FILE[:COLUMN]", help="The samples' groups, or a column of obs."),
    click.option("--group", "groups", multiple=True, metavar="LABEL", help="Only these groups."),
    click.option("--estimator", type=click.Choice(_ESTIMATORS), help="[default: smooth]"),
    bin_options,
    click.option("--k", type=int, help="Neighbours, for ksg. [default: 3]"),
    click.option("--regulators", metavar="FILE", help="Only pairs with an end in this list."),
    click.option("--pairs", metavar="FILE", help="Only the pairs in this list of links."),
    study_options,
    seed_option,
    scheduler_option,
)


@click.command(
    epilog=examples(
        "infer brca gene=rna.csv mirna=mirna.csv",
        "infer brca gene=rna.csv mirna=mirna.csv --between gene:mirna --fdr 0.01 --top 5000",
        "infer subtypes gene=rna.csv --by pam50.csv --regulators factors.txt --dpi 0.1",
        "infer targets gene=rna.csv mirna=mirna.csv --sign gene_mirna=-1 --adjust clinic.csv",
        "infer cells gene=cells.h5ad --adjust batch --direct",
        "infer leaders prices.csv --prices --lag 1",
        "infer market stock=prices.csv --prices --remove-market --window 250 --step 60",
        "infer market prices.csv --prices --split companies.csv:exchange",
    )
)
@rule_options
@click.option("--direct", is_flag=True, help="Weigh pairs with the other variables allowed for.")
@click.option("--lag", type=int, metavar="N", help="Link series to those they lead by N samples.")
@click.option("--dpi", type=float, metavar="TOLERANCE", help="Drop the weakest of each triangle.")
@click.option("--clr", is_flag=True, help="Weigh links against their ends' backgrounds.")
@click.option("--tree", is_flag=True, help="Keep the Chow-Liu tree.")
@click.option("--bootstrap", type=int, metavar="N", help="Resample for each link's support.")
@click.option("--window", type=int, metavar="N", help="One context for each run of N samples.")
@click.option("--step", type=int, metavar="N", help="Samples between windows. [default: --window]")
@click.option("--normalise", is_flag=True, help="Scale estimates to between 0 and 1.")
@click.option("--min-samples", type=int, metavar="N", help="The fewest that a pair must share.")
@_dependence_options
def infer(**given: Any) -> None:
    """Link the variables of tables by mutual information, and store the network as DATASET.

    Each table gives a KIND of node, and each pair of kinds a layer, such as gene_mirna. A link must
    pass every rule that is given for its layer; with none, --fdr 0.05 and --per-node 10.
    """
    store_network("infer", **given)


@click.command(
    epilog=examples(
        "differential changes gene=rna.csv --by pam50.csv --group 1 --group 3",
        "differential changes gene=rna.csv --by clinic.csv:stage --adjust clinic.csv:purity",
        "differential changes gene=cells.h5ad --by condition --adjust batch",
    )
)
@click.option("--fdr", type=float, help="The false discovery rate. [default: 0.05]")
@click.option("--permutations", type=int, metavar="N", help="Also check p-values by permuting.")
@_dependence_options
def differential(**given: Any) -> None:
    """Find the links that differ between the groups of --by, and store them as DATASET."""
    if given["by"] is None:
        raise click.UsageError("Name the groups of samples with --by FILE[:COLUMN].")
    store_network("differential", **given)


@click.command(epilog=examples("sweep brca", "sweep brca gene_gene --thresholds 0.1,0.2,0.4"))
@click.argument("dataset")
@click.argument("layers", nargs=-1)
@click.option(
    "--thresholds",
    default="10",
    show_default=True,
    metavar="N|A,B,...",
    callback=count_or_numbers,
    help="How many thresholds, or which.",
)
@name_option
@json_option
def sweep(
    dataset: str, layers: tuple[str, ...], thresholds: Any, name: str | None, as_json: bool
) -> None:
    """Show how the structure of LAYERS, by default all, changes as weak links go."""
    with ip.connect() as db:
        network = db.pull(dataset, layers=layers or None)
        result = ip.threshold_sweep(network, thresholds, name=name or "sweep")
        db.write(dataset, result)
    show(result if as_json else result.sweep, as_json=as_json)


COMMANDS = [infer, differential, sweep]
