"""Networks of the links that differ between groups of samples."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri

from interplex.analytics.information.differences.comparison import (
    FEWEST_SPARE,
    Comparison,
    sees_bends,
)
from interplex.analytics.information.differences.permutations import checked_levels
from interplex.analytics.information.estimators.choice import (
    Binning,
    Bins,
    EstimatorName,
    EstimatorOptions,
)
from interplex.analytics.information.estimators.of_study import estimator_of
from interplex.analytics.information.estimators.protocol import Estimator, Tile, pair_count
from interplex.analytics.information.estimators.smooth import CORRELATIONS, Smooth
from interplex.analytics.information.samples.account import rereadable
from interplex.analytics.information.samples.matching import Labels
from interplex.analytics.information.samples.preparation import Adjust
from interplex.analytics.information.samples.study import Study
from interplex.analytics.information.samples.tables import FEWEST_SAMPLES, Tables
from interplex.analytics.information.selection.rules import ByLayer, rules_by_layer
from interplex.analytics.information.selection.scan import Choice, Scan
from interplex.analytics.information.significance.levels import LEVELS
from interplex.analytics.kernels.parallel import map_tasks, one_blas_thread, settle_seed
from interplex.core.errors import InputError, check_count, some
from interplex.core.layer import Layer
from interplex.core.network import Network

if TYPE_CHECKING:
    from distributed import Client

MOST_PERMUTATIONS = 10_000
_MOST_SIDE = 256
#: A tile holds about so many values for each of its moments, over all the groups.
_TILE_VALUES = 2**19


@one_blas_thread
def differential(
    tables: Tables,
    by: Labels,
    *,
    groups: Iterable[Hashable] | None = None,
    fdr: ByLayer[float] = 0.05,
    adjust: Adjust = None,
    serial: bool | None = None,
    estimator: EstimatorName | None = None,
    bins: Bins = None,
    binning: Binning = "frequency",
    k: int = 3,
    permutations: int | None = None,
    between: Iterable[Sequence[str]] | None = None,
    regulators: Iterable[Hashable] | None = None,
    pairs: pd.DataFrame | Iterable[Sequence[Hashable]] | Layer | Network | None = None,
    split: Labels | None = None,
    nodes: pd.DataFrame | Mapping[str, pd.DataFrame] | None = None,
    seed: int | None = None,
    client: "Client | None" = None,
) -> Network:
    """Find the pairs of variables whose dependence differs between groups of samples.

    A link may appear, vanish, weaken, reverse or change its shape. Variables are ranked within
    each group, so a change in one variable's level or spread is no change of a link.

    Parameters
    ----------
    tables : DataFrame, array, sparse matrix, AnnData, MuData, or dict of tables
        Samples in rows, as in `infer`.
    by : Series, dict, list or column of `obs`
        A label for each sample.
    groups : list of labels
        The groups to compare, by default all.
    fdr : float, or dict by layer
        The false discovery rate.
    adjust, serial
        As in `infer`: what to allow for within each group, and whether the rows are a time series.
    estimator, bins, binning, k
        As in `mutual_information`. "gaussian", "pearson" and "spearman" compare that correlation
        alone. The others have the default's test, and give each group's information.
    permutations : int
        Also permute the labels so many times, and raise any p-value that this shows to be too low.
    between, regulators, pairs, split, nodes
        As in `infer`.
    seed : int
        For `permutations`.
    client : distributed.Client
        Run on a Dask cluster, with the same result.

    Returns
    -------
    Network
        Links come most significant first. Each has `r_<group>`, `mi_<group>`, `n_<group>`,
        `strongest_in`, `z`, `p_value` and `q_value`. `change` is "trend" or "bend", and `weight`
        is the range of that correlation over the groups.

    Examples
    --------
    >>> table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=list("abc"))
    >>> table["b"] += np.repeat([2, -2], 100) * table["a"]
    >>> links = ip.differential(table, ["well"] * 100 + ["ill"] * 100, serial=False).links
    >>> links[["source", "target", "r_ill", "r_well"]].round(1)
      source target  r_ill  r_well
    0      a      b   -0.9     0.9
    """
    between, regulators, pairs, groups = map(rereadable, (between, regulators, pairs, groups))
    asked = {name: value for name, value in locals().items() if name not in ("tables", "client")}
    options = EstimatorOptions.of(estimator, bins, binning, k, False, FEWEST_SAMPLES)
    if permutations is not None:
        check_count("permutations", permutations, least=20, most=MOST_PERMUTATIONS)
    study = Study.of(
        tables, split, between, regulators, nodes, serial=serial, adjust=adjust, pairs=pairs
    )
    if options.binned and study.covariates:
        raise InputError(
            f"The estimator {options.name!r} cannot allow for {some(study.covariates.table)}. Use "
            "the default estimator, or pass adjust=False (--no-adjust)."
        )
    rules = rules_by_layer(study.layers, fdr=fdr)
    rules = {name: replace(each, per_node=None) for name, each in rules.items()}
    scoring = replace(options, name="smooth") if options.binned else options
    whole, start = estimator_of(study, scoring)
    assert isinstance(whole, Smooth)
    members = {label: rows[rows >= start] for label, rows in study.groups(by, groups).items()}
    parts = _parts(whole, members)
    comparison = Comparison.of(parts, client)
    usable = _usable(study, parts)
    if permutations:
        study.report_seed(seed := settle_seed(seed))
        study.report.add("permutations", permutations)
        checked = checked_levels(parts, list(members.values()), usable, permutations, seed, client)
        comparison = replace(comparison, checked=checked)
    weighers: Sequence[Estimator] = parts
    if options.binned:
        options = options.for_samples(min(part.samples for part in parts))
        weighers = [options.estimator(part.tables, part.covariates) for part in parts]

    side = min(_MOST_SIDE, int((_TILE_VALUES / len(parts)) ** 0.5), whole.tile_side)
    layers = []
    for name, tiles in study.tiles(usable, side, whole.tile_order()).items():
        choice = Scan(comparison, rules[name]).choose(tiles, client, name)
        details = _details(comparison, weighers, tiles, choice.links, client)
        informs = options.name not in CORRELATIONS
        layers.append(_layer(study, name, choice, details, list(members), informs))
        choice.stages.update(pairs=pair_count(tiles), kept=len(choice.links))
        study.report_stages(name, choice.stages)
    study.record("differential", asked | {"estimator": options.name, "bins": options.bins})
    study.report.method["compared"] = ["trend", "bends"] if sees_bends(whole) else ["trend"]
    return study.network(layers)


def _parts(whole: Smooth, members: dict[str, np.ndarray]) -> list[Smooth]:
    """Each group's own scores."""
    if len(members) < 2:
        raise InputError(f"At least 2 groups are needed, and there is only {some(members)}.")
    if small := [label for label, rows in members.items() if len(rows) <= FEWEST_SPARE]:
        raise InputError(
            f"Groups have fewer than {FEWEST_SPARE + 1} samples: {some(small)}. "
            "Name the others in groups."
        )
    return [whole.take(rows) for rows in members.values()]


