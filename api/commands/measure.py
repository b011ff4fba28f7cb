"""The commands `measure`, `communities`, `project` and `changes`."""

from collections.abc import Callable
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
    together,
)
from interplex.core.errors import not_found

#: The names that make a layer and not a result, and their options.
_LAYER_MAKERS = {
    "aggregate": ["name", "replace"],
    "project": ["via", "onto", "null", "fdr", "name", "replace"],
}
_NAMES = """\b
Measures:
  Degrees       summary, degree, neighbours, activity, participation,
                degree_distribution, knn, assortativity, degree_correlation
  Centrality    pagerank, eigenvector, katz, closeness, betweenness
  Paths         paths, interdependence, components, mutual_component,
                coverage, robustness
  Clustering    clustering, multiplex_clustering, communities
  Layers        similarity, jensen_shannon, reducibility, supra_adjacency
  New layers    aggregate, project

"""


def _flag(name: str, text: str) -> Callable:
    return click.option(name, is_flag=True, default=None, help=text)


_OPTIONS = {
    "layer": click.option("--layer", "layers", multiple=True, help="Use this layer. Repeatable."),
    "per_layer": _flag("--per-layer", "Measure each layer by itself."),
    "through_time": _flag("--through-time", "Measure the layers of each time together."),
    "weighted": _flag("--weighted", "Use the links' weights."),
    "coupling": click.option("--coupling", type=float, help="Weight between a node's copies [1]."),
    "ordinal": _flag("--ordinal", "Couple layers only along time, or else to the next."),
    "null": click.option("--null", metavar="FIT", help="Judge against each layer's stored fit."),
    "resolution": click.option("--resolution", type=float, help="Higher for smaller communities."),
    "groups": click.option("--groups", metavar="COLUMN", help="Score this partition of the nodes."),
    "repeats": click.option("--repeats", type=int, help="Searches, walkers or removal orders."),
    "via": click.option("--via", metavar="LAYER", help="The layer that joins the two kinds."),
    "onto": click.option("--onto", metavar="KIND", help="The kind of node to project onto."),
    "fdr": click.option("--fdr", type=float, help="False discovery rate of a projection [0.05]."),
    "length": click.option(
        "--length", help="A link's length: hops, weight, inverse_weight, distance or a column."
    ),
    "switch_cost": click.option("--switch-cost", type=float, help="Cost of changing layer [0]."),
    "samples": click.option(
        "--samples", type=int, help="Sources to estimate paths from, or rewired networks for z."
    ),
    "damping": click.option("--damping", type=float, help="For pagerank [0.85]."),
    "attenuation": click.option("--attenuation", type=float, help="For katz."),
    "direction": click.option("--direction", help="Which degree: all, in or out."),
    "among": click.option("--among", help="Correlate over all nodes, or those in both layers."),
    "strong": _flag("--strong", "Strongly connected components."),
    "steps": click.option("--steps", type=int, help="The length of each walk."),
    "attack": click.option("--attack", help="Remove nodes by: random, degree or strength."),
    "recompute": click.option(
        "--recompute/--no-recompute", default=None, help="Rank the nodes after each removal [yes]."
    ),
    "mutual": _flag("--mutual", "Follow the mutually connected component."),
    "points": click.option("--points", type=int, help="Points on the robustness curve [50]."),
    "exact_up_to": click.option("--exact-up-to", type=int, help="Largest exact spectrum [2000]."),
    "all_nodes": _flag("--all-nodes", "Give every node a copy in every layer."),
    "seed": seed_option,
    "table": click.option("--table", help="Print this table in full, such as nodes or links."),
    "name": name_option,
    "replace": _flag("--replace", "Replace a layer of the new one's name."),
    "json": json_option,
}


def _with(*names: str) -> Callable:
    return together(*(_OPTIONS[name] for name in names))


