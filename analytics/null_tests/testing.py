"""Rank a statistic of the observed layers among those of samples."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
import pandas as pd

from interplex.analytics.ensembles.fitted.fit import DEGENERATE, Fit
from interplex.analytics.ensembles.fitting import placed_part
from interplex.analytics.kernels.parallel import map_tasks, settle_seed
from interplex.analytics.null_tests.returned_links import freeing_returned, keeping_returned
from interplex.analytics.null_tests.sampling import ConditionalSamples, EnsembleSamples
from interplex.analytics.null_tests.statistics import (
    OfNetwork,
    Statistic,
    by_name,
    numbers,
    of_network,
)
from interplex.analytics.statistics.multiple_testing import adjust
from interplex.core.errors import InputError, check_choice, check_count, some
from interplex.core.layer import Layer
from interplex.core.network import Network, as_network
from interplex.core.results import Record, Result

if TYPE_CHECKING:
    from dask.distributed import Client

Alternative = Literal["two-sided", "greater", "less"]
MOST_SAMPLES = 10**7
# Values that differ by this share differ only by rounding.
_ROUNDING = 1e-12
_MOST_LAYERS_IN_NAME = 3


class NullTest(Result):
    """Statistics of observed layers, against their values in samples of a fit."""

    #: A row for each number: `statistic`, `observed`, `mean`, `sd`, `z`, `p_value`, `q_value`, and
    #: how many samples left it `undefined`.
    tests: pd.DataFrame
    #: A row for each sample, and a column for each number.
    values: pd.DataFrame
    #: Where a single number was tested, its row of `tests`.
    statistic: str
    observed: float
    mean: float
    sd: float
    z: float
    p_value: float
    undefined: int
    #: How the test was made.
    samples: int
    seed: int
    alternative: Alternative
    conditional: bool
    #: Whether any samples kept the nodes' returned links.
    reciprocity: bool


def null_test(
    null: Fit | Mapping[str, Fit],
    statistic: Statistic | Iterable[Statistic] | Mapping[str, Statistic],
    *,
    samples: int = 999,
    seed: int | None = None,
    alternative: Alternative = "two-sided",
    conditional: bool = True,
    network: Network | None = None,
    client: "Client | None" = None,
    name: str | None = None,
) -> NullTest:
    """Test whether a statistic of the observed layers is more than their fits explain.

    Parameters
    ----------
    null : Fit, or mapping of str to Fit
        The fit of each layer to redraw.
    statistic : str, callable, or a list or dict of them
        "reciprocity", "triad_census", "total_length", "rich_club", one of
        `ip.measures.STATISTICS`, or a function. A function gets a Layer if `null` is one fit, and
        otherwise a Network. It gives a number, or a list or dict of numbers; NaN or None if the
        statistic is undefined.
    samples : int
        How many to draw.
    seed : int, optional
        It gives the same result on any number of threads or workers.
    alternative : {"two-sided", "greater", "less"}
        Which values count as extreme.
    conditional : bool
        Give every sample the observed degrees, and the fit's other totals within a few links.
        Where the fit misses the number of returned links, give it those too, except to test
        "reciprocity". For a statistic that reads weights, give it the observed links and
        strengths. If False, the samples are those of `Fit.sample`, whose degrees and strengths
        vary. That describes the ensemble, but its p-values are not calibrated.
    network : Network, optional
        The network around the fitted layers. A statistic then gets all of it, with the other layers
        as observed.
    client : dask.distributed.Client, optional
        Where to run.
    name : str, optional
        What the result is stored under.

    Returns
    -------
    NullTest
        p = (1 + samples at least as extreme) / (1 + samples), doubled for a two-sided test. Samples
        in which a statistic is undefined are counted and left out.

    Examples
    --------
    >>> fit = ip.fit(ip.datasets.us_airlines()["WN"], "degree")
    >>> test = ip.null_test(fit, "total_length", samples=99, seed=1, alternative="less")
    >>> test.p_value
    0.01
    """
    check_choice("alternative", alternative, get_args(Alternative))
    check_count("samples", samples, most=MOST_SAMPLES)
    fits = _usable(list(null.values()) if isinstance(null, Mapping) else [null])
    whole, asked = _observed_network(fits, network), by_name(statistic)
    if "overlap" in asked.values() and len(whole.layers) < 2:
        raise InputError("Overlap needs a second layer, either redrawn or fixed.")
    alone = isinstance(null, Fit) and network is None
    statistics = {key: of_network(one, fits, alone) for key, one in asked.items()}
    found = _observed_numbers(whole, fits, asked, statistics)

    seed = settle_seed(seed)
    nulls: dict[str, list[Fit]] = {}
    # Statistics share their samples if they read weights alike, and have the same fits.
    by_sort: dict[tuple[bool, tuple[Fit, ...]], dict[str, OfNetwork]] = defaultdict(dict)
    for key, function in statistics.items():
        of_weights = conditional and _reads_weights(whole, fits, key, function)
        sort = "weights" if of_weights else "returns" if asked[key] == "reciprocity" else "links"
        if sort not in nulls:
            nulls[sort] = [_null_for(sort, fit, conditional) for fit in fits]
        by_sort[of_weights, tuple(nulls[sort])][key] = function
    values: dict[str, np.ndarray] = {}
    for (of_weights, own), functions in by_sort.items():
        drawn = (
            ConditionalSamples(list(own), samples, seed, of_weights)
            if conditional
            else EnsembleSamples(list(own), samples, seed)
        )
        trial = _Trial(drawn, whole, functions, [k for key in functions for k in found[key]])
        parts = map_tasks(_Trial.run, trial, drawn.batches(), client=client, label="Null samples")
        values.update(zip(trial.keys, np.concatenate(list(parts)).T, strict=True))
    observed = {key: value for part in found.values() for key, value in part.items()}
    rows = [
        {"statistic": key, **_compare(value, values[key], alternative)}
        for key, value in observed.items()
    ]
    tests = pd.DataFrame(rows)
    # A number that no sample changes is no test.
    q_value = adjust(tests.p_value.where(tests.z.notna() | (tests.p_value < 1)))
    tests.insert(
        len(tests.columns) - 1, "q_value", np.where(np.isnan(q_value), tests.p_value, q_value)
    )
    options = {
        "samples": int(samples),
        "seed": seed,
        "alternative": alternative,
        "conditional": bool(conditional),
        "reciprocity": any(fit.reciprocity for own in nulls.values() for fit in own),
    }
    table = pd.DataFrame(values, columns=list(observed)).rename_axis("sample").reset_index()
    fit_names = list(dict.fromkeys(fit.name for fit in fits))
    others = [] if alone or len(whole.layers) > _MOST_LAYERS_IN_NAME else whole.layers
    inputs = {one.name: one for one in (*(one for fit in fits for one in fit.inputs), *whole)}
    record = Record(
        "test",
        name or "_".join(["test", *statistics, *fit_names, *others]),
        tuple(inputs.values()),
        layer=fits[0].layer.name if len(fits) == 1 else None,
        summary=(rows[0] if len(rows) == 1 else {}) | options,
        options=options | {"fits": {fit.layer.name: fit.name for fit in fits}},
        tables={"tests": tests, "values": table},
    )
    return NullTest(_with_columns(record, whole, fits, asked))


@dataclass(frozen=True)
class _Trial:
    """All that a worker needs to draw and measure samples."""

    samples: ConditionalSamples | EnsembleSamples
    observed: Network
    statistics: dict[str, OfNetwork]
    #: The names of the observed numbers. A sample's other ones are not tested.
    keys: list[str]

    def run(self, batch: tuple[int, int]) -> np.ndarray:
        return np.array(list(map(self.measure, self.samples.draw(batch))))

    def measure(self, layers: list[Layer]) -> list[float]:
        network = self.observed.with_layers(*layers)
        found: dict[str, float] = {}
        for key, statistic in self.statistics.items():
            found |= numbers(key, statistic(network))
        return [found.get(key, np.nan) for key in self.keys]


def _usable(fits: list[Fit]) -> list[Fit]:
    if not fits or not all(isinstance(fit, Fit) for fit in fits):
        raise InputError("The null must be a fit, or a mapping of layer names to fits.")
    if empty := [fit.layer.name for fit in fits if not len(fit.layer)]:
        raise InputError(f"Layer {some(empty)} has no links to test.")
    if fixed := [fit.layer.name for fit in fits if fit.degenerate]:
        raise InputError(f"The fit of layer {some(fixed)} is degenerate: {DEGENERATE}.")
    return fits


def _observed_network(fits: list[Fit], network: Network | None) -> Network:
    """The layers that take part, each of them by name."""
    fitted = Network((), [fit.layer for fit in fits])
    if network is None:
        return fitted.select(fitted.layers)
    network = as_network(network)
    for layer in fitted:
        if network[layer.name].fingerprint != layer.fingerprint:
            raise InputError(f"The network's layer {layer.name!r} is not the one that was fitted.")
    names = {*network.primary().layers, *fitted.layers}
    layers = [layer for layer in network.with_layers(*fitted) if layer.name in names]
    return Network(network.kinds.values(), layers, chosen=names)


def _observed_numbers(
    network: Network, fits: list[Fit], asked: dict[str, Statistic], statistics: dict[str, OfNetwork]
) -> dict[str, dict[str, float]]:
    """Measure the observed layers, and refuse a statistic that reads what their samples lack."""
    placed = [placed_part(fit) for fit in fits]
    bare = [
        one.with_links(one.source, one.target, **{"weight": one.weight} if fit.weights else {})
        for fit, one in zip(fits, placed, strict=True)
    ]
    unweighted = [fit.layer.name for fit in fits if not fit.weights]
    full, stripped = network.with_layers(*placed), network.with_layers(*bare)
    found: dict[str, dict[str, float]] = {}
    for key, statistic in statistics.items():
        values, cause = numbers(key, statistic(full)), None
        try:
            without = numbers(key, statistic(stripped))
        except (LookupError, AttributeError, ValueError) as error:
            without, cause = {}, error
        # A function with random numbers of its own differs from itself too.
        reads = cause or (
            not _same(values, without) and _same(values, numbers(key, statistic(full)))
        )
        if reads or (asked[key] == "mean_strength" and unweighted):
            raise InputError(_lacking(key, unweighted)) from cause
        found[key] = without
    if not any(found.values()):
        raise InputError(f"{some(statistics)} gave no number for the observed layers.")
    return found


def _reads_weights(network: Network, fits: list[Fit], key: str, statistic: OfNetwork) -> bool:
    """Whether other weights on the weighted fits' links change a statistic."""
    weighted = [placed_part(fit) for fit in fits if fit.weights]
    if not weighted:
        return False
    factors = np.random.default_rng(0).integers
    changed = [replace(one, weight=one.weight * factors(1, 100, len(one))) for one in weighted]
    first, again, other = (
        numbers(key, statistic(network.with_layers(*layers)))
        for layers in (weighted, weighted, changed)
    )
    return _same(first, again) and not _same(first, other)


