"""The command `predict`."""

from typing import Any

import click

import interplex as ip
from interplex.commands.common import (
    examples,
    json_option,
    name_option,
    only_set,
    seed_option,
    show,
)
from interplex.commands.models import distances_option, layers_option, stored_fits


@click.command(
    epilog=examples(
        "predict us-airlines --layer WN --top 10 --seed 1",
        "predict us-airlines --layer WN --fit binned --beyond 1000",
        "predict us-airlines --layer WN --fit binned --surprising --top 5",
    )
)
@click.argument("dataset")
@layers_option
@click.option("--using", multiple=True, metavar="LAYER", help="Take only these as evidence.")
@click.option("--top", type=click.IntRange(1), default=100, show_default=True)
@click.option("--beyond", type=float, help="Only pairs at least this far apart.")
@click.option("--fit", "fit_name", help="Rank by this stored fit's probabilities alone.")
@click.option("--surprising", is_flag=True, help="List a fit's least likely present links instead.")
@distances_option
@seed_option
@name_option
@json_option
def predict(
    dataset: str,
    layers: tuple[str, ...],
    fit_name: str | None,
    distances: str | None,
    surprising: bool,
    top: int,
    beyond: float | None,
    as_json: bool,
    **combined: Any,
) -> None:
    """Find the likeliest absent links, and store them as PREDICTED relationships.

    The score joins an ensemble, neighbourhoods and the other layers, and is tested on hidden links.
    """
    combined = only_set(combined)
    by_fit = bool(fit_name or surprising or distances)
    if by_fit and combined:
        raise click.UsageError(f"--{next(iter(combined))} does not apply to a fit's own ranking.")
    with ip.connect() as db:
        results: list[ip.Result]
        if by_fit:
            fits = stored_fits(db, dataset, layers, fit_name, distances).values()
            results = [
                (f.surprising if surprising else f.predict)(top, beyond=beyond) for f in fits
            ]
        else:
            network, using = db.pull(dataset), combined.pop("using", None)
            results = [
                ip.predict(network, layer, top=top, beyond=beyond, layers=using, **combined)
                for layer in layers or network.primary().layers
            ]
        db.write(dataset, *results)
    show(*results, as_json=as_json)


COMMANDS = [predict]
