"""Settle which samples an inference uses, in which order, and what it allows for in them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from interplex.analytics.information.samples.contents import (
    Content,
    content_of,
    holds_codes,
    may_have_depth,
)
from interplex.analytics.information.samples.covariates import Confounders, described, settled
from interplex.analytics.information.samples.depth import depth_of
from interplex.analytics.information.samples.matching import (
    Labels,
    by_id,
    check_sample_count,
    id_order,
    shared_rows,
)
from interplex.analytics.information.samples.order import has_names, settle_order
from interplex.analytics.information.samples.repeats import repeated
from interplex.analytics.information.samples.tables import Measurements
from interplex.analytics.information.samples.totals import FEWEST_VARIABLES
from interplex.core.errors import InputError, not_found, some
from interplex.core.report import Report

DEPTH = "depth"
Adjust: TypeAlias = (
    pd.DataFrame | Labels | Sequence[pd.DataFrame | pd.Series | str] | Literal[False] | None
)


@dataclass(frozen=True, eq=False)
class SampleRows:
    """The samples in use, and the way back to the rows as they were given."""

    #: The first table's ids, and which of its rows are used.
    given: pd.Index
    rows: np.ndarray
    #: Whether every table has those same rows, so that a list can go by position.
    aligned: bool
    obs: pd.DataFrame

    @property
    def ids(self) -> pd.Index:
        return self.given[self.rows]

    def take(self, kept: np.ndarray) -> "SampleRows":
        return replace(self, rows=self.rows[kept], obs=self.obs.iloc[kept].reset_index(drop=True))

    def look_up(self, data: Any, what: str) -> pd.DataFrame:
        """A row for each sample: of labels or numbers, or of the column of `obs` with that name."""
        if not isinstance(data, str):
            frame = by_id(self.given, data, what, self.aligned)
            return frame.iloc[self.rows].reset_index(drop=True)
        if not self.obs.shape[1]:
            raise InputError(
                f"{what}={data!r} would name a column of an AnnData's obs, but there is none. "
                "Give a Series by sample id."
            )
        if data not in self.obs:
            raise not_found("column of obs", data, list(map(str, self.obs)))
        return self.obs[[data]]


def matched(
    tables: Mapping[str, Measurements], serial: bool | None, windows: bool, report: Report
) -> tuple[dict[str, Measurements], SampleRows, bool]:
    """Tables with the same samples and sorted variables, and whether they are a time series."""
    tables = {kind: table.on_variables(id_order(table.variables)) for kind, table in tables.items()}
    rows = shared_rows({kind: table.samples for kind, table in tables.items()}, report)
    order, serial = settle_order(tables, rows, serial, windows, report)
    kind, first = next(iter(tables.items()))
    aligned = all(table.samples.equals(first.samples) for table in tables.values())
    tables = {kind: table.on_samples(rows[kind][order]) for kind, table in tables.items()}
    described = [t.obs.reset_index(drop=True) for t in tables.values() if t.obs is not None]
    obs = pd.concat([pd.DataFrame(index=range(len(order))), *described], axis=1)
    samples = SampleRows(
        first.samples, rows[kind][order], aligned, obs.loc[:, ~obs.columns.duplicated()]
    )
    return tables, samples, serial


def adjusted(
    tables: dict[str, Measurements],
    samples: SampleRows,
    serial: bool,
    adjust: Any,
    adjustable: bool,
    report: Report,
) -> tuple[dict[str, Measurements], SampleRows, Confounders]:
    """Find the covariates. A sample that lacks one, or repeats another, is left out."""
    copies = _copies(tables, samples, serial, report)
    ids = samples.ids[~copies]
    if not serial and ids.has_duplicates and has_names(next(iter(tables.values()))):
        raise InputError(
            f"Rows with different values have the same id: {some(ids[ids.duplicated()].unique())}. "
            "Average the rows of one sample, and give other samples ids of their own."
        )
    columns, wants_depth = _named_covariates(samples, adjust)
    lacking = columns.isna().any(axis=1).to_numpy() & ~copies
    if lacking.any():
        report.add("samples_without_covariates", lacking.sum())
        report.doubt(
            f"{lacking.sum():,} samples have no value to adjust for, and are left out: "
            f"{some(samples.ids[lacking])}."
        )
    kept = np.flatnonzero(~copies & ~lacking)
    check_sample_count(len(kept))
    report.add("samples", len(kept))
    tables, columns = {kind: t.on_samples(kept) for kind, t in tables.items()}, columns.iloc[kept]
    if columns.shape[1]:
        report.notes.insert(0, f"Adjusted for {described(columns)}.")
    depths, deep = {}, {} if adjust is False else _deep(tables, serial, wants_depth)
    if adjust is None:
        _doubt_shared_factor({k: t for k, t in tables.items() if k not in deep}, serial, report)
    _report_depth(deep, wants_depth, adjustable, report)
    for kind in deep if adjustable else ():
        depths[f"{DEPTH} of {kind}"], shares, values = depth_of(deep[kind])
        tables[kind] = replace(tables[kind], values=values, shares=shares)
    return tables, samples.take(kept), Confounders(columns.assign(**depths), depths=(*depths,))


def _copies(
    tables: dict[str, Measurements], samples: SampleRows, serial: bool, report: Report
) -> np.ndarray:
    """The samples that stand twice in a table, or for a time series in every table.

    A slow series is carried forward beside faster ones, and the test allows for that memory.
    """
    found = {kind: repeated(table.values, zeros_count=serial) for kind, table in tables.items()}
    found = {
        kind: own & (own.any() and not holds_codes(tables[kind].values))
        for kind, own in found.items()
    }
    copies = (np.all if serial else np.any)(list(found.values()), axis=0)
    if copies.any():
        report.add("repeated_samples", copies.sum())
        report.doubt(
            f"{copies.sum():,} samples repeat the values of others in "
            f"{some(kind for kind, own in found.items() if own.any())}, and are left out: "
            f"{some(samples.ids[copies])}."
        )
    return copies


def with_slack(covariates: Confounders, tables: Mapping[str, Measurements]) -> Confounders:
    """Given their total, parts with shares p and q have a correlation of −√(pq/(1 − p)(1 − q))."""
    if not any(table.shares is not None and table.shares.any() for table in tables.values()):
        return covariates
    own = [np.zeros(len(t.variables)) if t.shares is None else t.shares for t in tables.values()]
    shares = np.minimum(np.concatenate(own), 0.5)
    factors = np.sqrt(shares / (1 - shares)).astype(np.float32)
    return replace(covariates, slack_factors=factors)


def _named_covariates(samples: SampleRows, adjust: Any) -> tuple[pd.DataFrame, bool]:
    """The user's covariates in the order of their names, and whether depth was asked for."""
    if adjust is True:
        raise InputError(f"adjust takes labels, numbers, {DEPTH!r} or False, not True.")
    parts = [] if adjust is None or adjust is False else [adjust]
    if isinstance(adjust, list | tuple):
        one_each = len(adjust) == len(samples.given) and all(map(pd.api.types.is_scalar, adjust))
        parts = parts if one_each else list(adjust)
    own = [part for part in parts if not (isinstance(part, str) and part == DEPTH)]
    own = parts if DEPTH in samples.obs else own
    frames = [samples.look_up(part, "adjust").rename(columns=str) for part in own]
    columns = pd.concat([pd.DataFrame(index=range(len(samples.rows))), *frames], axis=1)
    if columns.columns.has_duplicates:
        raise InputError(f"Columns of adjust have the same name: {some(columns.columns)}.")
    for name in columns.select_dtypes(["datetime", "datetimetz", "timedelta"]):
        columns[name] = (columns[name] - columns[name].min()).dt.total_seconds()
    columns = settled(columns[sorted(columns)])
    if (infinite := columns.isin([np.inf, -np.inf]).any()).any():
        raise InputError(f"adjust has infinite values in {some(columns.columns[infinite])}.")
    return columns, len(own) < len(parts)


