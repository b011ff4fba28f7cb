"""The options that describe a model, and the look-up of stored fits."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

import interplex as ip
from interplex.commands.common import count_or_numbers, numbers, together
from interplex.core.errors import InputError, NotFoundError, some

if TYPE_CHECKING:
    import pandas as pd

    from interplex.core.network import Network
    from interplex.database import Database

MODELS = ("degree", "binned", "exponential", "power", "cost", "blocks", "sparse")


def _space(_context: Any, _parameter: Any, text: str | None) -> Any:
    return text if text in (None, "chromosome") else str(text).split(",")


layers_option = click.option(
    "--layer", "layers", multiple=True, help="A layer; repeat it for several. Default: all."
)
fit_option = click.option("--fit", "fit_name", help="The stored fit. Default: the only one.")
box_option = click.option("--box", callback=numbers, help="Side lengths of a periodic box: 10,10.")
floor_option = click.option("--min-distance", type=float, help="The power law's floor on distance.")
distances_option = click.option(
    "--distances", metavar="FILE", help="A matrix of distances, labelled by id, as the fit's space."
)
covariate_options = together(
    click.option(
        "--covariate",
        "covariates",
        multiple=True,
        metavar="FORMULA",
        help="'same(COLUMN)', 'absdiff(COLUMN)', 'linked(LAYER)' or a column of --pairs.",
    ),
    click.option(
        "--pairs", metavar="FILE", help="The pairs that can be linked: source, target, covariates."
    ),
)
decay_options = together(
    click.option("--bins", callback=count_or_numbers, help="A count (20), or inner edges: 10,100."),
    floor_option,
    click.option("--space", callback=_space, help="'chromosome', or node columns such as u,v."),
    distances_option,
    click.option("--cost", metavar="FORMULA", help="For the model 'cost', such as 'sqrt(d)'."),
    box_option,
    click.option("--skip-unplaced", is_flag=True, help="Leave out nodes without a position."),
    click.option("--tol", default=1e-6, show_default=True, help="The most a count may miss by."),
)
model_options = together(
    covariate_options,
    click.option(
        "--reciprocity/--no-reciprocity",
        default=None,
        help="Keep mutual links. Default: where directed links are mostly returned.",
    ),
    decay_options,
    click.option("--blocks", metavar="COLUMN", help="Keep the links between each two blocks."),
    click.option("--weighted", is_flag=True, help="Keep strengths too."),
    click.option("--weights", type=click.Choice(["integer", "real"]), help="Keep them as these."),
)


def fit_arguments(
    distances: str | None, weights: str | None, pairs: str | None, **options: Any
) -> dict[str, Any]:
    """Turn `model_options` into keywords of `fit`."""
    weighted = weights or options["weighted"]
    return options | given_space(distances) | {"weighted": weighted, "pairs": given_pairs(pairs)}


def given_pairs(path: str | None) -> "pd.DataFrame | None":
    """The table that `--pairs` names."""
    from interplex.core.ingest.numbers import user_columns
    from interplex.core.report import Report
    from interplex.loaders.edge_lists import unnamed_node_rows
    from interplex.loaders.text.files import Options

    if path is None:
        return None
    rows, ids = unnamed_node_rows(path, Options(), Report()), ("source", "target")
    if not set(ids) <= set(rows.frame):
        raise InputError(f"{path} needs the columns 'source' and 'target', not {some(rows.frame)}.")
    return rows.frame[list(ids)].reset_index(drop=True).join(user_columns(rows, ids))


def pull_for_fit(
    db: "Database", dataset: str, layers: Sequence[str], covariates: Sequence[str]
) -> tuple["Network", "Network"]:
    """The layers to fit, and a network that also holds those that the covariates name."""
    from interplex.analytics.ensembles.model.covariates import linked_layers

    read = linked_layers(covariates)
    whole = db.pull(dataset, layers=list(dict.fromkeys([*layers, *read])) if layers else None)
    return whole.select(layers or [one for one in whole.primary().layers if one not in read]), whole


def given_space(distances: str | None) -> dict[str, Any]:
    """The keyword that `--distances` stands for."""
    return {} if distances is None else {"space": ip.read_table(distances, orient="samples")}


def stored_fits(
    db: "Database", dataset: str, layers: Sequence[str], name: str | None, distances: str | None
) -> "dict[str, ip.Fit]":
    """The fit of a name for each layer: by default for every layer that has it."""
    if name is None:
        stored = db.results(dataset).query("analysis == 'fit'")
        names = stored.name[stored.layer.isin(layers) | (not layers)].unique()
        if len(names) > 1:
            raise InputError(f"There are the fits {some(names)}. Choose one with --fit.")
        if not len(names):
            raise NotFoundError(f"There is no such fit yet. Run: interplex fit {dataset}")
        [name] = names
    return db.fits(dataset, name, layers or None, **given_space(distances))
