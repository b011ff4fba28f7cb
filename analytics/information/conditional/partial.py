"""Networks of direct linear dependence."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from interplex.analytics.information.conditional.lasso import lasso_precision
from interplex.analytics.information.conditional.precision import (
    Scores,
    normalise,
    refuse_collinear,
    ridge_precision,
)
from interplex.analytics.information.conditional.significance import (
    PartialCorrelations,
    ResidualTest,
    critical_correlation,
)
from interplex.analytics.information.estimators.choice import EstimatorOptions
from interplex.analytics.information.estimators.of_study import estimator_of
from interplex.analytics.information.estimators.protocol import pair_count
from interplex.analytics.information.estimators.smooth import Smooth
from interplex.analytics.information.samples.account import rereadable
from interplex.analytics.information.samples.matching import Labels
from interplex.analytics.information.samples.preparation import DEPTH, Adjust
from interplex.analytics.information.samples.study import Study
from interplex.analytics.information.samples.tables import FEWEST_SAMPLES, Tables
from interplex.analytics.information.selection.ranking import strongest_first
from interplex.analytics.information.selection.rules import (
    NOISE,
    RULE_NAMES,
    ByLayer,
    Rules,
    rules_by_layer,
)
from interplex.analytics.information.selection.scan import Scan
from interplex.analytics.information.significance.levels import LEVELS
from interplex.analytics.kernels.parallel import one_blas_thread, spans
from interplex.core.errors import InputError, check_choice, check_number, some
from interplex.core.layer import Layer
from interplex.core.network import Network

if TYPE_CHECKING:
    from distributed import Client

METHODS = ("inverse", "ridge", "lasso")
ESTIMATORS = ("pearson", "gaussian", "spearman")
MOST_VARIABLES = 10_000
_TILE_SIDE = 512
#: By default, the lasso joins independent Gaussian groups with at most this chance.
_LASSO_LEVEL = 0.05
#: Losing more than this share of the samples to gaps deserves a warning.
_MOST_INCOMPLETE = 0.25
#: The variance that is given back to a table's own depth, in units of one variable's.
_RESTORED_VARIANCE = 2


def partial_correlation(
    tables: Tables,
    method: Literal["inverse", "ridge", "lasso"] = "inverse",
    *,
    penalty: float | None = None,
    estimator: Literal["pearson", "gaussian", "spearman"] | None = None,
    adjust: Adjust = None,
    serial: bool | None = None,
    fdr: ByLayer[float] = None,
    bonferroni: ByLayer[float] = None,
    threshold: ByLayer[float] = None,
    top: ByLayer[int] = None,
    density: ByLayer[float] = None,
    per_node: ByLayer[int] = None,
    sign: ByLayer[Literal[1, -1]] = None,
    between: Iterable[Sequence[str]] | None = None,
    split: Labels | None = None,
    nodes: pd.DataFrame | Mapping[str, pd.DataFrame] | None = None,
    client: "Client | None" = None,
) -> Network:
    """Link variables by their correlation given all the others, which is the signed weight.

    For Gaussian data, a partial correlation of 0 means conditional independence.

    Parameters
    ----------
    tables : DataFrame, array, sparse matrix, AnnData, MuData, or dict of tables
        Samples in rows, as in `infer`. Only the samples that have every variable are used.
    method : {"inverse", "ridge", "lasso"}
        "inverse" inverts the correlations, has p-values, and needs more samples than variables.
        "ridge" first shrinks the correlations, and "lasso" makes most of the inverse 0.
    penalty : float
        For "ridge" and "lasso", from 0 to 1. By default it is chosen from the data.
    estimator : {"pearson", "gaussian", "spearman"}
        Correlate the values, their normal scores or their ranks. The default is "pearson", or
        "gaussian" where depth is adjusted for.
    adjust, serial
        As in `infer`: what to allow for in the samples, and whether they are a time series.
    fdr, bonferroni, threshold, top, density, per_node, sign
        The rules of `infer`, which judge a weight by its size. With none, "inverse" has `fdr=0.05`
        and `per_node=10`, "ridge" has `per_node=10`, and "lasso" keeps every weight but 0.
    between, split, nodes
        As in `infer`. The variables of all tables are always allowed for.
    client : distributed.Client
        Solve the lasso's blocks on a Dask cluster. One inverse is never divided.

    Returns
    -------
    Network
        With "inverse", links have a `p_value` and a `q_value`.

    Examples
    --------
    >>> chain = np.random.default_rng(0).normal(size=(500, 4)).cumsum(axis=1)
    >>> links = ip.partial_correlation(pd.DataFrame(chain, columns=list("abcd"))).links
    >>> sorted(links.source + links.target)
    ['ab', 'bc', 'cd']
    """
    between = rereadable(between)
    asked = {name: value for name, value in locals().items() if name not in ("tables", "client")}
    check_choice("method", method, METHODS)
    check_choice("estimator", estimator or ESTIMATORS[0], ESTIMATORS)
    if penalty is not None:
        check_number("penalty", penalty, above=0, most=1)
        if method == "inverse":
            raise InputError("Method 'inverse' takes no penalty. 'ridge' and 'lasso' do.")
    if method != "inverse" and (fdr is not None or bonferroni is not None):
        raise InputError(f"fdr and bonferroni need p-values, which method {method!r} lacks.")
    study = Study.of(tables, split, between, None, nodes, serial=serial, adjust=adjust)
    if len(study.ids) > MOST_VARIABLES:
        raise InputError(
            f"At most {MOST_VARIABLES:,} variables are allowed, not {len(study.ids):,}."
        )
    rules = rules_by_layer(study.layers, **{name: asked[name] for name in RULE_NAMES})
    rules = {name: _for_method(each, method) for name, each in rules.items()}

    estimator = estimator or ("gaussian" if study.covariates.depths else "pearson")
    scores = _scores(study, estimator)
    varying = np.concatenate(scores.pieces)
    matrix, penalty = _precision(scores, method, penalty, client)
    diagonal = normalise(matrix)
    if method != "lasso":
        refuse_collinear(matrix, diagonal, scores.freedom, study.ids[varying])
    if method != "inverse":
        study.report.notes.append(f"The {method} penalty is {penalty:.6g}.")
    test = ResidualTest.of(scores, matrix, diagonal) if method == "inverse" else None
    usable = np.isin(np.arange(len(study.ids)), varying)
    found = PartialCorrelations(matrix, np.cumsum(usable) - 1, test)
    layers = _layers(study, found, usable, rules)
    study.record(
        "partial_correlation", asked | {"estimator": estimator, "penalty": penalty or None}
    )
    study.report.method["rules"] = {name: each.described() for name, each in rules.items()}
    return study.network(layers)


def _for_method(rules: Rules, method: str) -> Rules:
    if rules.threshold == NOISE:
        raise InputError(f"The threshold of a partial correlation is a number, not {NOISE!r}.")
    if method == "inverse":
        # A rate of 1 removes nothing, and gives every link its p-value.
        return rules if rules.level else replace(rules, fdr=1)
    # Without p-values, only the default rules can have a level.
    sparse = method == "lasso" and rules.level
    return replace(rules, fdr=None, per_node=None if sparse else rules.per_node)


@one_blas_thread
def _scores(study: Study, estimator: str) -> Scores:
    """The scores of the variables that vary, on the samples that have them all."""
    options = EstimatorOptions.of(estimator, None, "frequency", 1, False, FEWEST_SAMPLES)
    whole, start = estimator_of(study, options)
    assert isinstance(whole, Smooth)
    complete, gaps = np.ones(whole.samples, bool), pd.Series(0, study.ids)
    for kind, values in zip(study.kinds, whole.tables, strict=True):
        if isinstance(values, np.ndarray):
            varies = np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)
            missing = np.isnan(values) & varies[:, None]
            complete &= ~missing.any(axis=0)
            gaps.iloc[study.numbers(kind)] = missing.sum(axis=1)
    worst = some(gaps[gaps > 0].nlargest(5).index)
    if complete.sum() < FEWEST_SAMPLES:
        raise InputError(
            f"Only {complete.sum()} samples have a value for every variable. Drop those with the "
            f"most gaps, such as {worst}, or use infer(direct=True), which takes gaps."
        )
    if lost := np.count_nonzero(~complete[start:]):
        study.report.add("incomplete_samples", lost)
        study.report.method["incomplete_samples"] = list(map(str, study.samples[~complete]))
        if lost > _MOST_INCOMPLETE * len(complete):
            study.report.doubt(
                f"{lost:,} of {len(complete):,} samples lack some variable, and are left out. "
                f"The most gaps are in {worst}."
            )
    source = whole.take(np.flatnonzero(complete)).ready()
    study.report_unusable(source.constant, source.scarce)
    usable = ~(source.constant | source.scarce)
    if usable.sum() < 2:
        raise InputError(f"At least 2 variables must vary, not {usable.sum()}.")
    numbers = {kind: own[usable[own]] for kind in study.kinds for own in [study.numbers(kind)]}
    pieces = [
        own[slice(*at)] for own in numbers.values() for at in spans(len(own), source.tile_side)
    ]
    return Scores(source, pieces, _depth_padding(study, numbers))


def _depth_padding(study: Study, numbers: dict[str, np.ndarray]) -> np.ndarray:
    """A column for each table whose depth was taken out, which gives that depth its variance back.

    Depth is measured from the table itself. Given the depth and all the other variables, any two
    would have a fixed sum, and so seem linked.
    """
    kinds = np.repeat(list(numbers), [len(own) for own in numbers.values()])
    names = np.char.add(f"{DEPTH} of ", kinds)
    # A table that was split into kinds has a depth under its own name.
    members = [(names == depth) | (depth not in names) for depth in study.covariates.depths]
    shares = study.covariates.slack_factors
    columns = (
        [] if shares is None else [own * shares[np.hstack([*numbers.values()])] for own in members]
    )
    columns = [own * np.sqrt(_RESTORED_VARIANCE) / np.linalg.norm(own) for own in columns]
    return np.reshape(columns, (-1, len(kinds))).T


def _precision(
    scores: Scores, method: str, penalty: float | None, client: "Client | None"
) -> tuple[np.ndarray, float]:
    if method == "lasso":
        # The correlation that Bonferroni's correction just finds significant.
        pairs = scores.size * (scores.size - 1) / 2
        penalty = penalty or critical_correlation(_LASSO_LEVEL / pairs, scores.freedom - 1)
        return lasso_precision(scores.correlations(), penalty, client), penalty
    if method == "inverse" and scores.freedom < scores.size:
        raise InputError(
            f"Method 'inverse' needs more complete samples than variables, and there are "
            f"{scores.freedom:,} to spare for {scores.size:,}. Use 'ridge' or 'lasso'."
        )
    return ridge_precision(scores, 0 if method == "inverse" else penalty)


@one_blas_thread
def _layers(
    study: Study, found: PartialCorrelations, usable: np.ndarray, rules: dict[str, Rules]
) -> list[Layer]:
    layers = []
    for name, tiles in study.tiles(usable, _TILE_SIDE).items():
        pairs = pair_count(tiles)
        links, q, stages = Scan(found, rules[name].for_pairs(pairs)).choose(tiles)
        links = strongest_first(links)
        level = links["level"]
        columns = {} if q is None else {"p_value": LEVELS[level], "q_value": q[level]}
        weight = np.copysign(links["weight"], links["trend"])
        layers.append(study.layer(name, links, weight, columns))
        if rules[name].fdr == 1:
            del stages["significant"]
        stages.update(pairs=pairs, kept=len(links))
        study.report_stages(name, stages)
    return layers
