"""`interplex backbone`."""

from typing import Any

import click

import interplex as ip
from interplex.commands.common import examples, json_option, only_set, seed_option, show

_METHODS = ("disparity", "strength", "tmfg", "pmfg", "resistance", "dpi", "tree")


@click.command(
    epilog=examples(
        "backbone india disparity --layer rail --alpha 0.1",
        "backbone tcga tree --layer gene_gene --name gene_tree",
    )
)
@click.argument("dataset")
@click.argument("method", type=click.Choice(_METHODS))
@click.option("--layer", required=True, help="The layer to filter.")
@click.option("--alpha", type=float, help="disparity, strength: the level.  [default: 0.05]")
@click.option(
    "--correction",
    type=click.Choice(["bh", "bonferroni"]),
    help="disparity, strength: correct for the number of links.",
)
@click.option("--tolerance", type=float, help="dpi: spare links this near the next weakest.")
@click.option("--oversample", type=float, help="resistance: most links per node.  [default: ln N]")
@click.option("--absolute", is_flag=True, help="Judge signed weights by their size.")
@click.option("--name", help="The new layer's name.  [default: LAYER_METHOD]")
@click.option("--replace", is_flag=True, help="Replace a layer of that name.")
@seed_option
@json_option
def backbone(
    dataset: str, method: Any, layer: str, replace: bool, as_json: bool, **options: Any
) -> None:
    """Filter a weighted layer, and store what is left as a new layer."""
    with ip.connect() as db:
        whole = db.pull(dataset, layers=[layer])[layer]
        kept = ip.backbone(whole, method, **only_set(options))
        db.add_layer(dataset, kept, replace=replace)
    show(ip.Network((), [whole, kept]).describe(), as_json=as_json)


COMMANDS = [backbone]
