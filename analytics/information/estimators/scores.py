"""Smooth scores of each variable, with the covariates taken out.

A variable's first score is its normal score, its rank or its value. The "smooth" kind adds Legendre
polynomials of its rank, of degree 2 and 3. Each score is regressed on the covariates and on the
scores before it, and scaled to length 1, so that correlations are matrix products.
"""

from dataclasses import dataclass, fields, replace
from functools import cache, lru_cache
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from interplex.analytics.information.samples.order import unit_rows
from interplex.analytics.information.samples.tables import Values, map_pieces
from interplex.analytics.information.significance.serial import autocorrelations, memory_lags
from interplex.core.lists import sorted_rows

#: A score that keeps less than this share of its sum of squares is only rounding noise.
_VANISHED = 1e-12
_RIDGE = 1e-12
#: A variable is ranked by its residuals if the covariates explain this share of it, and if ties
#: leave it this fidelity.
_MOSTLY, _FEW_TIES = 0.75, 0.99


@dataclass(frozen=True, eq=False)
class Block:
    """The scores of some variables. Variables are the last axis but one, or the only one."""

    #: Indexed [score, variable, sample], with 0 in the gaps. A score that does not vary is all 0.
    scores: np.ndarray
    #: Which values are known, or None if all are.
    present: np.ndarray | None
    #: The correlation of the first score with the Gaussian variable that it could stand for.
    fidelity: np.ndarray
    #: The squared scores' coordinates in the covariates' basis: how their variance varies.
    variances: np.ndarray
    #: The largest size of each score, on a last axis of length 1.
    peaks: np.ndarray
    #: Autocorrelations by lag. Independent samples have no lags.
    memory: np.ndarray

    def take(self, variables: np.ndarray) -> "Block":
        run = len(variables) and (np.diff(variables) == 1).all()
        at = slice(variables[0], variables[-1] + 1) if run else variables
        present = None if self.present is None else self.present[at]
        return Block(
            _rows(self.scores, at),
            None if present is None or present.all() else present,
            self.fidelity[at],
            _rows(self.variances, at),
            _rows(self.peaks, at),
            _rows(self.memory, at),
        )


@dataclass(frozen=True, eq=False)
class SparseBlock:
    """The scores of a sparse table: at its zeros they are functions of the covariates alone."""

    #: A block whose `scores` are the coordinates of those functions in `basis`.
    at_zeros: Block
    basis: np.ndarray
    #: Each score at the values that are not 0.
    elsewhere: list[sparse.csr_array]

    def take(self, variables: np.ndarray) -> Block:
        block = self.at_zeros.take(variables)
        scores = block.scores @ self.basis
        for score, stored in zip(scores, self.elsewhere, strict=True):
            own = stored[variables].tocoo()
            score[own.coords] = own.data
        return replace(block, scores=scores)


def table_scores(values: Values, kind: str, basis: np.ndarray, serial: bool) -> Block | SparseBlock:
    """The scores of a whole table. Six products make "smooth" dear, so it has 32-bit floats."""
    dtype = np.float32 if kind == "smooth" else np.float64
    if isinstance(values, np.ndarray):
        pieces = map_pieces(lambda piece: _scored(piece, kind, basis, serial, dtype)[0], values)
        return _joined(pieces, len(values))

    def compressed(piece: np.ndarray) -> tuple[Block, np.ndarray, np.ndarray, np.ndarray]:
        block, at_zeros, rescored = _scored(piece, kind, basis, serial, dtype)
        held = (piece != 0) | rescored[:, None]
        rows, samples = np.nonzero(held)
        stored = block.scores[:, rows, samples], samples.astype(np.int32)
        return replace(block, scores=at_zeros), *stored, np.count_nonzero(held, axis=1)

    blocks, data, samples, counts = zip(*map_pieces(compressed, values), strict=True)
    starts = np.r_[0, np.concatenate(counts).cumsum()]
    places = np.concatenate(samples), starts.astype(np.int32 if starts[-1] < 2**31 else np.int64)
    elsewhere = [sparse.csr_array((own, *places), values.shape) for own in np.hstack(data)]
    return SparseBlock(_joined(blocks, values.shape[0]), basis.astype(dtype), elsewhere)


def residual_scores(values: np.ndarray, kind: str, basis: np.ndarray) -> Block:
    """The "normal", "rank", "value" or "smooth" scores of each row, less their fit on `basis`."""
    return _scored(np.ascontiguousarray(values, float), kind, basis, False, np.float64)[0]