def _deep(tables: dict[str, Measurements], serial: bool, asked: bool) -> dict[str, Content]:
    """The tables whose depth is to be allowed for: all if the user asked, or those of reads."""
    large = [kind for kind, t in tables.items() if asked or len(t.variables) >= FEWEST_VARIABLES]
    contents = {kind: content_of(tables[kind].values, serial) for kind in large}
    return {kind: content for kind, content in contents.items() if asked or content.has_depth}


def _report_depth(deep: dict[str, Content], asked: bool, adjustable: bool, report: Report) -> None:
    held = " and ".join(f"{kind!r}, which holds {content.name}" for kind, content in deep.items())
    if deep and not adjustable:
        report.doubt(
            f"Unequal depths in {held}, would link most pairs, and a binned estimator cannot allow "
            "for them. Use the default estimator, or pass adjust=False (--no-adjust)."
        )
    elif deep:
        way_out = "" if asked else " adjust=False (--no-adjust) turns that off."
        report.notes.insert(0, f"Adjusted for each sample's depth in {held}.{way_out}")
    if adjustable and not asked and (guessed := [kind for kind in deep if deep[kind].guessed]):
        report.doubt(
            f"The values of {some(guessed)} are taken for logarithms of amounts, and what they all "
            f"share for each sample's depth. Pass adjust={DEPTH!r} (--adjust {DEPTH}) if so, or "
            "adjust=False (--no-adjust) for other measurements."
        )


def _doubt_shared_factor(tables: dict[str, Measurements], serial: bool, report: Report) -> None:
    for kind, table in tables.items():
        if may_have_depth(table.values, serial):
            report.doubt(
                f"Nearly all variables of {kind!r} rise and fall together, which links most pairs. "
                f"If that is each sample's depth or loading, pass adjust={DEPTH!r} (--adjust "
                f"{DEPTH}). If it is what you study, pass adjust=False (--no-adjust)."
            )
