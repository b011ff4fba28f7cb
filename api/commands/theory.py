"""`interplex theory`."""

from typing import Any

import click

import interplex as ip
from interplex.commands.common import examples, json_option, show

_KEYS = ("theta", "degree", "d0", "delta", "cost")


def _parse(description: str) -> tuple[Any, dict[str, Any]]:
    model, _, settings = description.partition(":")
    try:
        parts = (setting.split("=") for setting in settings.split(","))
        values = {key.strip(): float(value) for key, value in parts}
    except ValueError:
        values = {}
    if not values or values.keys() - _KEYS or len(values) <= settings.count(","):
        raise click.UsageError(
            f"A layer looks like power:theta=0.7,delta=4, with two of {', '.join(_KEYS)}; "
            f"not {description!r}."
        )
    return model.strip(), values


@click.command(
    epilog=examples(
        "theory exponential:theta=0.7,d0=1.3 power:theta=0.6,delta=5 --r-min 1",
        "theory exponential:degree=4,cost=6 --dimension 3",
    )
)
@click.argument("layers", nargs=-1, required=True, metavar="MODEL:KEY=VALUE,KEY=VALUE...")
@click.option("--dimension", default=2.0, show_default=True, help="Of the space.")
@click.option("--density", default=1.0, show_default=True, help="Nodes per unit of volume.")
@click.option("--r-min", default=0.0, show_default=True, help="Leave out nearer pairs.")
@click.option("--r-max", default=float("inf"), help="Leave out further pairs.")
@click.option("--dataset", help="Store the result with this dataset.")
@click.option("--name", default="theory", show_default=True, help="The name to store it under.")
@json_option
def theory(
    layers: tuple[str, ...], dataset: str | None, name: str, as_json: bool, **space: Any
) -> None:
    """Predict degree, cost and overlap for evenly spread nodes, or solve for the kernel.

    MODEL is exponential or power. Give theta or degree with d0 or delta, or degree with cost (the
    total cost over the number of nodes).
    """
    solved = [ip.theory.layer(model, **values, **space) for model, values in map(_parse, layers)]
    result = ip.theory.predict(
        {str(number): one for number, one in enumerate(solved, 1)}, name=name
    )
    if dataset is not None:
        with ip.connect() as db:
            db.write(dataset, result)
    show(result, as_json=as_json)


COMMANDS = [theory]
