"""Every pair in turn, eight at a time, for covariates and reciprocity, which trees cannot sum.

Each covariate is computed on the spot from one number for each role, so memory stays linear. For
another layer's links that number is filled in for one row of pairs at a time.
"""

from typing import NamedTuple

import numpy as np

from interplex.analytics.ensembles.model.design import Design, areas
from interplex.analytics.ensembles.model.families import Binary, Reciprocal
from interplex.analytics.ensembles.summation.traversal import costs, squares
from interplex.analytics.ensembles.summation.tree import (
    FLAT,
    Cells,
    Field,
    field_of,
    geometry_of,
    has_plain_geometry,
)
from interplex.analytics.kernels import simd
from interplex.analytics.kernels.jit import lean


class _Terms(NamedTuple):
    """Each covariate as min(|v − v′|, cap): 1 − same, absdiff, or linked."""

    #: A row for each term and a column for each role. A layer's row is 0 between uses.
    values: np.ndarray
    caps: np.ndarray
    #: The other layers' links, by first role: the term, the second role and the value of each.
    starts: np.ndarray
    term: np.ndarray
    second: np.ndarray
    value: np.ndarray


class _Totals(NamedTuple):
    #: For each row of multipliers, each role's expected links.
    degrees: np.ndarray
    #: Lanes of: the links beyond each bin's lower edge, each term, the cost, and log Z.
    lanes: np.ndarray


def suits_dense(design: Design, family: Binary) -> bool:
    covariates = design.covariates
    if covariates is not None and (covariates.table is not None or None in covariates.functions):
        return False
    plain = design.labels is None and not design.has_parts and has_plain_geometry(design)
    return plain and type(family) in (Binary, Reciprocal)


