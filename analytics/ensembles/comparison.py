"""Rank the models of a layer."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType

import numpy as np
import pandas as pd

from interplex.analytics.ensembles.fitted.description import DECAY_COLUMNS
from interplex.analytics.ensembles.fitted.fit import Fit
from interplex.analytics.ensembles.fitting import Bins, Blocks, Weights, fit_specified
from interplex.analytics.ensembles.model.families import MultipliedMeans
from interplex.analytics.ensembles.model.specification import (
    SPATIAL_MODELS,
    Box,
    CostFunction,
    Model,
    SpaceOption,
    Specification,
    pair_lengths,
)
from interplex.analytics.ensembles.summation.pair_sums import choose_pair_sum
from interplex.core.errors import FitError, InputError
from interplex.core.layer import Layer
from interplex.core.network import Network
from interplex.core.results import Record, Result
from interplex.core.spaces import space_of

DEFAULT_MODELS: tuple[Model, ...] = ("degree", "exponential", "power", "binned")
# An entropy below this is only what the fit's tolerance leaves.
_LEAST_ENTROPY = 1e-3
_RANKING = ("name", "parameters", "log_likelihood", "aic", "aic_gap", "bic", "bic_gap")


class Comparison(Result):
    """The models of one layer, ranked."""

    #: A row for each model, best first: `name`, `parameters`, `log_likelihood`, `aic`, `bic` and
    #: their gaps to the best, `entropy`, `entropy_drop`, `explained`, and any decay's parameter.
    models: pd.DataFrame
    #: If some models have no solution: each `model`, and the `cause`.
    skipped: pd.DataFrame
    #: The fits, by name. They are stored apart, so a comparison that was read back has none.
    fits: Mapping[str, Fit] = MappingProxyType({})
    best_by_aic: str
    best_by_bic: str
    #: The share of the degree-only entropy that the best model by AIC removes.
    explained: float


def compare(
    layer: Layer,
    models: Model | Sequence[Model | Fit] = DEFAULT_MODELS,
    *,
    covariates: str | Sequence[str] = (),
    pairs: pd.DataFrame | None = None,
    network: Network | None = None,
    reciprocity: bool | None = None,
    name: str = "comparison",
    tol: float = 1e-6,
    bins: Bins | None = None,
    min_distance: float | None = None,
    cost: CostFunction | str | None = None,
    space: SpaceOption | None = None,
    box: Box | None = None,
    blocks: Blocks | None = None,
    weighted: Weights = False,
    skip_unplaced: bool = False,
) -> Comparison:
    """Fit several models to a layer, and rank them by how well they explain it for their size.

    AIC = 2k − 2 log L, and BIC = k log n − 2 log L, for k parameters and n pairs of linked nodes.

    Parameters
    ----------
    layer : Layer
        The layer to explain.
    models : list of str or Fit
        Models of `fit`, or finished fits, which are taken as they are. With `cost`, the default
        includes "cost".
    name : str
        What the ranking is stored as.
    covariates, pairs, network, reciprocity, tol, bins, min_distance, cost, space, box, blocks
        As in `fit`, for every model that is given by name.
    weighted : bool or {"integer", "real"}
        Keep strengths too. All the models then get one law for a link's weight.
    skip_unplaced : bool
        Leave the links of nodes without a position out of every model.

    Returns
    -------
    Comparison
        `explained` is the share of the degree-only entropy that a model removes. A model without a
        solution is listed under `skipped`, with the cause.

    Examples
    --------
    >>> ranking = ip.compare(ip.datasets.us_airlines()["WN"])
    >>> ranking.best_by_aic
    'binned'
    >>> ranking.fits["power"].model
    'power'
    """
    if not isinstance(layer, Layer):
        raise InputError(
            f"compare takes one layer, such as net['rail'], not a {type(layer).__name__}."
        )
    used = _placed_part(layer, space, box) if skip_unplaced else layer
    if cost is not None and models is DEFAULT_MODELS:
        models = (*DEFAULT_MODELS, "cost")
    asked: list[Model | Fit] = [models] if isinstance(models, str | Fit) else list(models)
    common = Specification(
        "degree", bins, min_distance, None, space, box, blocks, weighted, tol=tol
    )
    # Models with a distance or covariates have one law for the weights, so all the others take it.
    multiplied = any(
        _multiplies_means(one) if isinstance(one, Fit) else one in SPATIAL_MODELS for one in asked
    )
    common = replace(common, covariates=covariates, reciprocity=reciprocity)
    common = replace(common, multiplied_means=bool(weighted) and multiplied)
    fits, skipped = {}, {}
    for model in asked:
        try:
            if isinstance(model, Fit):
                one = model
            else:
                own = replace(common, model=model, cost=cost if model == "cost" else None)
                one = fit_specified(used, own, None, pairs, network)
        except FitError as error:
            skipped[str(model)] = str(error)
            continue
        if one.name in fits:
            raise InputError(f"Two of the fits are named {one.name!r}. Give each its own name=.")
        fits[one.name] = one
    if not fits:
        raise FitError(" ".join(skipped.values()) or "There are no models to compare.")
    _check_comparable(used, list(fits.values()))

    table = _ranked(list(fits.values()), _degree_only(used, list(fits.values())))
    tables = {"models": table}
    if skipped:
        tables["skipped"] = pd.DataFrame({"model": skipped.keys(), "cause": skipped.values()})
    summary = {
        "best_by_aic": table.name[0],
        "best_by_bic": table.name[table.bic.idxmin()],
        "explained": float(table.explained[0]),
    }
    if used is not layer:
        summary["skipped_links"] = len(layer) - len(used)
    read = {one.name: one for each in fits.values() for one in each.inputs} | {layer.name: layer}
    columns = [column for one in fits.values() for column in one.node_columns]
    record = Record(
        "comparison", name, tuple(read.values()), layer.name, summary=summary, tables=tables
    )
    ranking = Comparison(replace(record, node_columns=tuple(dict.fromkeys(columns))))
    ranking.fits = fits
    return ranking


def _placed_part(layer: Layer, space: SpaceOption | None, box: Box | None) -> Layer:
    lengths = pair_lengths(layer, space_of(layer, space, box), layer.source, layer.target)
    return layer.keep(~np.isnan(lengths))


def _multiplies_means(fit: Fit) -> bool:
    return isinstance(fit.distribution.family, MultipliedMeans)


def _listed(fit: Fit) -> np.ndarray:
    covariates = fit.distribution.design.covariates
    return np.empty(0) if covariates is None or covariates.table is None else covariates.table.keys


def _check_comparable(layer: Layer, fits: list[Fit]) -> None:
    first = fits[0]
    for one in fits:
        if one.layer.fingerprint != layer.fingerprint or one.summary.get("skipped_links"):
            raise InputError(f"Fit {one.name!r} is not of all the links of layer {layer.name!r}.")
        same_pairs = np.array_equal(_listed(one), _listed(first))
        if len(one.together) > 1 or one.weights != first.weights or not same_pairs:
            raise InputError(
                f"Fit {one.name!r} is a model of other data, such as weights, other pairs or a "
                "second layer, so its likelihood does not compare."
            )
        if _multiplies_means(one) != _multiplies_means(first):
            raise InputError(
                f"The fits {first.name!r} and {one.name!r} have different laws for a link's "
                "weight, which would decide their ranking. Give compare the models by name, with "
                "weighted=True, and they get one law."
            )


def _degree_only(layer: Layer, fits: list[Fit]) -> Fit:
    """The model that `explained` starts from: of the same data, but without blocks or terms."""
    reciprocity = all(one.reciprocity for one in fits)
    for one in fits:
        plain = one.specification.blocks is None and not one.specification.covariates
        if one.model == "degree" and plain and one.reciprocity == reciprocity:
            return one
    weighted = False if _multiplies_means(fits[0]) else fits[0].weights or False
    listed = _listed(fits[0])
    pairs = layer.pair_frame(*np.divmod(listed, len(layer.targets))) if len(listed) else None
    specification = Specification("degree", weighted=weighted, reciprocity=reciprocity)
    return fit_specified(layer, specification, None, pairs)


def _entropy_of_links(fit: Fit) -> float:
    """Of which pairs are linked. At the fit's solution it is also minus their log-likelihood."""
    if not _multiplies_means(fit):
        return fit.entropy
    links = fit.distribution.of_links()
    multipliers = links.multipliers
    summed = choose_pair_sum(links.design, links.family, multipliers, fit.specification.tol)
    expected, logs = summed(multipliers, with_log=True)
    return float(logs[0] - (np.where(np.isfinite(multipliers), multipliers, 0) * expected).sum())