def _scored(
    values: np.ndarray, kind: str, basis: np.ndarray, serial: bool, dtype: Any
) -> tuple[Block, np.ndarray, np.ndarray]:
    """The block, the coordinates in `basis` of the scores of 0, and where those do not hold."""
    (count, n), (order, ordered) = values.shape, sorted_rows(values)
    if len(basis) == 1 and kind != "value" and (ordered[:, 1:] > ordered[:, :-1]).all():
        # Without ties, gaps or covariates, all variables have the same scores, in their own order.
        one = _untied(n, kind, dtype)
        block = replace(one, scores=one.scores[..., :0]).take(np.zeros(count, int))
        scores = _in_place(one.scores, order)
        zero = scores[:, np.arange(count), (values == 0).argmax(axis=1), None]
        found = (
            replace(block, scores=scores),
            (zero * basis.sum()).astype(dtype),
            np.zeros(count, bool),
        )
    else:
        found = _regressed(values, order, ordered, kind, basis, dtype)
    if not serial:
        return found
    memory = autocorrelations(found[0].scores.astype(np.float32), memory_lags(n))
    return replace(found[0], memory=memory), *found[1:]


@lru_cache(maxsize=2)
def _untied(n: int, kind: str, dtype: Any) -> Block:
    rising = np.arange(n, dtype=float)[None]
    return _regressed(rising, *sorted_rows(rising), kind, np.full((1, n), n**-0.5), dtype)[0]


def _regressed(
    values: np.ndarray,
    order: np.ndarray,
    ordered: np.ndarray,
    kind: str,
    basis: np.ndarray,
    dtype: Any,
) -> tuple[Block, np.ndarray, np.ndarray]:
    present, n = ~np.isnan(values), values.shape[1]
    gappy = ~present.all(axis=1)
    raw, fidelity = _raw_scores(order, ordered, kind)
    rescored = np.zeros(len(values), bool)
    if len(basis) > 1 and kind != "value":
        rescored, residuals = _close_fits(values, present, basis, raw[0], fidelity)
        if rescored.any():
            raw[:, rescored] = _raw_scores(*sorted_rows(residuals), kind)[0]
    total, fitted = _dot(raw, raw), _fitted(raw, present, basis)
    zero = raw[:, np.arange(len(values)), (values == 0).argmax(axis=1), None]
    # The coordinates ride along, so that every step that follows applies to them too.
    work = np.concatenate([raw - fitted @ basis, zero * basis.sum(axis=1) - fitted], axis=2)
    scores = work[..., :n]
    if gappy.any():
        scores *= present
    # Ties hide a share of the variance, which weighs more once the covariates' share is gone.
    left, hidden = _dot(scores[0], scores[0]), (1 - fidelity**2) * total[0]
    fidelity = np.sqrt(fidelity**2 * left / np.maximum(fidelity**2 * left + hidden, 1e-300))
    for k, score in enumerate(work):
        for earlier in work[:k]:
            score -= _dot(score[:, :n], earlier[:, :n])[:, None] * earlier
        square = _dot(score[:, :n], score[:, :n])
        score /= np.sqrt(np.where(square > _VANISHED * total[k], square, np.inf))[:, None]
    scores = scores.astype(dtype)
    block = Block(
        scores,
        present if gappy.any() else None,
        fidelity.astype(np.float32),
        (scores**2 @ basis.T.astype(dtype)).astype(np.float32),
        np.abs(scores).max(axis=2, keepdims=True).astype(np.float32),
        np.empty((*scores.shape[:2], 0), np.float32),
    )
    return block, work[..., n:].astype(dtype), rescored