@click.command(
    epilog=_NAMES
    + examples(
        "measure us-airlines summary",
        "measure us-airlines pagerank --coupling 0.5",
        "measure us-airlines betweenness --switch-cost 2 --table nodes",
        "measure us-airlines clustering --per-layer",
        "measure trade pagerank --weighted --through-time",
    )
)
@click.argument("dataset")
@click.argument("which", metavar="NAME")
@_with(*_OPTIONS)
def measure(dataset: str, which: str, **options: Any) -> None:
    """Take a measure of a dataset, and write it to its nodes and links."""
    _run(dataset, which, **options)


@click.command(
    epilog=examples(
        "communities us-airlines --seed 1", "communities india --layer rail --null binned"
    )
)
@click.argument("dataset")
@_with("layer", "null", "per_layer", "weighted", "coupling", "ordinal", "resolution", "groups")
@_with("repeats", "samples", "seed", "table", "name", "json")
def communities(dataset: str, **options: Any) -> None:
    """Find communities, or with --null those that a fit does not explain."""
    _run(dataset, "communities", **options)


@click.command(
    epilog=examples(
        "project india rail --via access", "project tcga gene_mirna --onto mirna --null degree"
    )
)
@click.argument("dataset")
@click.argument("layer")
@_with("via", "onto", "null", "fdr", "name", "replace", "json")
def project(dataset: str, layer: str, **options: Any) -> None:
    """Project a layer onto another kind of node, and store it as a new layer."""
    _run(dataset, "project", layers=(layer,), **options)


@click.command(
    epilog=examples(
        "changes us-airlines AA UA", "changes trade 1986 2006 --table links", "changes trade"
    )
)
@click.argument("dataset")
@click.argument("before", required=False)
@click.argument("after", required=False)
@_with("layer", "table", "name", "json")
def changes(
    dataset: str, layers: tuple[str, ...], table: str | None, as_json: bool, **options: Any
) -> None:
    """List the links gained, lost and reweighted between two layers or times.

    Without BEFORE and AFTER, each time is compared with the next.
    """
    with ip.connect() as db:
        result = ip.changes(db.pull(dataset, layers or None), layers=layers or None, **options)
        shown = _stored(db, dataset, result, table)
    show(shown, as_json=as_json)


def _run(dataset: str, which: str, layers: tuple[str, ...], as_json: bool, **given: Any) -> None:
    from interplex.analytics.measures.catalogue import check_options, find_measure

    options = only_set(given)
    if which in _LAYER_MAKERS:
        check_options(which, options, _LAYER_MAKERS[which])
    else:
        which = find_measure(which, also=_LAYER_MAKERS)
    if which == "project" and len(layers) != 1:
        raise click.UsageError("Name the one layer to project, with --layer.")
    table = options.pop("table", None)
    take = ip.through_time if options.pop("through_time", False) else ip.measure
    with ip.connect() as db:
        wanted = dict.fromkeys([*layers, *([options["via"]] if "via" in options else [])])
        network = db.pull(dataset, layers=list(wanted) or None)
        if "null" in options:
            options["null"] = db.fits(dataset, options["null"], layers or None)
        if which in _LAYER_MAKERS:
            shown: Any = _added_layer(db, dataset, network, which, layers, **options)
        else:
            result = take(network, which, layers=layers or None, **options)
            shown = _stored(db, dataset, result, table)
    show(shown, as_json=as_json)


def _stored(db: "ip.Database", dataset: str, result: "ip.Result", table: str | None) -> Any:
    """Write a result, and give what to print of it."""
    if table is not None and table not in result.frames():
        raise not_found("table", table, result.frames())
    db.write(dataset, result)
    return result if table is None else result.frames()[table]


def _added_layer(
    db: "ip.Database",
    dataset: str,
    network: "ip.Network",
    which: str,
    layers: tuple[str, ...],
    replace: bool = False,
    **options: Any,
) -> "ip.Network":
    if which == "project":
        *_, made = ip.project(network, layers[0], **options)
    else:
        # The layer that it replaces is no part of it, even one that is not marked as derived.
        own = options.get("name", "aggregate") if replace else None
        others = [name for name in network.primary().layers if name != own]
        made = ip.aggregate(network, layers or others, **options)
    db.add_layer(dataset, made, replace=replace)
    return ip.Network((), [made])


COMMANDS = [measure, communities, project, changes]
