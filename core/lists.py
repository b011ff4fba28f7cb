"""Rows that are grouped: by a key, or in a column of lists."""

import numpy as np
import pyarrow as pa


def in_lists(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Cut values into lists, one from each start to the next, as an array of arrays."""
    lists = pa.LargeListArray.from_arrays(np.r_[starts, len(values)], values)
    return lists.to_numpy(zero_copy_only=False)


def flattened(lists: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row of each value in a column of lists, and the values."""
    if not len(lists):
        return np.empty(0, np.int64), np.empty(0)
    column = pa.array(lists)
    return column.value_parent_indices().to_numpy(), column.flatten().to_numpy(zero_copy_only=False)


def pairs_within(groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every two positions i < j that hold the same value, in order, for sorted values."""
    positions = np.arange(len(groups))
    stops = np.r_[np.flatnonzero(np.diff(groups)) + 1, len(groups)]
    later = np.repeat(stops, np.diff(stops, prepend=0)) - positions - 1
    first = np.repeat(positions, later)
    return first, np.arange(len(first)) + np.repeat(
        positions + 1 - (np.cumsum(later) - later), later
    )


def sort_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Non-negative keys in order, and the stable order itself."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        order = np.argsort(keys, kind="stable")
        return keys[order], order
    # NumPy sorts values with vector instructions, far faster than it sorts positions.
    packed, order = keys.astype(np.int64, copy=False) << bits, np.arange(len(keys))
    packed |= order
    packed.sort()
    np.bitwise_and(packed, (1 << bits) - 1, out=order)
    packed >>= bits
    return packed, order


def sorted_rows(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat positions that sort each row of floats, with NaN last, and the sorted rows."""
    count, n = values.shape
    # As in `sort_keys`: a float's bits are put in its order, and the last give way to its position.
    bits, top, mask = values.view(np.int64), np.iinfo(np.int64).max, (1 << n.bit_length()) - 1
    order = bits >> 63
    order &= top
    order ^= bits
    np.copyto(order, top, where=values != values)
    order &= ~mask
    order |= np.arange(n)
    order.sort(axis=1)
    order &= mask
    order += n * np.arange(count)[:, None]
    ordered = values.take(order)
    if (close := np.flatnonzero((ordered[:, 1:] < ordered[:, :-1]).any(axis=1))).size:
        mended = np.argsort(ordered[close], axis=1, kind="stable") + n * close[:, None]
        order[close], ordered[close] = order.take(mended), ordered.take(mended)
    return order, ordered


def heaviest_first(weights: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """The order of falling weights, in which equal ones go by their distinct keys."""
    # Several vector sorts are far quicker than one stable sort of floats.
    order = np.argsort(-weights)
    drops = np.diff(weights[order], prepend=np.inf) != 0
    tied = np.flatnonzero(~(drops & np.append(drops[1:], True)))
    by_key = tied[np.argsort(keys[order[tied]])]
    order[tied] = order[by_key[sort_keys(np.cumsum(drops)[by_key])[1]]]
    return order
