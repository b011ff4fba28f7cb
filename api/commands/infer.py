"""`interplex infer`, `interplex differential` and `interplex sweep`."""

from collections.abc import Callable
from typing import Any

import click

import interplex as ip
from interplex.commands.common import (
    count_or_numbers,
    dask_client,
    examples,
    json_option,
    name_option,
    scheduler_option,
    seed_option,
    show,
    together,
)
from interplex.commands.study import read_study, study_options


def _rule(flag: str, kind: click.ParamType, help: str) -> Callable[..., Any]:
    """An option that takes one value, or LAYER=VALUE as often as needed."""

    def parse(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> Any:
        values = {}
        for layer, _, text in (entry.rpartition("=") for entry in given):
            noise = flag == "--threshold" and text == "noise"
            values[layer] = text if noise else kind.convert(text, option, context)
        if "" in values and len(given) > 1:
            raise click.BadParameter("Give one value, or LAYER=VALUE for each layer.")
        return values.get("", values or None)

    metavar = f"[LAYER=]{'N' if kind is click.INT else 'X'}"
    return click.option(flag, multiple=True, callback=parse, metavar=metavar, help=help)


_shared_options = together(
    study_options,
    click.option(
        "--estimator", type=click.Choice(["plugin", "miller_madow", "shrinkage", "ksg", "gaussian"])
    ),
    click.option(
        "--bins",
        metavar="N|A,B,...",
        callback=count_or_numbers,
        help="How many bins, or the edges between them. [default: cube root of the samples]",
    ),
    click.option("--binning", type=click.Choice(["frequency", "width", "none"])),
    click.option("--k", type=int, help="Neighbours, for ksg. [default: 3]"),
    click.option("--replace", is_flag=True, help="Replace a dataset of the same name."),
    seed_option,
    scheduler_option,
    json_option,
)


def _run(
    analysis: str, dataset: str, replace: bool, scheduler: str | None, as_json: bool, **given: Any
) -> None:
    tables, options, notes = read_study(**given)
    with ip.connect() as db:
        if not replace and dataset in set(db.datasets()["name"]):
            raise ip.InputError(f"A dataset named {dataset!r} exists. Add --replace to replace it.")
        with dask_client(scheduler) as client:
            network = getattr(ip, analysis)(tables, client=client, **options)
        network.report.notes[:0] = notes
        db.save(dataset, network, replace=replace)
    if not as_json:
        click.echo(f"Stored {dataset!r}.")
    show(network, as_json=as_json)


@click.command(
    epilog=examples(
        "infer brca gene=rna.csv mirna=mirna.csv",
        "infer brca gene=rna.csv mirna=mirna.csv --between gene:mirna --fdr 0.01 --top 5000",
        "infer subtypes gene=rna.csv --by pam50.csv --regulators factors.txt --dpi 0.1",
        "infer market stock=prices.csv --prices --remove-market --window 250 --step 60",
        "infer market prices.csv --prices --split companies.csv:exchange",
    )
)
@_rule("--fdr", click.FLOAT, "The false discovery rate (Benjamini-Hochberg).")
@_rule("--bonferroni", click.FLOAT, "The chance of any false discovery.")
@_rule("--threshold", click.FLOAT, "Keep estimates above this, or above 'noise'.")
@_rule("--top", click.INT, "Keep the strongest links.")
@_rule("--density", click.FLOAT, "Keep this share of the pairs.")
@_rule("--per-node", click.INT, "Keep links among either end's strongest.")
@click.option("--dpi", type=float, metavar="TOLERANCE", help="Drop the weakest of each triangle.")
@click.option("--clr", is_flag=True, help="Weigh links against their ends' backgrounds.")
@click.option("--tree", is_flag=True, help="Keep the Chow-Liu tree.")
@click.option("--bootstrap", type=int, metavar="N", help="Resample for each link's support.")
@click.option("--window", type=int, metavar="N", help="One context for each run of N samples.")
@click.option("--step", type=int, metavar="N", help="Samples between windows. [default: --window]")
@click.option("--normalise", is_flag=True, help="Scale estimates to between 0 and 1.")
@click.option("--min-samples", type=int, metavar="N", help="The fewest that a pair must share.")
@click.option("--serial/--no-serial", default=None, help="Time series or not. [default: detected]")
@_shared_options
def infer(**given: Any) -> None:
    """Link the variables of tables by mutual information, and store the network as DATASET.

    Each table gives a KIND of node, and each pair of kinds a layer, such as gene_mirna. A link must
    pass every rule that is given for its layer; with none, --fdr 0.05 and --per-node 10.
    """
    _run("infer", **given)


@click.command(
    epilog=examples(
        "differential changes gene=rna.csv --by pam50.csv --group 1 --group 3",
        "differential changes gene=rna.csv mirna=mirna.csv --by clinic.csv:stage --fdr 0.01",
    )
)
@click.option("--fdr", type=float, help="The false discovery rate. [default: 0.05]")
@click.option("--permutations", type=int, metavar="N", help="[default: 200]")
@_shared_options
def differential(**given: Any) -> None:
    """Find the links that differ between the groups of --by, and store them as DATASET."""
    if given["by"] is None:
        raise click.UsageError("Name the groups of samples with --by FILE[:COLUMN].")
    _run("differential", **given)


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
