"""Keep the links that matter in a weighted layer."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np

from interplex.analytics.filters.disparity import disparity_p
from interplex.analytics.filters.edge_list import EdgeList
from interplex.analytics.filters.indirect import indirect_links
from interplex.analytics.filters.pmfg import pmfg_links
from interplex.analytics.filters.resistance import leverages
from interplex.analytics.filters.strength import expected_weights
from interplex.analytics.filters.tmfg import tmfg_links
from interplex.analytics.kernels.parallel import settle_seed
from interplex.analytics.statistics.multiple_testing import CORRECTIONS, adjust
from interplex.core.errors import InputError, check_choice, check_number, some
from interplex.core.layer import Layer
from interplex.core.results import Columns

MOST_NODES = {"pmfg": 1_000, "tmfg": 50_000}
#: Weights are scaled to lie within two to the power of plus or minus this, so that sums are safe.
_MOST_EXPONENT = 960

Method = Literal["disparity", "strength", "tree", "tmfg", "pmfg", "resistance", "dpi"]
#: The links to keep, as a mask or as positions, and scores for all the links.
Filtered = tuple[np.ndarray, Columns]


def backbone(
    layer: Layer,
    method: Method,
    *,
    alpha: float | None = None,
    correction: Literal["bh", "bonferroni"] | None = None,
    tolerance: float | None = None,
    oversample: float | None = None,
    seed: int | None = None,
    absolute: bool = False,
    name: str | None = None,
) -> Layer:
    """Keep the links that matter in a weighted layer.

    Parameters
    ----------
    layer
        The layer to filter, as in ``net["rail"]``.
    method
        "disparity" keeps links that are heavy for one of their ends, and "strength" those that
        are heavier than all strengths together explain. "tree" is the maximum spanning forest;
        "tmfg" and "pmfg" are planar graphs. "resistance" is a reweighted sample with nearly the
        same Laplacian. "dpi" drops the weakest link of each triangle.
    alpha
        For "disparity" and "strength": the level of significance, by default 0.05.
    correction
        For those two: apply `alpha` to p-values that are adjusted for the number of links.
    tolerance
        For "dpi": spare a link within this share of the next weakest. By default 0.
    oversample
        For "resistance": a bound on the expected links for each node, by default ln N.
    seed
        For "resistance": makes the sample repeatable.
    absolute
        Judge signed weights by their size.
    name
        The new layer's name, by default ``<layer>_<method>``.

    Returns
    -------
    Layer
        The kept links, with their columns and the method's scores. It is derived from `layer`, so
        an analysis of a whole network includes it only when it is named.

    References
    ----------
    Serrano, Boguñá and Vespignani (2009), *Extracting the multiscale backbone of complex weighted
    networks*, PNAS 106:6483, for "disparity".

    Examples
    --------
    >>> links = pd.DataFrame({"source": list("aab"), "target": list("bcc"), "weight": [3, 1, 2]})
    >>> tree = ip.backbone(ip.Network.from_frames(links)["links"], "tree")
    >>> tree.links[["source", "target", "weight"]]
      source target  weight
    0      a      b     3.0
    1      b      c     2.0
    """
    check_choice("method", method, METHODS)
    if not isinstance(layer, Layer):
        raise InputError(f"backbone takes one layer, as in net[name], not {type(layer).__name__}.")
    given = {"alpha": alpha, "correction": correction, "tolerance": tolerance}
    given |= {"oversample": oversample, "seed": seed}
    options = {option: value for option, value in given.items() if value is not None}
    _, *allowed = inspect.signature(METHODS[method]).parameters
    if unknown := sorted(options.keys() - set(allowed)):
        takes = some(allowed) or "none"
        raise InputError(f"Method {method!r} has no option {some(unknown)}. It takes: {takes}.")
    if name == layer.name or name == "":
        raise InputError(f"The backbone of layer {layer.name!r} needs a name of its own.")
    judged = replace(layer, weight=np.abs(layer.weight)) if absolute else layer
    _check_layer(judged, method)

    # A weight of 0 is no link, except where only the order of weights matters.
    links = np.arange(len(layer)) if method in _TAKE_ZEROS else np.flatnonzero(judged.weight)
    scores: Columns = {}
    if len(links):
        bare = judged.with_links(
            layer.source[links], layer.target[links], weight=judged.weight[links]
        )
        chosen, scores = METHODS[method](EdgeList.of(bare), **options)
        chosen = np.flatnonzero(chosen) if chosen.dtype == bool else np.sort(chosen)
        links, scores = links[chosen], {key: values[chosen] for key, values in scores.items()}
    kept = layer.keep(
        links,
        name=name or f"{layer.name}_{method}",
        # The backbones of a family's times are a family of their own.
        family=None if None in (layer.family, layer.time) else f"{layer.family}_{method}",
        context=None,
        selection=None,
        derived_from=(layer.name,),
    )
    if "keep_probability" in scores:
        scores["original_weight"] = kept.weight
        kept = replace(kept, weight=kept.weight / scores["keep_probability"])
    return replace(kept, attributes=kept.attributes.assign(**scores))


def _check_layer(layer: Layer, method: str) -> None:
    about = f"Method {method!r} cannot filter layer {layer.name!r}"
    if layer.directed and not layer.two_sided and method not in ("disparity", "strength"):
        raise InputError(f"{about}, which is directed. 'disparity' and 'strength' can.")
    if layer.two_sided and method in ("dpi", "tmfg"):
        raise InputError(f"{about}, which joins two sets of nodes and so has no triangles.")
    if not np.isfinite(layer.weight).all():
        raise InputError(f"{about}, which has missing or infinite weights.")
    if method not in ("tree", "pmfg") and (layer.weight < 0).any():
        raise InputError(f"{about}, which has negative weights. Set absolute to use their size.")
    linked = sum(map(np.count_nonzero, layer.degrees.values()))
    if linked > MOST_NODES.get(method, linked):
        raise InputError(f"{about}: it has {linked:,} linked nodes, over {MOST_NODES[method]:,}.")


def _rescaled(edges: EdgeList) -> tuple[EdgeList, int]:
    """The weights times a power of two that centres their range on 1, and that power."""
    _, (least, most) = np.frexp(
        [edges.weight[edges.weight > 0].min(initial=np.inf), edges.weight.max()]
    )
    if most - least > 2 * _MOST_EXPONENT:
        raise InputError(
            "The weights span more than 570 decades. Drop the lightest, or use method 'tree'."
        )
    power = -int(least + most) // 2
    return edges._replace(weight=np.ldexp(edges.weight, power)), power


def _significant(method: str, p: np.ndarray, alpha: float, correction: str | None) -> Filtered:
    check_number("alpha", alpha, above=0, most=1)
    scores = {f"{method}_p": p}
    if correction is not None:
        check_choice("correction", correction, CORRECTIONS)
        # The disparity p-value is the better of two tests, one at each end.
        tests = len(p) * (2 if method == "disparity" else 1)
        p = scores[f"{method}_q"] = adjust(p, correction, tests)
    return p <= alpha, scores


def _disparity(edges: EdgeList, alpha: float = 0.05, correction: str | None = None) -> Filtered:
    return _significant("disparity", disparity_p(_rescaled(edges)[0]), alpha, correction)


def _strength(edges: EdgeList, alpha: float = 0.05, correction: str | None = None) -> Filtered:
    edges, power = _rescaled(edges)
    mean = expected_weights(edges)
    kept, scores = _significant("strength", np.exp(-edges.weight / mean), alpha, correction)
    return kept, scores | {"expected_weight": np.ldexp(mean, -power)}


def _resistance(
    edges: EdgeList, oversample: float | None = None, seed: int | None = None
) -> Filtered:
    oversample = max(1, np.log(edges.size)) if oversample is None else oversample
    check_number("oversample", oversample, above=0)
    seed = settle_seed(seed)
    # Chance is dealt to the links in an order and a direction that their rows do not affect.
    order = edges.strongest_first()
    ends = np.sort([edges.source[order], edges.target[order]], axis=0)
    ordered, _ = _rescaled(EdgeList(ends[0], ends[1], edges.weight[order], edges.size))
    leverage, luck = np.empty((2, len(order)))
    leverage[order] = leverages(ordered, seed)
    luck[order] = np.random.default_rng(seed).random(len(order))
    chance = np.minimum(oversample * leverage, 1)
    with np.errstate(over="ignore"):
        return luck < chance, {"resistance": leverage / edges.weight, "keep_probability": chance}


def _dpi(edges: EdgeList, tolerance: float = 0.0) -> Filtered:
    return ~indirect_links(*edges, tolerance), {}


METHODS: dict[str, Callable[..., Filtered]] = {
    "disparity": _disparity,
    "strength": _strength,
    "tmfg": lambda edges: (tmfg_links(_rescaled(edges)[0]), {}),
    "pmfg": lambda edges: (pmfg_links(edges), {}),
    "resistance": _resistance,
    "dpi": _dpi,
    "tree": lambda edges: (edges.spanning_links(), {}),
}
_TAKE_ZEROS = ("tree", "pmfg", "tmfg", "dpi")
