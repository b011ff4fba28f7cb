"""The Leiden search (arXiv:1810.08473) for a modularity with any null model.

It maximises ½ Σ (B_ij − Σ_s m_is m_jt) over the pairs within communities, where t is the partner
of slot s. B is sparse and may be negative, and the masses m hold a product null for each layer.
The refinement is greedy.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from interplex.analytics.kernels.jit import inlined, strict_kernel
from interplex.analytics.measures.representation.flat import distinct, group

_MOST_ROUNDS = 20
#: Above this many cells, the communities' masses are hashed: most of the cells would be empty.
_DENSE_CELLS = 1 << 23
_NONE = np.empty(0, np.int64)


class Rows(NamedTuple):
    """A sparse matrix as bare arrays. SciPy's checks would cost more than the smaller levels."""

    start: np.ndarray
    column: np.ndarray
    value: np.ndarray

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> "Rows":
        return cls(matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32), matrix.data)

    def summed(self, labels: np.ndarray, count: int, new_column: np.ndarray) -> "Rows":
        """Add up the rows that have each label, and the columns that have each new number."""
        return Rows(*_summed(*self, *group(labels, count), new_column))


@dataclass(frozen=True)
class Objective:
    graph: Rows
    masses: Rows
    partner: np.ndarray

    def __len__(self) -> int:
        return len(self.graph.start) - 1

    def merged(self, labels: np.ndarray, count: int) -> "Objective":
        """The same objective, with each group of vertices as one."""
        masses = self.masses.summed(labels, count, np.arange(len(self.partner)))
        return Objective(self.graph.summed(labels, count, labels), masses, self.partner)

    def value(self) -> float:
        """The objective when each vertex is a community."""
        inside = self.graph.value[_row_of_cells(self.graph) == self.graph.column].sum()
        return inside / 2 - product_null(self.masses, self.partner)


def product_null(masses: Rows, partner: np.ndarray) -> float:
    """½ Σ m_is m_it over the rows i and the slots s."""
    rows = _row_of_cells(masses) * len(partner)
    keys, cell = distinct(np.r_[rows + masses.column, rows + partner[masses.column]])
    own, opposite = (np.bincount(half, masses.value, len(keys)) for half in np.split(cell, 2))
    return float(own @ opposite) / 2


def _row_of_cells(rows: Rows) -> np.ndarray:
    return np.repeat(np.arange(len(rows.start) - 1), np.diff(rows.start))


@strict_kernel
def _summed(
    start: np.ndarray,
    column: np.ndarray,
    value: np.ndarray,
    group_start: np.ndarray,
    members: np.ndarray,
    new_column: np.ndarray,
) -> tuple:
    new_start = np.zeros(len(group_start), np.uint32)
    columns, values = np.empty(len(column) + 1, np.uint32), np.empty(len(column))
    sums, last_row = np.zeros(len(new_column)), np.full(len(new_column), -1)
    count = np.uint64(0)
    for row in range(len(group_start) - 1):
        for member in members[group_start[row] : group_start[row + 1]]:
            for cell in range(start[member], start[member + 1]):
                to = np.uint64(new_column[column[cell]])
                columns[count] = to
                count += np.uint64(last_row[to] != row)
                last_row[to] = row
                sums[to] += value[cell]
        new_start[row + 1] = count
        for cell in range(new_start[row], new_start[row + 1]):
            values[cell], sums[columns[cell]] = sums[columns[cell]], 0.0
    return new_start, columns[:count], values[:count]


def search(
    objective: Objective, labels: np.ndarray, enough: float, rng: np.random.Generator
) -> tuple[float, np.ndarray]:
    """Improve a partition until a round gains less than `enough`. Give its value and labels."""
    value = -np.inf
    for _ in range(_MOST_ROUNDS):
        before, (value, labels) = value, _round(objective, labels, rng)
        if value - before <= enough:
            break
    return value, labels


def _round(objective: Objective, labels: np.ndarray, rng: np.random.Generator) -> tuple:
    vertex = np.arange(len(objective))
    while True:
        count, labels = _moved(objective, labels, _NONE, rng)
        if count == len(objective):
            return objective.value(), labels[vertex]
        pieces, piece = _moved(objective, np.arange(len(objective)), labels, rng)
        # A refinement that joins almost nothing would repeat this level at nearly its full cost.
        if pieces > 0.95 * len(objective):
            pieces, piece = count, labels
        objective, vertex = objective.merged(piece, pieces), piece[vertex]
        coarse = np.empty(pieces, np.int64)
        coarse[piece] = labels
        labels = coarse