def _usable(study: Study, parts: list[Smooth]) -> np.ndarray:
    """The variables that vary in at least two groups."""
    usable = np.sum([~(part.constant | part.scarce) for part in parts], axis=0) > 1
    if not usable.all():
        study.report.add("variables_not_compared", np.count_nonzero(~usable))
        study.report.notes.append(
            f"Varying in fewer than two groups, so never linked: {some(study.ids[~usable])}."
        )
    return usable


def _details(
    comparison: Comparison,
    weighers: Sequence[Estimator],
    tiles: list[Tile],
    links: np.ndarray,
    client: "Client | None",
) -> np.ndarray:
    """For each link: its weight, whether a bend changed, then r, n and the estimate by group."""
    ends, count = (links["source"], links["target"]), comparison.variables
    numbers = sparse.csr_array((np.arange(1, len(links) + 1), ends), (count, count))
    numbers = numbers + numbers.T
    tasks, places = [], []
    for tile in tiles:
        found = numbers[tile.rows][:, tile.columns]
        found = sparse.triu(found) if tile.triangle else found.tocoo()
        if found.nnz:
            (rows, i), (columns, j) = (np.unique(at, return_inverse=True) for at in found.coords)
            tasks.append((Tile(tile.rows[rows], tile.columns[columns]), i * len(columns) + j))
            places.append(found.data - 1)
    details = np.empty((2 + 3 * len(weighers), len(links)))
    described = map_tasks(_describe, (comparison, weighers), tasks, client=client)
    for place, part in zip(places, described, strict=True):
        details[:, place] = part
    return details


def _describe(
    shared: tuple[Comparison, Sequence[Estimator]], task: tuple[Tile, np.ndarray]
) -> np.ndarray:
    (comparison, weighers), (tile, cells) = shared, task
    contrast = comparison.estimate(tile).state
    verdict = comparison.verdict(tile, contrast, cells, 1)
    estimates = np.array([each.estimate(tile).values for each in weighers], float)
    estimates[np.isnan(contrast.r)] = np.nan
    by_group = [own.take(cells) for own in (*contrast.r.clip(-1, 1), *contrast.n, *estimates)]
    return np.array([verdict.size, verdict.bent, *by_group])


def _layer(
    study: Study, name: str, choice: Choice, details: np.ndarray, groups: list[str], informs: bool
) -> Layer:
    links, q, _ = choice
    assert q is not None
    order = np.lexsort((links["target"], links["source"], -details[0], -links["level"]))
    links, details = links[order], details[:, order]
    r, n, estimates = np.split(details[2:], 3)
    p = LEVELS[links["level"]]
    columns = {"change": np.where(details[1], "bend", "trend")}
    columns["strongest_in"] = np.array(groups)[np.nan_to_num(estimates, nan=-1).argmax(axis=0)]
    by_group = {"r": r, **({"mi": estimates} if informs else {}), "n": n.astype(np.int64)}
    for prefix, rows in by_group.items():
        columns |= {f"{prefix}_{group}": row for group, row in zip(groups, rows, strict=True)}
    columns |= {"z": -ndtri(p / 2), "p_value": p, "q_value": q[links["level"]]}
    return study.layer(name, links, details[0].copy(), columns)
