"""Fit maximum-entropy ensembles to layers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias, overload

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from interplex.analytics.ensembles.fitted import saving
from interplex.analytics.ensembles.fitted.description import describe, findings
from interplex.analytics.ensembles.fitted.fit import DEGENERATE, Fit
from interplex.analytics.ensembles.fitted.network_fit import NetworkFit
from interplex.analytics.ensembles.model.constraints import constraints_of_links
from interplex.analytics.ensembles.model.covariates import Covariates, linked_layers
from interplex.analytics.ensembles.model.links import as_dyads, observed_links
from interplex.analytics.ensembles.model.reciprocity import keeps_reciprocity
from interplex.analytics.ensembles.model.roles import Roles
from interplex.analytics.ensembles.model.specification import (
    Box,
    CostFunction,
    Model,
    SpaceOption,
    Specification,
    pair_lengths,
)
from interplex.analytics.ensembles.solving.estimation import estimate
from interplex.analytics.kernels.parallel import map_tasks, thread_count
from interplex.core.errors import FitError, InputError, some, warn
from interplex.core.layer import Layer
from interplex.core.network import Network, as_network
from interplex.core.progress import progress
from interplex.core.results import Record
from interplex.core.sides import order_hint
from interplex.core.spaces import Space
from interplex.core.text import TEXT

if TYPE_CHECKING:
    from dask.distributed import Client

Bins = int | Sequence[float] | np.ndarray | Fit
Blocks: TypeAlias = str | Mapping[str, object] | pd.Series
Weights = bool | Literal["integer", "real"]

_LINKS_FOR_ONE_THREAD = range(200, 200_000)
# A layer gets one thread only if it is no more than this multiple of a thread's share of them.
_MOST_SHARE = 1.15


@overload
def fit(
    data: Layer,
    model: Model = ...,
    *,
    covariates: str | Sequence[str] = ...,
    pairs: pd.DataFrame | None = ...,
    network: Network | None = ...,
    reciprocity: bool | None = ...,
    name: str | None = ...,
    tol: float = ...,
    bins: Bins | None = ...,
    min_distance: float | None = ...,
    cost: CostFunction | str | None = ...,
    space: SpaceOption | None = ...,
    box: Box | None = ...,
    blocks: Blocks | None = ...,
    weighted: Weights = ...,
    skip_unplaced: bool = ...,
    client: "Client | None" = ...,
) -> Fit: ...


@overload
def fit(
    data: Network,
    model: Model | Mapping[str, Model] = ...,
    *,
    covariates: str | Sequence[str] = ...,
    pairs: pd.DataFrame | None = ...,
    network: Network | None = ...,
    reciprocity: bool | None = ...,
    name: str | None = ...,
    tol: float = ...,
    bins: Bins | None = ...,
    min_distance: float | None = ...,
    cost: CostFunction | str | None = ...,
    space: SpaceOption | None = ...,
    box: Box | None = ...,
    blocks: Blocks | None = ...,
    weighted: Weights = ...,
    skip_unplaced: bool = ...,
    correlated: Sequence[str] = ...,
    client: "Client | None" = ...,
) -> NetworkFit: ...


def fit(
    data: Layer | Network,
    model: Model | Mapping[str, Model] = "binned",
    *,
    covariates: str | Sequence[str] = (),
    pairs: pd.DataFrame | None = None,
    network: Network | None = None,
    reciprocity: bool | None = None,
    name: str | None = None,
    tol: float = 1e-6,
    bins: Bins | None = None,
    min_distance: float | None = None,
    cost: CostFunction | str | None = None,
    space: SpaceOption | None = None,
    box: Box | None = None,
    blocks: Blocks | None = None,
    weighted: Weights = False,
    skip_unplaced: bool = False,
    correlated: Sequence[str] = (),
    client: "Client | None" = None,
) -> Fit | NetworkFit:
    """Fit the least biased ensemble that keeps each node's degree, on average.

    Each pair is linked independently, with p = x / (1 + x) and x = θ θ′ W(d) exp(γ · f), where d is
    its distance and f its covariates.

    Parameters
    ----------
    data : Layer or Network
        Of a network, every layer is fitted that is neither derived from others nor a covariate.
    model : str or mapping
        What else is kept. "degree": nothing. "binned": the links in each bin of distance.
        "exponential", "power", "cost": the total of d, log d or `cost(d)` over the links.
        "blocks": the links between each two blocks. "sparse": the limit p = k k′ / 2L.
        For a network it may be a mapping, from the layers to fit to their models.
    covariates : list of str
        Formulas whose totals over the links are kept: of `same(column)` and `absdiff(column)` for
        node columns, of `linked(layer)`, and of the columns of `pairs`.
    pairs : pandas.DataFrame, optional
        `source`, `target` and any covariates, for each pair that can be linked. A pair that it does
        not list is outside the model.
    network : Network, optional
        Where `linked(layer)` finds its layer, if `data` does not hold it.
    reciprocity : bool, optional
        Keep each node's mutual links apart from its others. By default they are kept where a
        directed layer's links are mostly returned, and `null_test` keeps them wherever the fit
        misses their number. False rules out both.
    name : str, optional
        What the fit is stored as; by default its model.
    tol : float
        The most by which an expected count may miss, or a total cost or strength relatively.
    bins : int, array or Fit, optional
        A count of log-spaced bins (20), their inner edges, or an earlier binned fit.
    min_distance : float, optional
        For "power" and "cost", shorter distances count as this one. For "power" it defaults to a
        hundredth of the median link's length.
    cost : callable or str, optional
        A function of an array of distances, or a formula such as "sqrt(d)".
    space : str, list of str or matrix, optional
        "chromosome", node columns, or a matrix of distances. By default the nodes' positions.
    box : float or list of float, optional
        The side lengths of a periodic box.
    blocks : str or mapping, optional
        A node column, or a label for each id. It combines with any spatial model.
    weighted : bool, "integer" or "real"
        Keep strengths too. True takes weights as whole numbers if they all are.
    skip_unplaced : bool
        Leave out the links of nodes without a position, and count them.
    correlated : list of str
        Two or three layers to fit together, keeping each node's multidegrees.
    client : dask.distributed.Client, optional
        A cluster to fit the layers of a network on.

    Returns
    -------
    Fit or NetworkFit
        A `Fit` for a layer. For a network, the fits by layer; those that have none are named in
        `left_out`, with a warning.

    Raises
    ------
    FitError
        If no layer has a fit.

    References
    ----------
    Emergence of overlap in ensembles of spatial multiplexes and statistical mechanics of spatial
    interacting network ensembles, arXiv:1309.4411, Eqs. 12, 21, 22 and 28.

    Examples
    --------
    >>> net = ip.datasets.us_airlines()
    >>> fit = ip.fit(net["WN"], "power", covariates=["linked(AA)"], network=net)
    >>> fit.coefficients.term.tolist()
    ['linked(AA)', 'log(d)']
    >>> list(ip.fit(net, {"AA": "degree", "UA": "binned"}))
    ['AA', 'UA']
    """
    own = as_network(data)
    together, read = _together(own, correlated), linked_layers(covariates)
    if isinstance(model, Mapping):
        models = dict(model)
    else:
        layers = [one for one in own.primary().layers if one not in read] or own.layers
        models = dict.fromkeys([*layers, *together], model)
    if together and len({models.get(layer) for layer in together}) > 1:
        raise InputError(f"The correlated layers {some(together)} need one and the same model.")
    if network is None and isinstance(data, Network):
        network = data
    others = None if network is None else Network((), [as_network(network)[one] for one in read])
    options = bins, min_distance, cost, space, box, blocks, weighted, skip_unplaced, tol
    groups = [[layer] for layer in models if layer not in together] + [together] * bool(together)
    jobs = [
        _Job(
            [own[layer] for layer in group],
            Specification(models[group[0]], *options, covariates, reciprocity),
            name,
            pairs,
            others,
        )
        for group in groups
    ]
    fits: dict[str, Fit] = {}
    failures: dict[str, FitError] = {}
    for group, outcome in zip(groups, _run(jobs, client), strict=True):
        if isinstance(outcome, FitError):
            failures |= dict.fromkeys(group, outcome)
        else:
            fits |= {one.layer.name: one for one in outcome}
    if failures and not fits:
        raise next(iter(failures.values()))
    _warn_of_doubts(fits, failures)
    if isinstance(data, Layer):
        return fits[data.name]
    left_out = {layer: str(error) for layer, error in failures.items()}
    return NetworkFit({layer: fits[layer] for layer in models if layer in fits}, left_out)


def fit_specified(
    layer: Layer,
    specification: Specification,
    name: str | None = None,
    pairs: pd.DataFrame | None = None,
    network: Network | None = None,
) -> Fit:
    """What `fit` does for one layer, without its warnings."""
    outcome = _attempt(_Job([layer], specification, name, pairs, network))
    if isinstance(outcome, FitError):
        raise outcome
    return outcome[0]


def _warn_of_doubts(fits: dict[str, Fit], failures: dict[str, FitError]) -> None:
    if failures:
        first = next(iter(failures.values()))
        warn(f"Layers without a fit are left out: {_counted(list(failures))}. {first}")
    if degenerate := [layer for layer, one in fits.items() if one.degenerate]:
        warn(f"The fit of {_counted(degenerate)} is degenerate: {DEGENERATE}.")
    unknown = {
        layer: one.coefficients.term[one.coefficients.estimate.isna()]
        for layer, one in fits.items()
        if "correction" in one.summary
    }
    if layers := [layer for layer, terms in unknown.items() if len(terms)]:
        terms = dict.fromkeys(term for layer in layers for term in unknown[layer])
        warn(
            f"In {_counted(layers)}, {some(terms)} has no finite estimate: the degrees and the "
            "other terms already determine it, or it tells links from absent pairs without fail."
        )


def _counted(layers: list[str]) -> str:
    return f"layer {some(layers)}" if len(layers) == 1 else f"{len(layers)} layers ({some(layers)})"


class _Job(NamedTuple):
    """One layer, or a few correlated ones."""

    layers: list[Layer]
    specification: Specification
    name: str | None
    pairs: pd.DataFrame | None
    #: The layers that are covariates.
    others: Network | None


def _run(jobs: list[_Job], client: "Client | None") -> list[list[Fit] | FitError]:
    if client is None:
        # A large fit keeps every thread busy by itself, and the smallest hardly leave Python.
        sizes = [sum(map(len, job.layers)) for job in jobs]
        shared = [k for k, size in enumerate(sizes) if size in _LINKS_FOR_ONE_THREAD]
        shared.sort(key=sizes.__getitem__, reverse=True)
        while shared and sizes[shared[0]] * thread_count() > _MOST_SHARE * sum(
            sizes[k] for k in shared
        ):
            del shared[0]
        found = map_tasks(lambda _, k: _attempt(jobs[k]), None, shared, label="Fitting layers")
        done = dict(zip(shared, found, strict=True))
        return [
            done.get(k) or _attempt(job) for k, job in enumerate(progress(jobs, "Fitting layers"))
        ]
    parts = map_tasks(_fit_remotely, jobs, range(len(jobs)), client=client, label="Fitting layers")
    return [
        part if isinstance(part, FitError) else [_brought_back(record, job) for record in part]
        for job, part in zip(jobs, parts, strict=True)
    ]


def _attempt(job: _Job) -> list[Fit] | FitError:
    try:
        return _fit_together(job)
    except FitError as error:
        which = some(layer.name for layer in job.layers)
        return type(error)(f"Layer {which}, model {job.specification.model!r}: {error}.")


def _fit_remotely(jobs: list[_Job], which: int) -> list[Record] | FitError:
    """Only the parameters travel back."""
    outcome = _attempt(jobs[which])
    return outcome if isinstance(outcome, FitError) else list(map(saving.bare_record, outcome))


def _brought_back(record: Record, job: _Job) -> Fit:
    needed = record.options["specification"]["given"]
    given = {name: getattr(job.specification, name) for name in needed}
    inputs = (*job.layers, *(job.others or ()))
    return Fit.from_record(replace(record, inputs=inputs), **given)


def _together(network: Network, correlated: Sequence[str]) -> list[str]:
    names = list(dict.fromkeys(correlated)) if is_list_like(correlated) else [str(correlated)]
    if len(names) not in (0, 2, 3):
        raise InputError(f"correlated takes the names of two or three layers, not {some(names)}.")
    shapes = {network[name].pair_shape for name in names}
    if len(shapes) > 1:
        raise InputError(
            order_hint(network[name] for name in names)
            or f"The correlated layers {some(names)} differ in node kinds or direction."
        )
    return names


def _fit_together(job: _Job) -> list[Fit]:
    layers, specification, name = job.layers, job.specification, job.name
    if len(layers) > 1 and (specification.weighted or specification.model == "sparse"):
        raise InputError("Correlated layers cannot be weighted, or use the model 'sparse'.")
    if specification.model == "sparse" and job.pairs is not None:
        raise InputError("The model 'sparse' covers all pairs, and takes no pairs=.")
    if specification.weighted:
        kind = _kind_of_weights(layers[0], specification.weighted)
        specification = replace(specification, weighted=kind)
    space, used, covariates = specification.space_of(layers[0]), layers, None
    if space is not None:
        lengths = [pair_lengths(layer, space, layer.source, layer.target) for layer in layers]
        specification = specification.settled(np.concatenate(lengths))
        if specification.skip_unplaced:
            used = [layer.keep(~np.isnan(d)) for layer, d in zip(layers, lengths, strict=True)]
    if specification.covariates or job.pairs is not None:
        # Each layer is checked against the table and the columns, and all then share the values.
        read = [
            Covariates.read(one, specification.covariates, job.pairs, job.others) for one in used
        ]
        covariates = read[0]
    reciprocity = keeps_reciprocity(used, specification, space, covariates)
    specification = replace(specification, reciprocity=reciprocity)
    labels = specification.labels_of(layers[0])
    return _solved(layers, used, specification, name, space, labels, covariates)


def refit(fit: Fit, reciprocity: bool) -> Fit:
    """The same model of one layer, with or without reciprocity."""
    layer, design = fit.layer, fit.distribution.design
    labels = None
    if design.labels is not None:
        # A stored fit no longer has the mapping that its blocks came from.
        names = pd.Series(np.asarray(fit.block_names, object)[design.labels], design.nodes, TEXT)
        labels = names[~names.index.duplicated()].reindex(range(len(layer.sources)))
    specification = replace(fit.specification, reciprocity=reciprocity)
    used, space = [placed_part(fit)], specification.space_of(layer)
    return _solved([layer], used, specification, fit.name, space, labels, design.covariates)[0]


def placed_part(fit: Fit) -> Layer:
    """The fit's layer, without the links that it left out."""
    layer = fit.layer
    if not fit.summary.get("skipped_links"):
        return layer
    return layer.keep(fit.pair_probability(layer.source, layer.target) > 0, listed=layer.members())