class DensePairs:
    """What the kernel needs of a design that `suits_dense`."""

    def __init__(self, design: Design) -> None:
        self.design = design
        padded = np.r_[np.arange(design.role_count), np.zeros(simd.WIDTH, np.int64)]
        self.cells = geometry_of(design, padded)
        self.twin = np.full(design.role_count, design.role_count)
        self.twin[design.twins[0]] = design.twins[1]
        self.terms = _terms(design, padded)
        # A scaled covariate is `shift + factor × term`.
        same = np.isfinite(self.terms.caps)
        self.shift = (same - design.covariate_centres) / design.covariate_spreads
        self.factor = np.where(same, -1, 1) / design.covariate_spreads

    def sums(
        self, multipliers: np.ndarray, rows: np.ndarray, with_log: bool
    ) -> tuple[np.ndarray, float]:
        """The expected constraints and log Z, over some of the design's `row_chunks`."""
        design, totals = self.design, self._visit(multipliers, rows, with_log, np.empty(0))
        beyond, terms, (cost, logs) = np.split(
            totals.lanes.sum(axis=1), [len(design.edges) + 1, -2]
        )
        expected, links = np.zeros_like(multipliers), beyond[0]
        expected[:, : design.role_count] = totals.degrees[:, : design.role_count]
        expected[0, design.bins], expected[0, design.blocks] = -np.diff(beyond, append=0), links
        expected[0, design.terms] = self.shift * links + self.factor * terms
        if design.cost is not None:
            expected[0, -1] = (cost - design.cost.centre * links) / design.cost.spread
        return expected, logs

    def odds(self, multipliers: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The odds of a link, for each pair of the rows in turn."""
        odds = np.empty(areas(rows).sum() + simd.WIDTH)
        self._visit(multipliers, rows, False, odds)
        return odds[: -simd.WIDTH]

    def _visit(
        self, multipliers: np.ndarray, rows: np.ndarray, with_log: bool, odds: np.ndarray
    ) -> _Totals:
        design, slopes = self.design, multipliers[0, self.design.terms]
        log_theta = np.full((len(multipliers), design.role_count + simd.WIDTH), -np.inf)
        log_theta[:, : design.role_count] = multipliers[:, : design.role_count]
        field = field_of(design, multipliers[0], log_theta[0])
        field.bins[:] += field.blocks[0] + (slopes * self.shift).sum()
        lanes = np.zeros((len(field.bins) + len(slopes) + 2, simd.WIDTH))
        totals = _Totals(np.zeros_like(log_theta), lanes)
        terms = self.terms._replace(values=self.terms.values.copy())
        given = self.cells, field, terms, slopes * self.factor, log_theta, self.twin
        _visit_rows(*given, np.ascontiguousarray(rows), with_log, odds, totals)
        return totals


def _terms(design: Design, padded: np.ndarray) -> _Terms:
    covariates, count = design.covariates, len(design.covariate_centres)
    values, caps = np.zeros((count, len(padded))), np.full(count, np.inf)
    links = [(np.empty(0, np.int64),) * 3 + (np.empty(0),)]
    for k, formula in enumerate(covariates.formulas if covariates else ()):
        assert covariates and formula.bare
        if formula.bare.function != "linked":
            values[k] = covariates.data[formula.bare][design.nodes[padded]]
            caps[k] = 1 if formula.bare.function == "same" else np.inf
    for k, (first, second) in design.linked_pairs.items():
        value = np.full(len(first), 0.5 if design.averages_directions else 1.0)
        links.append((first, np.full(len(first), k), second, value))
    first, *columns = map(np.concatenate, zip(*links, strict=True))
    order = np.argsort(first, kind="stable")
    starts = np.searchsorted(first[order], np.arange(design.role_count + 1))
    return _Terms(values, caps, starts, *(column[order] for column in columns))


@lean
def _visit_rows(
    cells: Cells,
    field: Field,
    terms: _Terms,
    slopes: np.ndarray,
    log_theta: np.ndarray,
    twin: np.ndarray,
    rows: np.ndarray,
    with_log: bool,
    odds: np.ndarray,
    totals: _Totals,
) -> None:
    """Add to the totals or, if `odds` has room, fill it instead."""
    width, bins, stride = simd.WIDTH, len(field.bins), log_theta.shape[1]
    dyads, lanes, done = len(log_theta) > 1, totals.lanes, 0
    cost = logs = simd.spread(0.0)
    for row in range(len(rows)):
        i, start, stop = rows[row, 0], rows[row, 2], rows[row, 3]
        own, hidden = log_theta[0, i], log_theta[0, twin[i]]
        log_theta[0, twin[i]] = -np.inf
        for k in range(terms.starts[i], terms.starts[i + 1]):
            terms.values[terms.term[k], terms.second[k]] += terms.value[k]
        mutual = outward = inward = forward = backward = f = simd.spread(0.0)
        for j in range(start, stop, width):
            squared, log_w = squares(cells, cells.points, i, j), simd.spread(field.bins[0])
            for k in range(1, bins):
                log_w = simd.where_less(squared, cells.edges[k], log_w, field.bins[k])
            if field.shape != FLAT:
                f = costs(cells, field, squared)
                log_w += field.slope * f
            for k in range(len(slopes)):
                log_w += slopes[k] * _term(terms, k, i, j)
            log_x = log_w + simd.load(log_theta, j) + own
            x = linked = simd.exp(log_x)
            if dyads:
                forward = simd.exp(log_w + simd.load(log_theta, 2 * stride + j) + log_theta[1, i])
                backward = simd.exp(log_w + simd.load(log_theta, stride + j) + log_theta[2, i])
                linked = x + forward + backward
            if len(odds):
                simd.store(odds, done + j - start, linked)
                continue
            unlinked = simd.spread(1.0) / (1.0 + linked)
            p = linked * unlinked
            mutual += x * unlinked
            simd.add(totals.degrees, j, x * unlinked)
            if dyads:
                outward += forward * unlinked
                inward += backward * unlinked
                simd.add(totals.degrees, stride + j, backward * unlinked)
                simd.add(totals.degrees, 2 * stride + j, forward * unlinked)
            for k in range(bins):
                simd.add(lanes, k * width, simd.where_less(squared, cells.edges[k], 0.0, p))
            for k in range(len(slopes)):
                simd.add(lanes, (bins + k) * width, p * _term(terms, k, i, j))
            cost += p * f
            if with_log:
                logs += simd.maximum(simd.log(1.0 + linked), log_x)
        totals.degrees[0, i] += simd.total(mutual)
        if dyads:
            totals.degrees[1, i] += simd.total(outward)
            totals.degrees[2, i] += simd.total(inward)
        for k in range(terms.starts[i], terms.starts[i + 1]):
            terms.values[terms.term[k], terms.second[k]] = 0.0
        log_theta[0, twin[i]] = hidden
        done += stop - start
    simd.add(lanes, (len(lanes) - 2) * width, cost)
    simd.add(lanes, (len(lanes) - 1) * width, logs)


@lean
def _term(terms: _Terms, k: int, i: int, j: int) -> simd.Lanes:
    gap = simd.load(terms.values, k * terms.values.shape[1] + j) - terms.values[k, i]
    return simd.minimum(simd.maximum(gap, 0.0 - gap), terms.caps[k])
