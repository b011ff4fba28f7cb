"""Fit gravity models to layers of flows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from interplex.analytics.ensembles.fitted.description import named_decay
from interplex.analytics.ensembles.gravity import description
from interplex.analytics.ensembles.gravity.errors import Errors, standard_errors
from interplex.analytics.ensembles.gravity.periods import pairs_by_layer
from interplex.analytics.ensembles.gravity.result import Gravity
from interplex.analytics.ensembles.gravity.solver import Solution, Solver
from interplex.analytics.ensembles.gravity.zones import Zones, zones_of
from interplex.analytics.ensembles.model.constraints import first_slope
from interplex.analytics.ensembles.model.covariates import (
    Covariates,
    linked_layers,
    parse_covariates,
)
from interplex.analytics.ensembles.model.design import Design
from interplex.analytics.ensembles.model.roles import Roles
from interplex.analytics.ensembles.model.specification import (
    COST_MODELS,
    Box,
    CostFunction,
    SpaceOption,
    Specification,
    pair_lengths,
)
from interplex.analytics.kernels.parallel import map_tasks, one_blas_thread
from interplex.core.errors import InputError, check_choice, some
from interplex.core.layer import Layer
from interplex.core.network import Network, as_network
from interplex.core.results import Record
from interplex.core.sides import order_hint
from interplex.core.spaces import has_positions

Decay = Literal["degree", "binned", "exponential", "power", "cost"]
# The links whose mean centres the features.
_CENTRING_LINKS = 2000


@one_blas_thread
def gravity(
    data: Layer | Network,
    model: Decay | None = None,
    *,
    covariates: str | Sequence[str] = (),
    pairs: pd.DataFrame | None = None,
    time: str | None = None,
    network: Network | None = None,
    errors: Errors = "jackknife",
    name: str | None = None,
    tol: float = 1e-6,
    bins: int | Sequence[float] | np.ndarray | None = None,
    min_distance: float | None = None,
    cost: CostFunction | str | None = None,
    space: SpaceOption | None = None,
    box: Box | None = None,
    skip_unplaced: bool = False,
) -> Gravity:
    """Explain the links' weights, as flows, by distance and covariates.

    The mean flow of a pair is θ θ′ W(d) exp(γ · f), where d is its distance and f its covariates.
    Each zone's total outflow and inflow are kept. This is the doubly constrained gravity model,
    fitted by Poisson pseudo-maximum likelihood (PPML). A pair without a link has a flow of 0.

    Parameters
    ----------
    data : Layer or Network
        The layers of a network, such as years, share W and γ, and each has its own θ.
    model : {"binned", "power", "exponential", "cost", "degree"}, optional
        The form of W, as in `fit`. By default "binned" where the nodes have positions, and
        otherwise "degree", which has no W.
    covariates : list of str
        Formulas of `same(column)`, `absdiff(column)`, `linked(layer)` and the columns of `pairs`.
    pairs : pandas.DataFrame, optional
        `source`, `target` and any covariates, for each pair that can have a flow. A pair that it
        does not list is outside the model.
    time : str, optional
        The column of `pairs` that holds the name, context or time of each row's layer. By default
        `layer`, `context`, `time` or `year`. Without one, each row serves every layer.
    network : Network, optional
        Where `linked(layer)` finds its layer, if `data` does not hold it.
    errors : {"jackknife", "robust", "clustered"}
        The kind of `se`. "robust" allows any variance of independent flows, and is always shown as
        `robust_se`. "clustered" also allows two zones' flows to be alike in both directions and in
        all layers. "jackknife" adds an allowance for large flows, which pull the fit towards
        themselves; without it, intervals are often too narrow.
    name : str, optional
        What the result is stored as; by default "gravity".
    tol : float
        The share by which a margin may miss.
    bins, min_distance, cost, space, box, skip_unplaced
        As in `fit`.

    Returns
    -------
    Gravity
        With `coefficients`, `links` and, for the binned model, `w`.

    Examples
    --------
    >>> pairs = pd.DataFrame(
    ...     [(a, b, abs(a - b)) for a in range(6) for b in range(6) if a != b],
    ...     columns=["source", "target", "km"],
    ... )
    >>> net = ip.Network.from_frames(pairs.assign(weight=100 / pairs.km**2), directed=True)
    >>> flows = ip.gravity(net, covariates=["log(km)"], pairs=pairs)
    >>> flows.coefficients[["term", "estimate"]].round(3)
          term  estimate
    0  log(km)      -2.0
    """
    check_choice("errors", errors, get_args(Errors))
    layers = _layers(data, covariates)
    model = model or _default_model(layers[0], covariates, space, bins, cost)
    check_choice("model", model, get_args(Decay))
    options = bins, min_distance, cost, space, box, None, False, skip_unplaced, tol
    specification = Specification(model, *options, covariates)
    network = data if network is None and isinstance(data, Network) else network

    spaces = [specification.space_of(layer) for layer in layers]
    used = [layer.weight > 0 for layer in layers]
    if specification.spatial:
        lengths = [np.empty(0)]
        if specification.needs_lengths or skip_unplaced:
            for layer, kept, where in zip(layers, used, filter(None, spaces), strict=True):
                lengths.append(pair_lengths(layer, where, layer.source, layer.target)[kept])
                if skip_unplaced:
                    kept[np.flatnonzero(kept)] = ~np.isnan(lengths[-1])
        specification = specification.settled(np.concatenate(lengths))
    parts = []
    tables = pairs_by_layer(layers, pairs, time, _pair_columns(covariates))
    for layer, kept, own, table in zip(layers, used, spaces, tables, strict=True):
        if not kept.any():
            raise InputError(f"Layer {layer.name!r} has no flows to fit.")
        flows = layer if kept.all() else layer.keep(kept)
        read = None
        if specification.covariates or table is not None:
            read = Covariates.read(flows, specification.covariates, table, network)
        roles = Roles.linked_in([flows]).in_order_of(own)
        parts.append((flows, roles, specification.design(roles, own, None, read)[0]))

    unit = float(
        sum(one.weight.sum() for one, _, _ in parts) / sum(len(one) for one, _, _ in parts)
    )
    centred = _centring(*parts[0])
    zones = [zones_of(one, roles, replace(own, **centred), unit, tol) for one, roles, own in parts]
    terms, design = _terms(specification), zones[0].design
    start = np.zeros(len(terms))
    if design.cost is not None:
        start[-1] = first_slope(design, design.cost.centre)
    solution = Solver(zones, terms, tol).solve(start)
    record = _record(layers, used, zones, solution, specification, errors, unit)
    given = record.options["specification"]["given"]
    own_inputs = {option: getattr(specification, option) for option in given}
    return Gravity(replace(record, name=name or record.name), **own_inputs)


def _layers(data: Layer | Network, covariates: str | Sequence[str]) -> list[Layer]:
    network, read = as_network(data), linked_layers(covariates)
    layers = [one for one in network.primary() if one.name not in read] or list(network)
    if len({layer.pair_shape for layer in layers}) != 1:
        raise InputError(
            order_hint(layers)
            or "Layers that share coefficients must be on the same kinds of node, and all "
            "directed or all undirected. Select such layers among "
            f"{some(one.name for one in layers)}."
        )
    for layer in layers:
        if not (usable := np.isfinite(layer.weight) & (layer.weight >= 0)).all():
            raise InputError(
                f"A flow must be a finite number, 0 or more, and layer {layer.name!r} has "
                f"{some(np.unique(layer.weight[~usable]))}."
            )
    return layers


def _default_model(
    layer: Layer, covariates: str | Sequence[str], space: object, bins: object, cost: object
) -> Decay:
    if cost is not None:
        return "cost"
    if space is not None or bins is not None:
        return "binned"
    if not has_positions(layer):
        return "degree"
    if _pair_columns(covariates):
        raise InputError(
            "The nodes have positions, and the covariates read a table of pairs, which may hold "
            "their distances too. If it does, say model='degree'. To add a decay with the distance "
            "between positions, say model='binned' or 'power'."
        )
    return "binned"


def _pair_columns(covariates: str | Sequence[str]) -> set[str]:
    variables = (one for formula in parse_covariates(covariates) for one in formula.variables)
    return {one.name for one in variables if one.function is None}


def _terms(specification: Specification) -> list[str]:
    formula = specification.cost if isinstance(specification.cost, str) else "cost(d)"
    decay = {"power": "log(d)", "exponential": "d", "cost": formula}.get(specification.model)
    return [*specification.covariates, *([decay] if decay else [])]


def _centring(layer: Layer, roles: Roles, design: Design) -> dict[str, Any]:
    """What brings a design's features near 0, which keeps the steps modest."""
    chosen = slice(None, None, len(layer) // _CENTRING_LINKS + 1)
    pairs = design.pairs(
        roles.of_source[layer.source[chosen]], roles.of_target[layer.target[chosen]]
    )
    changes: dict[str, Any] = {"covariate_centres": pairs.covariates.mean(axis=0)}
    if design.cost is not None:
        near = pairs.cost[pairs.bin == design.bins.start]
        changes["cost"] = replace(design.cost, centre=float(near.mean()) if len(near) else 0.0)
    return changes


def _record(
    layers: list[Layer],
    used: list[np.ndarray],
    zones: list[Zones],
    solution: Solution,
    specification: Specification,
    kind: Errors,
    unit: float,
) -> Record:
    design, shared, terms = zones[0].design, solution.point.shared, _terms(specification)

    def of_layers() -> list[Any]:
        return [
            description.layer_values(layer, used[k], zones[k], k, solution, unit)
            for k, layer in enumerate(layers)
        ]

    jobs: list[Callable[[], Any]] = [partial(standard_errors, zones, solution, kind), of_layers]
    found, values = map_tasks(lambda _, job: job(), None, jobs)
    errors, robust = np.zeros((2, len(shared)))
    errors[solution.free], robust[solution.free] = found
    nodes, links, zeros, deviances = zip(*values, strict=True)
    tables = {"coefficients": description.coefficient_table(terms, shared, errors, robust)}
    summary: dict[str, Any] = {"model": specification.model, "errors": kind}
    if specification.model == "binned":
        tables["w"] = description.bin_table(zones, shared, errors, unit)
    if specification.model in COST_MODELS and design.cost is not None:
        summary |= named_decay(design.cost, shared[-1], errors[-1], "")
    if specification.spatial and specification.min_distance is not None:
        summary["min_distance"] = float(specification.min_distance)
    if zeros[0] is not None:
        tables["zeros"] = pd.concat(zeros, ignore_index=True)
    summary["link_count"] = sum(len(one.layer) for one in zones)
    if specification.skip_unplaced:
        flowing = sum(int(np.count_nonzero(layer.weight)) for layer in layers)
        summary["skipped_links"] = flowing - summary["link_count"]
    summary |= {
        "pair_count": sum(one.pair_count for one in zones),
        "deviance": max(sum(deviances), 0.0),
        "residual": float(solution.point.residual),
        "iterations": solution.iterations,
    }
    read = design.covariates
    return Record(
        "gravity",
        "gravity",
        (*layers, *(read.layers if read is not None else ())),
        layers[0].name if len(layers) == 1 else None,
        summary=summary,
        options={"specification": specification.as_options(), "errors": kind},
        tables=tables,
        node_values=tuple(part for of_layer in nodes for part in of_layer),
        link_values=links,
        state={"shared": description.plain_parameters(design, shared)[0]},
        node_columns=(
            *specification.node_columns,
            *(read.node_columns if read is not None else ()),
        ),
    )
