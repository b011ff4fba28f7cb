"""Infer a multilayer network from tables of samples."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from interplex.analytics.information.estimators.choice import (
    Binning,
    Bins,
    EstimatorName,
    EstimatorOptions,
)
from interplex.analytics.information.estimators.of_study import estimator_of
from interplex.analytics.information.estimators.protocol import pair_count
from interplex.analytics.information.estimators.smooth import SCORED, Smooth
from interplex.analytics.information.samples.account import rereadable
from interplex.analytics.information.samples.matching import Labels, check_sample_count
from interplex.analytics.information.samples.preparation import Adjust
from interplex.analytics.information.samples.study import Study
from interplex.analytics.information.samples.tables import FEWEST_SAMPLES, Tables
from interplex.analytics.information.selection.choosing import Selection
from interplex.analytics.information.selection.rules import (
    NOISE,
    RULE_NAMES,
    ByLayer,
    Rules,
    rules_by_layer,
)
from interplex.analytics.information.significance.levels import LEVELS
from interplex.analytics.kernels.parallel import one_blas_thread, settle_seed
from interplex.core.errors import InputError, check_count, check_number
from interplex.core.layer import Layer
from interplex.core.network import Network

if TYPE_CHECKING:
    from distributed import Client

MOST_RESAMPLES = 100_000


@one_blas_thread
def infer(
    tables: Tables,
    *,
    fdr: ByLayer[float] = None,
    bonferroni: ByLayer[float] = None,
    threshold: ByLayer[float | Literal["noise"]] = None,
    top: ByLayer[int] = None,
    density: ByLayer[float] = None,
    per_node: ByLayer[int] = None,
    sign: ByLayer[Literal[1, -1]] = None,
    adjust: Adjust = None,
    direct: bool = False,
    lag: int | None = None,
    serial: bool | None = None,
    estimator: EstimatorName | None = None,
    bins: Bins = None,
    binning: Binning = "frequency",
    k: int = 3,
    normalise: bool = False,
    min_samples: int = FEWEST_SAMPLES,
    between: Iterable[Sequence[str]] | None = None,
    regulators: Iterable[Hashable] | None = None,
    pairs: pd.DataFrame | Iterable[Sequence[Hashable]] | Layer | Network | None = None,
    split: Labels | None = None,
    by: Labels | None = None,
    groups: Iterable[Hashable] | None = None,
    window: int | None = None,
    step: int | None = None,
    dpi: float | None = None,
    clr: bool = False,
    tree: bool = False,
    bootstrap: int | None = None,
    nodes: pd.DataFrame | Mapping[str, pd.DataFrame] | None = None,
    seed: int | None = None,
    client: "Client | None" = None,
) -> Network:
    """Link the variables of tables that depend on each other, by their mutual information.

    Within each layer a link must pass every rule that is given. With none, it must be significant
    at `fdr=0.05` and among the `per_node=10` strongest of either end. A rule is one value, or a
    dict by layer.

    Parameters
    ----------
    tables : DataFrame, array, sparse matrix, AnnData, MuData, or dict of tables
        Samples in rows. Each key is a kind of node, and each pair of kinds a layer.
    fdr, bonferroni : float
        The false discovery rate, or the chance of any false discovery.
    threshold : float or "noise"
        Keep estimates above this, or above the largest among shuffled variables.
    top, density : int, float
        Keep so many of the strongest pairs, or this share of them.
    per_node : int
        Keep links that are among so many strongest of either end.
    sign : 1 or -1
        Rank only the pairs that rise together, or only those that move apart.
    adjust : Series, DataFrame, str, list of those, or False
        Labels and numbers to allow for, by sample id or as columns of `obs`. Counts, normalised
        cells, CPM and TPM are also adjusted for "depth", unless this is False.
    direct : bool
        Weigh and rank each pair with the other variables allowed for.
    lag : int
        Give directed links from a series to those that it predicts so many samples later, beyond
        their own past.
    serial : bool
        Whether the rows are a time series. By default dated rows and returns are, and named rows
        are not.
    estimator, bins, binning, k, normalise, min_samples
        As in `mutual_information`.
    between : list of pairs of kinds
        Only these layers.
    regulators : list of ids
        Only pairs with a listed end, which is the link's source.
    pairs : DataFrame with source and target, list of pairs, Layer or Network
        Test and rank only these pairs.
    split : Series, dict, list or column of `var`
        A label for each variable, which divides one table into kinds.
    by, groups : Series, dict, list or column of `obs`; list of labels
        A label for each sample. The layers repeat for each label, or for those in `groups`.
    window, step : int
        The layers repeat for runs of `window` samples that start `step` apart.
    dpi : float
        Drop a link that is under 1 − `dpi` of both other sides of a triangle.
    clr : bool
        Weigh each link against its ends' other pairs.
    tree : bool
        Keep the Chow–Liu tree.
    bootstrap : int
        Resample so many times, for each link's `support`.
    nodes : DataFrame, or dict of them by kind
        Columns for the nodes, by `id` or by the index.
    seed : int
        For `bootstrap` and the noise threshold.
    client : distributed.Client
        Run on a Dask cluster, with the same result.

    Returns
    -------
    Network
        Links have `weight`, `p_value`, `q_value`, `n` and `sign`. `report` tells what passed each
        stage, and `report.method` how the network was made.

    References
    ----------
    *Probabilistic multilayer networks*, Eqs. 1 to 5.

    Examples
    --------
    >>> net = ip.infer(ip.datasets.tcga(), sign={"gene_mirna": -1})
    >>> net.layers
    ['gene_gene', 'gene_mirna', 'mirna_mirna']
    >>> set(net["gene_mirna"].links["sign"])
    {-1}
    """
    between, regulators, pairs, groups = map(rereadable, (between, regulators, pairs, groups))
    asked = {name: value for name, value in locals().items() if name not in ("tables", "client")}
    options = EstimatorOptions.of(estimator, bins, binning, k, normalise, min_samples)
    _check_options(options, adjust, direct, lag, serial, dpi, clr, tree, bootstrap)
    study = Study.of(
        tables,
        split,
        between,
        regulators,
        nodes,
        serial=serial if lag is None else True,
        window=window,
        adjust=adjust,
        pairs=pairs,
        directed=lag is not None,
        adjustable=not options.binned,
    )
    given = {name: asked[name] for name in RULE_NAMES}
    rules = rules_by_layer(study.layers, tree=bool(tree), **given)
    contexts = study.contexts(by, groups, window, step)
    options = options.for_samples(int(np.median([len(samples) for samples in contexts.values()])))
    if options.bins is not None and not np.ndim(options.bins):
        study.report.add("bins", options.bins)
    whole, start = estimator_of(study, options, lag, direct, sign is not None)
    seed = settle_seed(seed)
    if bootstrap or any(each.threshold == NOISE for each in rules.values()):
        study.report_seed(seed)

    layers: list[Layer] = []
    accounts: dict[str, Counter[str]] = {name: Counter() for name in rules}
    tested = any(each.level for each in rules.values())
    constant, scarce = np.ones((2, whole.variables), bool)
    for number, (context, samples) in enumerate(contexts.items()):
        samples = samples[samples >= start]
        check_sample_count(len(samples))
        method = (whole if len(samples) == whole.samples else whole.take(samples)).ready(tested)
        constant, scarce = constant & method.constant, scarce & method.scarce
        tiles = study.tiles(~method.constant, method.tile_side, method.tile_order())
        selection = Selection(method, tiles, rules, clr, dpi)
        selection = selection.settled(np.random.default_rng([seed, number]), client)
        found = _layers(
            study, selection, rules, context, accounts, bootstrap, (seed, number), client
        )
        if window is not None:
            found = [replace(layer, time=_time(study.samples[samples[-1]])) for layer in found]
        layers += found
    study.report_unusable(constant, scarce)
    for name, stages in accounts.items():
        study.report_stages(name, stages)
    study.record("infer", asked | {"estimator": options.name, "bins": options.bins})
    study.report.method["rules"] = {name: each.described() for name, each in rules.items()}
    return study.network(layers)


def _check_options(
    options: EstimatorOptions,
    adjust: Any,
    direct: bool,
    lag: int | None,
    serial: bool | None,
    dpi: Any,
    clr: bool,
    tree: bool,
    bootstrap: Any,
) -> None:
    if isinstance(dpi, bool):
        raise InputError(f"dpi is a tolerance from 0 to 1, such as 0 or 0.1, not {dpi}.")
    check_number("dpi", dpi or 0, least=0, most=1)
    if bootstrap is not None:
        check_count("bootstrap", bootstrap, most=MOST_RESAMPLES)
    if tree and (clr or options.normalise):
        raise InputError("The Chow–Liu tree needs plain weights, so it takes no clr or normalise.")
    if options.binned and (direct or (adjust is not None and adjust is not False)):
        raise InputError(
            f"The estimator {options.name!r} takes no adjust or direct. These do: "
            f"{', '.join(SCORED)}."
        )
    if lag is not None and (direct or tree or dpi is not None or serial is False):
        raise InputError("lag gives directed links in time: no direct, tree, dpi or serial=False.")


def _layers(
    study: Study,
    selection: Selection,
    asked: dict[str, Rules],
    context: str | None,
    accounts: dict[str, Counter[str]],
    bootstrap: int | None,
    seed: tuple[int, int],
    client: Any,
) -> list[Layer]:
    """The layers of one context. What passed each stage is added to `accounts`."""
    chosen, layers = selection.choose(client, announce=True), []
    support = selection.support(chosen, bootstrap, seed, client) if bootstrap else {}
    for name, (links, q, stages) in chosen.items():
        columns = {"mi": links["mi"].copy()} if selection.clr else {}
        if q is not None:
            columns |= {"p_value": LEVELS[links["level"]], "q_value": q[links["level"]]}
        columns |= selection.method.describe(links)
        if bootstrap:
            columns["support"] = support[name]
        layers.append(study.layer(name, links, links["weight"].copy(), columns, context))
        accounts[name].update(stages, pairs=pair_count(selection.tiles[name]), kept=len(links))
        if asked[name].threshold == NOISE:
            noise = selection.rules[name].threshold
            study.report.notes.append(f"The noise level of {layers[-1].name} is {noise:.4g}.")
    if isinstance(selection.method, Smooth) and (precision := selection.method.precision):
        where = "" if context is None else f" in {context}"
        study.report.notes.append(f"The ridge penalty{where} is {precision.penalty:.3g}.")
        study.report.method.setdefault("penalties", []).append(precision.penalty)
    return layers


def _time(sample: Any) -> Any:
    """When a window ends, if its last sample's id says so."""
    if isinstance(sample, pd.Timestamp):
        return sample.date() if sample == sample.normalize() else sample.to_pydatetime(warn=False)
    return sample.item() if isinstance(sample, np.number) else None