def _null_for(sort: str, fit: Fit, conditional: bool) -> Fit:
    if sort == "returns":
        return freeing_returned(fit)
    # The samples of weights have the observed links.
    return fit if sort == "weights" and fit.weights else keeping_returned(fit, conditional)


def _same(first: dict[str, float], second: dict[str, float]) -> bool:
    values = list(first.values()), list(second.values())
    return list(first) == list(second) and np.allclose(*values, _ROUNDING, 0, equal_nan=True)


def _lacking(key: str, unweighted: list[str]) -> str:
    columns = "Samples have no link columns; 'total_length' tests the links' lengths."
    if not unweighted:
        return f"The statistic {key!r} reads a column of the links. {columns}"
    return (
        f"The statistic {key!r} reads the links' weights, or another of their columns. The fit of "
        f"layer {some(unweighted)} is unweighted, so all its samples' weights are 1: to test "
        f"weights, fit with weighted=True. {columns}"
    )


def _with_columns(
    record: Record, network: Network, fits: list[Fit], asked: dict[str, Statistic]
) -> Record:
    """With the columns that were read. A function may have read any that its samples have."""
    of_nodes, of_links = [column for fit in fits for column in fit.node_columns], []
    if any(map(callable, asked.values())):
        redrawn = {fit.layer.name for fit in fits}
        for layer in network:
            for nodes in layer.node_sets:
                of_nodes += [c for c in nodes.table if c not in ("id", *nodes.axes)]
            of_links += [] if layer.name in redrawn else list(layer.attributes)
    nodes_read, links_read = (tuple(dict.fromkeys(map(str, x))) for x in (of_nodes, of_links))
    return replace(record, node_columns=nodes_read, link_columns=links_read)


def _compare(observed: float, values: np.ndarray, alternative: str) -> dict[str, float]:
    defined = values[~np.isnan(values)]
    mean = sd = p = np.nan
    with np.errstate(invalid="ignore"):
        if len(defined):
            mean = defined.mean()
            # Values that differ only by rounding are ties, and count as extreme on both sides.
            tied = np.isclose(defined, observed, rtol=_ROUNDING, atol=0)
            greater, less = (
                (1 + np.count_nonzero(beyond | tied)) / (1 + len(defined))
                for beyond in (defined > observed, defined < observed)
            )
            sides = {"greater": greater, "less": less, "two-sided": 2 * min(greater, less, 0.5)}
            p = np.nan if np.isnan(observed) else sides[alternative]
        if len(defined) > 1:
            sd = (defined - defined[0]).std(ddof=1)
        z = (observed - mean) / sd if sd > _ROUNDING * abs(mean) else np.nan
    found = {"observed": observed, "mean": mean, "sd": sd, "z": z, "p_value": p}
    return {key: float(x) for key, x in found.items()} | {"undefined": len(values) - len(defined)}