def _moved(
    objective: Objective, labels: np.ndarray, within: np.ndarray, rng: np.random.Generator
) -> tuple[int, np.ndarray]:
    size, labels = len(objective), labels.copy()
    graph, masses = objective.graph, objective.masses
    cells, room = size * len(objective.partner), 1 << (8 * len(masses.value)).bit_length()
    hashed = cells > max(_DENSE_CELLS, 2 * room)
    finished = False
    while not finished:
        keys, totals = (np.full(room, -1), np.zeros(room)) if hashed else (_NONE, np.zeros(cells))
        queue = rng.permutation(size)
        finished = _move(graph, masses, objective.partner, labels, within, queue, keys, totals)
    found, labels = distinct(labels)
    return len(found), labels


@inlined
def _cell(keys: np.ndarray, key: int) -> Any:
    """Where a key is in the hash table, or would go. With no table, each key has its own cell."""
    if not len(keys):
        return key
    mask = len(keys) - 1
    cell = np.int64((np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)) & mask
    while keys[cell] != key and keys[cell] >= 0:
        cell = (cell + 1) & mask
    return cell


@inlined
def _shift(
    masses: Rows, vertex: int, row: int, sign: float, keys: np.ndarray, totals: np.ndarray
) -> int:
    """Add a vertex's masses to a community's row, or take them away. Count the new keys."""
    start, slot, mass = masses
    fresh = 0
    for entry in range(start[vertex], start[vertex + 1]):
        cell = _cell(keys, row + slot[entry])
        totals[cell] += sign * mass[entry]
        if len(keys):
            fresh += keys[cell] < 0
            keys[cell] = row + slot[entry]
    return fresh


@strict_kernel
def _move(
    graph: Rows,
    masses: Rows,
    partner: np.ndarray,
    labels: np.ndarray,
    within: np.ndarray,
    queue: np.ndarray,
    keys: np.ndarray,
    totals: np.ndarray,
) -> bool:
    """Move vertices to their best communities. Gives False if the hash table filled first.

    Given `within`, only lone vertices move, once each and inside their groups.
    """
    start, head, weight = graph
    mass_start, slot, mass = masses
    size, slots, refining = len(labels), len(partner), len(within) > 0
    members, unused = np.zeros(size, np.int64), np.zeros(size, np.int64)
    pull, near = np.zeros(size), np.empty((np.diff(start).max() if size else 0) + 2, np.uint32)
    waiting = np.ones(size, np.bool_)
    # One layer's masses need no loop over slots.
    plain = slots == 1 and not len(keys)
    used = spare = position = 0
    for vertex in range(size):
        members[labels[vertex]] += 1
        used += _shift(masses, vertex, labels[vertex] * slots, 1.0, keys, totals)
    for free in range(size):
        if not members[free]:
            unused[spare] = free
            spare += 1
    pending = size
    while pending:
        vertex = queue[position]
        position = position + 1 if position + 1 < size else 0
        pending -= 1
        waiting[vertex], old = False, labels[vertex]
        if refining and members[old] > 1:
            continue
        near[0], count, scale = old, np.uint64(1), 0.0
        arcs = range(np.uint64(start[vertex]), np.uint64(start[vertex + 1]))
        # Whether an arc counts is a factor, since a branch on it could not be predicted.
        for arc in arcs:
            other = head[arc]
            counts = other != vertex
            if refining:
                counts &= within[other] == within[vertex]
            label = np.uint64(labels[other])
            near[count] = label
            count += np.uint64(counts & (pull[label] == 0))
            pull[label] += weight[arc] * counts
            scale += abs(weight[arc])
        _shift(masses, vertex, old * slots, -1.0, keys, totals)
        members[old] -= 1
        entries = range(mass_start[vertex], mass_start[vertex + 1])
        own = mass[mass_start[vertex]] if mass_start[vertex] < mass_start[vertex + 1] else 0.0
        best, most = old, 0.0
        for candidate in range(count):
            label = np.uint64(near[candidate])
            gain, pull[label] = pull[label], 0.0
            if plain:
                gain -= own * totals[label]
            elif not candidate or gain > most:
                for entry in entries:
                    key = np.int64(label) * slots + partner[slot[entry]]
                    gain -= mass[entry] * totals[_cell(keys, key)]
            if not candidate:
                # Rounding must not make a vertex hop between equal communities for ever.
                most = gain + 1e-10 * scale
                if most < 0 and members[old]:
                    best, most = unused[spare - 1], 0.0
            else:
                best, most = np.int64(label) if gain > most else best, max(gain, most)
        spare -= best != old and not members[best]
        labels[vertex] = best
        members[best] += 1
        used += _shift(masses, vertex, best * slots, 1.0, keys, totals)
        if best == old or refining:
            continue
        if not members[old]:
            unused[spare] = old
            spare += 1
        if 2 * used > len(keys):
            return False
        for arc in arcs:
            other, end = head[arc], position + pending
            woken = (not waiting[other]) & (weight[arc] > 0) & (labels[other] != best)
            waiting[other] |= woken
            queue[np.uint64(end - size if end >= size else end)] = other
            pending += woken
    return True