def _fitted(scores: np.ndarray, present: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The coordinates of each score's least-squares fit on the samples that its variable has."""
    fitted = scores @ basis.T
    if (gappy := ~present.all(axis=1)).any():
        gram = (present[gappy, None] * basis) @ basis.T + _RIDGE * np.eye(len(basis))
        solved = np.linalg.solve(gram, fitted[:, gappy].transpose(1, 2, 0))
        fitted[:, gappy] = solved.transpose(2, 0, 1)
    return fitted


def _close_fits(
    values: np.ndarray,
    present: np.ndarray,
    basis: np.ndarray,
    first: np.ndarray,
    fidelity: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Which variables follow the covariates closely, and their residuals as values or logarithms.

    The ranks of such variables all share the accidents of the covariates' own spacing, which no
    smooth term takes out. Ranking the residuals of tied values would invent differences, though.
    """
    explained = _dot(_fitted(first[None], present, basis)[0], first @ basis.T)
    close = (fidelity > _FEW_TIES) & (explained > _MOSTLY * _dot(first, first))
    own, known = values[close], present[close]
    logs = np.log(own + (own == 0).any(axis=1, keepdims=True), where=own >= 0, out=own.copy())
    scales = np.array(
        [unit_rows(own), unit_rows(np.where((own < 0).any(1, keepdims=True), own, logs))]
    )
    left = (scales - _fitted(scales, known, basis) @ basis) * known
    squares = _dot(left, left)
    residuals = np.where((squares[0] <= squares[1])[:, None], *left)
    return close, np.where(known, residuals * (squares.min(axis=0) > _VANISHED)[:, None], np.nan)


def _raw_scores(order: np.ndarray, ordered: np.ndarray, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """Centred scores, and the first one's correlation with normal scores that have no ties."""
    n, count = ordered.shape[1], np.count_nonzero(ordered == ordered, axis=1, keepdims=True)
    sizes, which = np.unique(count.ravel(), return_inverse=True)
    inside, untied, rank = (each[which] for each in _by_rank(n, tuple(sizes.tolist())))
    normal, starts = untied, np.ones(ordered.shape, bool)
    starts[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    if not starts.all():
        # Equal values share the mean of their scores, so row order never matters.
        at = np.flatnonzero(starts)
        runs = np.diff(at, append=starts.size)
        normal, rank = (
            (np.add.reduceat(each.ravel(), at) / runs).repeat(runs).reshape(ordered.shape)
            for each in (untied, rank)
        )
    if kind == "smooth":
        scores = np.array([normal, rank * rank, rank * rank * rank])
    elif kind == "value":
        span = np.fmax.reduce(np.abs(ordered - ordered[:, :1]), axis=1, keepdims=True)
        scores = np.nan_to_num((ordered - ordered[:, :1]) / np.where(span > 0, span, 1))[None]
    else:
        scores = np.array([normal if kind == "normal" else rank])
    scores -= scores.sum(axis=2, keepdims=True) / np.maximum(count, 1)
    scores *= inside & (np.fmax.reduce(ordered, axis=1) > ordered[:, 0])[:, None]
    lengths = np.sqrt(_dot(scores[0], scores[0]) * _dot(untied, untied))
    fidelity = np.minimum(_dot(scores[0], untied) / np.where(lengths > 0, lengths, np.inf), 1)
    return _in_place(scores, order), fidelity


@lru_cache(maxsize=1)
def _by_rank(n: int, sizes: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    """For each number of values: which ranks there are, their normal scores, and their places."""
    ranks, counts = np.arange(1, n + 1), np.array(sizes)[:, None]
    share = np.where(ranks <= counts, ranks / (counts + 1), 0.5)
    return ranks <= counts, ndtri(share), 2 * share - 1


def _in_place(scores: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Put scores that are in the order of the values back in that of the samples."""
    places = np.empty_like(order)
    places.ravel()[order.ravel()] = np.arange(order.size)
    if scores.shape[1] < len(order):
        # One row serves every variable.
        places -= order.shape[1] * np.arange(len(order))[:, None]
    return scores.reshape(len(scores), -1).take(places, axis=1)


@cache
def ranking_fidelity(samples: int) -> np.ndarray:
    """By sample size, the correlation of a Gaussian sample with its expected order statistics."""
    sizes = np.unique(np.geomspace(2, max(samples, 3), 64).round())
    # Blom's positions.
    means = (ndtri((np.arange(1, n + 1) - 3 / 8) / (n + 1 / 4)) for n in sizes)
    kept = [np.sqrt(mean @ mean / (len(mean) - 1)) for mean in means]
    return np.interp(np.arange(samples + 1), sizes, kept).astype(np.float32)


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("...s,...s->...", first, second)


def _rows(array: np.ndarray, at: slice | np.ndarray) -> np.ndarray:
    return array[:, at] if isinstance(at, slice) else array.take(at, axis=1)


def _joined(blocks: Any, count: int) -> Block:
    """Stack blocks as they come, so that no second copy of the scores is held."""
    whole: dict[str, Any] = {"present": None}
    start = 0
    for block in blocks:
        at = slice(start, start := start + len(block.fidelity))
        for name in (field.name for field in fields(Block)):
            if (part := getattr(block, name)) is None:
                continue
            before = (slice(None),) * (part.ndim == 3)
            if whole.get(name) is None:
                shape = (*part.shape[: len(before)], count, *part.shape[len(before) + 1 :])
                whole[name] = np.ones(shape, part.dtype)
            whole[name][(*before, at)] = part
    return Block(**whole)