def _solved(
    layers: list[Layer],
    used: list[Layer],
    specification: Specification,
    name: str | None,
    space: Space | None,
    labels: pd.Series | None,
    covariates: Covariates | None,
) -> list[Fit]:
    """`used` are the layers without their skipped links."""
    family = specification.family(len(layers))
    roles = Roles.linked_in([as_dyads(used[0])] if specification.reciprocity else used)
    if space is not None or covariates:
        roles = roles.in_order_of_ids().in_order_of(space)
    design, block_names = specification.design(roles, space, labels, covariates)
    links = observed_links(used, family)
    found = estimate(constraints_of_links(roles, design, family, links), specification.tol)

    distribution = found.distribution
    distribution.weight_unit = links.weight_unit
    summary = describe(found, specification)
    if family.has_link_term:
        eta = distribution.predictors(*links.between(roles))
        in_units = len(links.source) * float(np.log(links.weight_unit))
        summary["log_likelihood"] += float(family.link_term(eta, links.held).sum()) - in_units
        summary["entropy"] += in_units
    if len(layers) > 1:
        summary["correlated"] = " + ".join(layer.name for layer in layers)
    name = name or specification.default_name + "_correlated" * (len(layers) > 1)
    fits = []
    for layer, kept in zip(layers, used, strict=True):
        counts = {"link_count": len(kept)}
        if specification.skip_unplaced:
            counts["skipped_links"] = len(layer) - len(kept)
        one = Fit(layer, layers, distribution, specification, name, summary | counts, block_names)
        one.summary |= findings(one)
        fits.append(one)
    return fits


def _kind_of_weights(layer: Layer, weighted: bool | str) -> str:
    weight = layer.weight
    if not (positive := (weight > 0) & np.isfinite(weight)).all():
        raise InputError(
            f"A weighted fit needs positive weights, and layer {layer.name!r} has "
            f"{some(np.unique(weight[~positive]))}."
        )
    fractional = np.unique(weight[weight != np.round(weight)])
    if weighted == "integer" and len(fractional):
        raise InputError(
            f"Layer {layer.name!r} has weights that are not whole numbers: {some(fractional)}. "
            "weighted='real' takes them as they are."
        )
    return "real" if weighted == "real" or len(fractional) else "integer"
