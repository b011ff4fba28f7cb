"""Links that layers share, against those that their ensembles lead one to expect."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from interplex.analytics.ensembles.fitted.fit import Fit
from interplex.analytics.ensembles.overlap.activity import Activity
from interplex.analytics.ensembles.overlap.significance import is_fit_of, tested_overlap
from interplex.core.errors import InputError, some
from interplex.core.layer import Layer
from interplex.core.lists import in_lists, pairs_within, sort_keys
from interplex.core.network import Network, as_network
from interplex.core.results import Columns, LinkValues, NodeValues, Record, Result
from interplex.core.sides import order_hint
from interplex.core.spaces import target_offset
from interplex.core.text import TEXT

#: The false discovery rate at which the summary counts significant pairs of layers.
SUMMARY_FDR = 0.05


class Overlap(Result):
    """The links that layers share. `overlap` describes the columns of its tables."""

    #: A row for each two layers.
    pairs: pd.DataFrame
    #: A row for each two layers and each node that is in both.
    nodes: pd.DataFrame
    #: How many layers were compared.
    layers: int
    #: The total of `pairs.observed`.
    observed: int
    #: With fits: the total of `pairs.expected`, how many pairs of layers have a p-value, and how
    #: many of those have a q-value of at most 0.05.
    expected: float
    tested: int
    significant: int


def overlap(
    network: Network, fits: Mapping[str, Fit] | None = None, *, name: str | None = None
) -> Overlap:
    """Count the pairs of nodes that two layers both link, and test the count against their fits.

    Parameters
    ----------
    network : Network
        Its layers on the same kinds of node are compared. Aggregates, backbones and projections
        take part only if they were selected by name, or have a fit in `fits`.
    fits : mapping of str to Fit, optional
        The fit of each layer to compare, as from ``ip.fit(network)``. Without it, the links are
        only counted.
    name : str, optional
        What the result is stored under.

    Returns
    -------
    Overlap
        `pairs` has a row for each two layers, and `nodes` the same at each node that is in both.
        With fits, `expected` is Σ p p′. A fit to the same links underrates that by `bias`, and
        leaves the count the spread `sd`, so `z` is (observed − expected − bias) / sd. `p_value`
        is for an overlap so large, and `q_value` corrects it for the table's number of tests. They
        are NaN where a fit leaves nothing random. `ensemble_sd` is the spread among samples.

    References
    ----------
    Emergence of overlap in ensembles of spatial multiplexes and statistical mechanics of spatial
    interacting network ensembles, arXiv:1309.4411, Eqs. 29, 30 and 48.

    Examples
    --------
    >>> net = ip.datasets.us_airlines().select(["F9", "WN"])
    >>> both = ip.overlap(net, ip.fit(net, "degree"))
    >>> both.pairs[["observed", "expected"]].round(1)
       observed  expected
    0       120     102.1
    >>> bool(both.pairs.q_value[0] < 0.05)
    True
    """
    network = as_network(network)
    if fits is not None and not isinstance(fits, Mapping):
        raise InputError("overlap takes its fits as a mapping from each layer's name to its fit.")
    chosen = [network[layer] for layer in fits] if fits else list(network.primary())
    layers = _comparable(chosen, strict=bool(fits))
    if name is None:
        names = dict.fromkeys(getattr(fit, "name", "") for fit in (fits or {}).values())
        name = "_".join(["overlap", *names])
    used = [_checked(fits[layer.name], layer, network) for layer in layers] if fits else []
    _refuse_correlated(used)
    return _Counted(network, layers, used, name)


def _comparable(layers: list[Layer], strict: bool) -> list[Layer]:
    """The layers that cover the same pairs as some other."""
    shapes: dict[tuple[object, ...], list[Layer]] = {}
    for layer in layers:
        shapes.setdefault(layer.pair_shape, []).append(layer)
    shared = [group for group in shapes.values() if len(group) > 1]
    if len(shared) != 1 or (strict and len(shapes) > 1):
        raise InputError(
            order_hint(layers)
            or "Overlap needs two or more layers on the same kinds of node, all directed or all "
            f"undirected; of {some(layer.name for layer in layers)}, select such layers. For "
            "interacting networks, `project` first carries a layer onto the other kind."
        )
    return shared[0]


def _checked(fit: Fit, layer: Layer, network: Network) -> Fit:
    if not isinstance(fit, Fit):
        raise InputError(f"Layer {layer.name!r} needs a Fit, not a {type(fit).__name__}.")
    same = zip(fit.layer.node_sets, layer.node_sets, strict=False)
    if fit.layer.pair_shape != layer.pair_shape or not all(
        a is b or a.ids.equals(b.ids) for a, b in same
    ):
        raise InputError(f"The fit given for layer {layer.name!r} is of other nodes.")
    if fit.layer.name != layer.name and fit.layer.name in network:
        raise InputError(f"The fit given for layer {layer.name!r} is of {fit.layer.name!r}.")
    if fit.summary.get("skipped_links"):
        raise InputError(
            f"The fit of layer {layer.name!r} left out links without a position, so it would "
            "expect too little overlap. Remove those links from the network first."
        )
    return fit


def _refuse_correlated(fits: list[Fit]) -> None:
    joint = [fit.correlated for fit in fits if len(fit.together) > 1]
    if len(set(joint)) < len(joint):
        raise InputError(
            "Layers that were fitted as correlated keep each node's overlap, so there it equals "
            "the observed one. Fit them apart to test it."
        )


class _Counted(Overlap):
    """An overlap in memory, whose large tables are made only when they are asked for."""

    def __init__(self, network: Network, layers: list[Layer], fits: list[Fit], name: str) -> None:
        self._network, self._layers, self._fits, self.name = network, layers, fits, name
        self._activity = activity = Activity.of(layers, fits)
        observed = _observed(layers, activity)
        self._local = {"observed": observed}
        totals = {"observed": activity.totals(observed).astype(np.int64)}
        if fits:
            self._local, totals = tested_overlap(layers, fits, activity, observed)
        self.pairs = self._table(*activity.pairs, totals)

    def _table(self, a: np.ndarray, b: np.ndarray, values: Columns) -> pd.DataFrame:
        names = pd.array([layer.name for layer in self._layers], dtype=TEXT)
        return pd.DataFrame({"layer_a": names.take(a), "layer_b": names.take(b)} | values)

    @cached_property
    def nodes(self) -> pd.DataFrame:
        activity = self._activity
        nodes = self._layers[0].nodes[["id", "kind"]].iloc[activity.node].reset_index(drop=True)
        return nodes.join(self._table(activity.layer_a, activity.layer_b, self._local))

    def _layers_of_fits(self) -> list[Layer]:
        """What the fits read, beyond the layers that are compared."""
        fits = list(zip(self._fits, self._layers, strict=False))
        other_data = [fit.layer for fit, one in fits if len(fit.layer) and not is_fit_of(fit, one)]
        return other_data + [one for fit, _ in fits for one in fit.inputs if one is not fit.layer]

    @cached_property
    def _record(self) -> Record:  # type: ignore[override]
        first, activity, pairs = self._layers[0], self._activity, self.pairs
        compared = {layer.name for layer in self._layers}
        alike = [
            layer
            for layer in self._network
            if layer.pair_shape == first.pair_shape
            and (layer.name in compared or not layer.derived_from)
        ]
        counted = [column for column in ("observed", "expected") if column in self._local]
        summary = {"layers": len(compared)} | {c: pairs[c].sum().item() for c in counted}
        if self._fits:
            summary["tested"] = int(pairs.p_value.count())
            summary["significant"] = int((pairs.q_value <= SUMMARY_FDR).sum())
        size = target_offset(first) + len(first.targets)
        sums = {f"overlap_{c}": np.bincount(activity.node, self._local[c], size) for c in counted}
        sums["overlap_observed"] = sums["overlap_observed"].astype(np.int64)
        starts = (0, target_offset(first))
        # With the fits' own layers, the store refuses an overlap that rests on other data.
        inputs = {(one.name, one.fingerprint): one for one in (*self._layers_of_fits(), *alike)}
        return Record(
            "overlap",
            self.name,
            tuple(inputs.values()),
            summary=summary,
            options={"fits": {fit.layer.name: fit.name for fit in self._fits}},
            tables={"pairs": pairs, "nodes": self.nodes},
            node_values=tuple(
                NodeValues(nodes, {c: v[start : start + len(nodes)] for c, v in sums.items()})
                for start, nodes in zip(starts, first.node_sets, strict=False)
            ),
            link_values=_sharing_layers([layer for layer in alike if layer.context is None]),
            node_columns=tuple(dict.fromkeys(c for fit in self._fits for c in fit.node_columns)),
        )


def _shared_links(layers: list[Layer]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Over all links in a row: the key and layer of each, and every two that are of one pair."""
    keys = np.concatenate([layer.keys for layer in layers])
    owner = np.repeat(np.arange(len(layers)), [len(layer) for layer in layers])
    in_order, order = sort_keys(keys)
    first, second = pairs_within(in_order)
    return keys, owner, order[first], order[second]


def _observed(layers: list[Layer], activity: Activity) -> np.ndarray:
    keys, owner, first, second = _shared_links(layers)
    source, target = np.divmod(keys[first], len(layers[0].targets))
    nodes = source, target + target_offset(layers[0])
    rows = np.concatenate([activity.rows(node, owner[first], owner[second]) for node in nodes])
    return np.bincount(rows, minlength=len(activity.node))


def _sharing_layers(layers: list[Layer]) -> tuple[LinkValues, ...]:
    """For each link, the names of the other layers that link its pair."""
    if not layers:
        return ()
    keys, owner, first, second = _shared_links(layers)
    link, other = np.r_[second, first], owner[np.r_[first, second]]
    link, order = sort_keys(link)
    names = np.array([layer.name for layer in layers], object)
    lists = in_lists(names[other[order]], np.searchsorted(link, np.arange(len(keys))))
    parts = np.split(lists, np.cumsum([len(layer) for layer in layers])[:-1])
    return tuple(
        LinkValues(one, {"overlap": part}) for one, part in zip(layers, parts, strict=True)
    )