def _ranked(fits: list[Fit], plain: Fit) -> pd.DataFrame:
    table = pd.DataFrame([{"name": one.name} | one.summary for one in fits])
    entropy, baseline = np.array(list(map(_entropy_of_links, fits))), _entropy_of_links(plain)
    if _multiplies_means(fits[0]):
        # Given the links, every model offers the weights the same laws. The best serves all.
        best = (table.log_likelihood + entropy).idxmax()
        table["log_likelihood"] = table.log_likelihood[best] + entropy[best] - entropy
        table["entropy"] = table.entropy[best] - entropy[best] + entropy
    table["aic"] = 2 * table.parameters - 2 * table.log_likelihood
    pairs = table.pair_count.max()
    table["bic"] = np.log(max(pairs, 1)) * table.parameters - 2 * table.log_likelihood
    table["aic_gap"], table["bic_gap"] = table.aic - table.aic.min(), table.bic - table.bic.min()
    table["entropy_drop"] = baseline - entropy
    # The entropy of real weights depends on their unit, so a share of it means nothing.
    has_share = baseline > _LEAST_ENTROPY and (plain.weights != "real" or _multiplies_means(plain))
    table["explained"] = table.entropy_drop / baseline if has_share else np.nan
    columns = [*_RANKING, "entropy", "entropy_drop", "explained", *DECAY_COLUMNS]
    columns += ["degenerate"] * bool(table.degenerate.any())
    return table.sort_values("aic", ignore_index=True).filter(columns)
