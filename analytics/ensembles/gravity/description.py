"""A solved gravity model in the user's terms: coefficients, W, effects and flows."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from interplex.analytics.ensembles.gravity.result import EXPECTED, effect_values
from interplex.analytics.ensembles.gravity.solver import Solution
from interplex.analytics.ensembles.gravity.zones import Zones
from interplex.analytics.ensembles.model.design import Design
from interplex.core.layer import Layer
from interplex.core.results import LinkValues, NodeValues
from interplex.core.text import TEXT


def centres(design: Design) -> np.ndarray:
    """What was taken off each slope's feature."""
    return np.r_[design.covariate_centres, [] if design.cost is None else design.cost.centre]


def plain_parameters(design: Design, shared: np.ndarray) -> tuple[np.ndarray, float]:
    """A design's multipliers past its roles, for uncentred features; and what each effect gains."""
    levels, slopes = np.split(shared.copy(), [design.bins.stop - design.bins.start])
    if design.cost is not None and design.has_parts:
        # Pairs in different parts have no cost, and so had nothing taken off.
        levels[-1] += slopes[-1] * design.cost.centre
    multipliers = np.r_[levels, 0, slopes, np.zeros(int(design.cost is None))]
    return multipliers, float(-slopes @ centres(design) / 2)


def coefficient_table(
    terms: list[str], shared: np.ndarray, errors: np.ndarray, robust: np.ndarray
) -> pd.DataFrame:
    estimates, errors, robust = np.stack([shared, errors, robust])[:, len(shared) - len(terms) :]
    with np.errstate(divide="ignore", invalid="ignore"):
        p_value = 2 * ndtr(-np.abs(estimates / errors))
    columns = {"estimate": estimates, "se": errors, "p_value": p_value, "robust_se": robust}
    return pd.DataFrame({"term": pd.array(terms, dtype=TEXT)} | columns)


def bin_table(
    layers: list[Zones], shared: np.ndarray, errors: np.ndarray, unit: float
) -> pd.DataFrame:
    """W in each bin. Pairs in different parts fill a last row, from infinity to infinity."""
    design = layers[0].design
    edges = np.r_[0, design.edges, np.full(1 + design.has_parts, np.inf)]
    count = len(edges) - 1
    links = sum(np.bincount(one.pairs.bin[one.places], minlength=count) for one in layers)
    flow = unit * np.sum([one.target.totals[:count] for one in layers], axis=0)
    w = {"w": np.exp(shared[:count]), "log_w_se": np.where(links, errors[:count], np.nan)}
    return pd.DataFrame({"lower": edges[:-1], "upper": edges[1:]} | w).assign(
        links=links, flow=flow
    )


def _log_ratios(
    zones: Zones, expected: np.ndarray, effects: np.ndarray, shared: np.ndarray
) -> np.ndarray:
    """log(y / μ) for each link, also where μ is too small for a float."""
    if expected.min() > np.finfo(float).tiny ** 0.5:
        ratios = zones.link_flows / expected
        return np.log(ratios, out=ratios)
    return np.log(zones.link_flows) - zones.pairs.predictors(effects, shared).take(zones.places)


def layer_values(
    layer: Layer, used: np.ndarray, zones: Zones, number: int, solution: Solution, unit: float
) -> tuple[list[NodeValues], LinkValues, pd.DataFrame | None, float]:
    """A layer's effects, its links' expected flows, its listed zeros, and its deviance."""
    effects, shared = solution.point.effects[number], solution.point.shared
    roles, design = zones.roles, zones.design
    flows, observed = solution.flows[number], zones.link_flows
    expected = flows.take(zones.places)
    deviance = 2 * unit * float(observed @ _log_ratios(zones, expected, effects, shared))
    expected *= unit
    if len(expected) < len(layer):
        of_used, expected = expected, np.full(len(layer), np.nan)
        expected[used] = of_used
    if (empty := np.flatnonzero(layer.weight == 0)).size:
        first, second = roles.of_source[layer.source[empty]], roles.of_target[layer.target[empty]]
        inside = (first >= 0) & (second >= 0)
        pairs = zones.listed(first[inside], second[inside])
        expected[empty] = 0
        expected[empty[inside]] = np.exp(pairs.predictors(effects, shared)) * unit
    zeros = None
    if design.table is not None:
        empty = np.flatnonzero(zones.observed == 0)
        zeros = layer.pair_frame(*roles.to_nodes(*(role[empty] for role in zones.pairs[:2])))
        zeros.insert(0, "layer", pd.Series(layer.name, zeros.index, dtype=TEXT))
        zeros["expected"] = flows.take(empty) * unit

    effects = effects + plain_parameters(design, shared)[1] + np.log(unit) / 2
    if design.split is not None:
        # Only sums of two effects count, so sources and targets get the same mean.
        gap = effects[: design.split].mean() - effects[design.split :].mean()
        effects = effects + gap * (design.sides - 0.5)
    nodes = effect_values(layer, *roles.hand_out(effects, np.nan))
    return nodes, LinkValues(layer, {EXPECTED: expected}), zeros, deviance
