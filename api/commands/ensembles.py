"""Fit ensembles, sample from them, and generate layers."""

from typing import Any

import click

import interplex as ip
from interplex.commands.common import (
    dask_client,
    examples,
    json_option,
    name_option,
    scheduler_option,
    seed_option,
    show,
)
from interplex.commands.models import (
    MODELS,
    box_option,
    distances_option,
    fit_arguments,
    fit_option,
    floor_option,
    layers_option,
    model_options,
    pull_for_fit,
    stored_fits,
)
from interplex.core.errors import check_choice


@click.command(
    epilog=examples(
        "fit us-airlines --layer WN --model power",
        "fit india --layer rail --bins 1,10,100,1000 --name coarse",
        "fit us-airlines --layer AA --layer UA --model degree --correlated",
        "fit us-airlines --layer WN --model power --covariate 'linked(AA)'",
    )
)
@click.argument("dataset")
@layers_option
@click.option("--model", type=click.Choice(MODELS), default="binned", show_default=True)
@model_options
@click.option("--correlated", is_flag=True, help="Fit the two or three layers together.")
@name_option
@scheduler_option
@json_option
def fit(
    dataset: str,
    layers: tuple[str, ...],
    correlated: bool,
    scheduler: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Fit maximum-entropy ensembles, and store θ and each link's probability."""
    with ip.connect() as db, dask_client(scheduler) as client:
        network, whole = pull_for_fit(db, dataset, layers, options["covariates"])
        together = network.layers if correlated else ()
        arguments = fit_arguments(**options)
        fits = ip.fit(network, network=whole, correlated=together, client=client, **arguments)
        result = fits if len(network.layers) != 1 else fits[network.layers[0]]
        db.write(dataset, result)
    show(result, as_json=as_json)


@click.command(epilog=examples("sample us-airlines --layer WN --fit binned -n 100 --seed 1"))
@click.argument("dataset")
@layers_option
@fit_option
@distances_option
@click.option("-n", "--samples", "count", type=click.IntRange(1), default=10, show_default=True)
@seed_option
@json_option
def sample(
    dataset: str,
    layers: tuple[str, ...],
    fit_name: str | None,
    distances: str | None,
    count: int,
    seed: int | None,
    as_json: bool,
) -> None:
    """Draw null models from stored fits, and store them as NULL_LINK relationships."""
    with ip.connect() as db:
        fits = ip.NetworkFit(stored_fits(db, dataset, layers, fit_name, distances))
        samples = fits.sample(count, seed)
        db.write(dataset, samples)
    show(*samples.layers.values(), as_json=as_json)


@click.command(
    epilog=examples(
        "generate us-airlines --layer invented --degrees 6 --d0 400 --seed 1",
        "generate towns --layer roads --model power --degrees wanted_degree --total-cost 9000",
    )
)
@click.argument("dataset")
@click.option("--layer", required=True, help="The name of the new layer.")
@click.option("--kind", help="The kind of node to link, if the dataset has several.")
@click.option(
    "--model", type=click.Choice(["exponential", "power", "degree"]), default="exponential"
)
@click.option("--degrees", required=True, help="A number, or the node column that holds them.")
@click.option("--d0", type=float, help="The exponential decay's length.")
@click.option("--delta", type=float, help="The power law's exponent.")
@click.option("--total-cost", type=float, help="The links' total of d, or of log d.")
@floor_option
@box_option
@click.option("--replace", is_flag=True, help="Replace a layer of the same name.")
@seed_option
@json_option
def generate(
    dataset: str,
    kind: str | None,
    degrees: str,
    replace: bool,
    seed: int | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Draw a new layer on a dataset's nodes, from wanted degrees and a decay."""
    with ip.connect() as db:
        kinds = db.pull(dataset).kinds
        kind = next(iter(kinds)) if kind is None and len(kinds) == 1 else kind
        check_choice("--kind", kind, kinds)
        wanted = float(degrees) if degrees.replace(".", "", 1).isdecimal() else degrees
        ensemble = ip.generate(kinds[str(kind)], degrees=wanted, **options)
        drawn = ensemble.sample(1, seed)
        db.add_layer(dataset, drawn[0], replace=replace)
    show(ensemble, drawn, as_json=as_json)


COMMANDS = [fit, sample, generate]
