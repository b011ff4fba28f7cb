"""The mutual information of every pair, as a matrix."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from interplex.analytics.information.estimators.binned import Binned
from interplex.analytics.information.estimators.choice import (
    Binning,
    Bins,
    EstimatorName,
    EstimatorOptions,
)
from interplex.analytics.information.estimators.protocol import Tile
from interplex.analytics.information.estimators.smooth import CORRELATIONS, Smooth
from interplex.analytics.information.samples.covariates import Confounders
from interplex.analytics.information.samples.matching import id_order, shared_rows
from interplex.analytics.information.samples.tables import FEWEST_SAMPLES, Measurements, TableLike
from interplex.analytics.kernels.parallel import map_tasks, one_blas_thread, spans
from interplex.core.errors import InputError
from interplex.core.report import Report

if TYPE_CHECKING:
    from distributed import Client

MOST_CELLS = 10**9


@one_blas_thread
def mutual_information(
    table: TableLike,
    other: TableLike | None = None,
    *,
    estimator: EstimatorName | None = None,
    bins: Bins = None,
    binning: Binning = "frequency",
    k: int = 3,
    normalise: bool = False,
    min_samples: int = FEWEST_SAMPLES,
    client: "Client | None" = None,
) -> pd.DataFrame:
    """The mutual information, in nats, of every pair of columns of one table or of two.

    The values are taken as they are. `infer` also allows for depth, batches and time.

    Parameters
    ----------
    table, other : DataFrame, array, sparse matrix or AnnData
        Samples in rows. Two tables are matched by sample id.
    estimator : str
        "smooth" (the default) correlates a few smooth scores of the ranks. "plugin" counts bins,
        and is the default once `bins` or `binning` is given; "miller_madow" and "shrinkage" lessen
        its bias. "ksg" uses nearest neighbours, and "gaussian" only normal scores. "pearson" and
        "spearman" give those correlations instead.
    bins : int or list of float
        The number of bins, by default the cube root of the samples, or the edges between them.
    binning : {"frequency", "width", "none"}
        Bins of equal counts or of equal widths, or the values as codes.
    k : int
        The neighbours of "ksg".
    normalise : bool
        Scale the estimates to between 0 and 1.
    min_samples : int
        Each pair uses the samples that both variables have, and is NaN if they are fewer.
    client : distributed.Client
        Run on a Dask cluster.

    Returns
    -------
    DataFrame
        A row for each column of `table`, and a column for each of `other` or else of `table`.
        `attrs["measure"]` names what the cells hold.

    References
    ----------
    *Probabilistic multilayer networks*, Eqs. 1 to 5.

    Examples
    --------
    >>> tables = ip.datasets.tcga()
    >>> ip.mutual_information(tables["gene"], tables["mirna"]).shape
    (150, 50)
    """
    options = EstimatorOptions.of(estimator, bins, binning, k, normalise, min_samples)
    given = {"the table": table} | ({} if other is None else {"the other table": other})
    checked = {name: Measurements.of(data, name) for name, data in given.items()}
    first, *_ = tables = list(checked.values())
    height, width = len(first.variables), len(tables[-1].variables)
    if height * width > MOST_CELLS:
        raise InputError(
            f"A matrix holds at most {MOST_CELLS:,} cells, not {height:,} × {width:,}. "
            "Use infer, which keeps only links."
        )
    rows = shared_rows({name: each.samples for name, each in checked.items()}, Report())
    # Rounding depends on the order of the samples and of the variables, so that is fixed.
    by_id = id_order(first.samples[rows["the table"]])
    orders = [id_order(each.variables) for each in tables]
    values = [
        each.on_variables(order).on_samples(own[by_id]).values
        for each, order, own in zip(tables, orders, rows.values(), strict=True)
    ]
    method = options.estimator(values, Confounders.none(len(by_id))).ready(tested=False)
    offset = 0 if other is None else height
    tiles = [
        Tile(np.arange(*rows), np.arange(*columns) + offset, other is None and rows == columns)
        for rows in spans(height, method.tile_side)
        for columns in spans(width, method.tile_side)
        if other is not None or columns >= rows
    ]
    matrix = np.empty((height, width))
    found = map_tasks(_estimate, method, tiles, client=client, label="Estimating")
    for tile, block in zip(tiles, found, strict=True):
        at_rows, at_columns = orders[0][tile.rows], orders[-1][tile.columns - offset]
        matrix[_cells(at_rows, at_columns)] = block
        if other is None and not tile.triangle:
            matrix[_cells(at_columns, at_rows)] = block.T
    result = pd.DataFrame(matrix, first.variables, tables[-1].variables, copy=False)
    result.attrs["measure"] = _measure(options)
    return result


def _measure(options: EstimatorOptions) -> str:
    if options.name in CORRELATIONS:
        return f"{options.name.title()}'s correlation"
    return "Normalised mutual information" if options.normalise else "Mutual information (nats)"


def _cells(rows: np.ndarray, columns: np.ndarray) -> tuple[slice | np.ndarray, ...]:
    if all((np.diff(side) == 1).all() for side in (rows, columns)):
        return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
    return np.ix_(rows, columns)


def _estimate(method: Smooth | Binned, tile: Tile) -> np.ndarray:
    values, trend, _ = method.estimate(tile)
    if method.name in CORRELATIONS and trend is not None:
        values = np.copysign(values, trend)
    return np.where(np.tri(len(values), dtype=bool), values.T, values) if tile.triangle else values
