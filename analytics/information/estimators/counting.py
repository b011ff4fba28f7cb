"""Count the joint tables of a tile of pairs, and sum a function of their cells.

A *line* is 512 flags: one for each bin of a few variables, set for the bins that a sample is in.
Adding up the lines of the samples that share a bin of another variable counts 512 cells at once.
The counts are held bit by bit, so that a line costs about two logical operations on vectors.

Sums are in fixed point, so they do not depend on the order of the cells: equal tables tie exactly.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from interplex.analytics.kernels.jit import inlined, intrinsic, kernel

_LANES, _WORDS, _BITS = 512, 32, 16
_LINE = ir.VectorType(ir.IntType(_BITS), _WORDS)
#: Lines are added so many at a time.
_GROUP = 16
#: The lines of so many samples fit in the cache.
_BLOCK = 2**13


class Counts(NamedTuple):
    """For each pair (i, j) of a tile, the sum over its cells, and its margins on shared samples."""

    cells: np.ndarray
    #: Indexed [i, bin, j]. With no gaps, the other variable's axis has length 1.
    first: np.ndarray
    second: np.ndarray


def count_tile(
    rows: np.ndarray, columns: np.ndarray, terms: np.ndarray, *, triangle: bool = False
) -> Counts:
    """Sum `terms[count]` over each pair's cells. With `triangle`, pairs with j < i may be void."""
    row_totals, column_totals = bin_totals(rows), bin_totals(columns)
    gaps = bool(rows.min() == 0 or columns.min() == 0)
    height, width = row_totals.shape[1], column_totals.shape[1]
    cells = np.zeros((len(rows), len(columns)), np.int64)
    first = np.zeros((len(rows) * gaps, height, len(columns)), np.int32)
    second = np.zeros((len(rows) * gaps, width, len(columns)), np.int32)
    per_line, blocks = _LANES // width, -(-rows.shape[1] // _BLOCK)
    # The counts of each row are kept from one block to the next.
    counts = np.empty((len(rows) if blocks > 1 else 1, height, _LANES), np.uint32)
    order = np.empty(len(rows) * (rows.shape[1] + blocks * (height + 1) * _GROUP), np.uint16)
    starts = _list_by_bin(rows, height, order)
    for left in range(0, len(columns), per_line):
        some = starts[: left + per_line] if triangle else starts
        _count(
            columns[left : left + per_line], left, order, some, terms, counts, cells, first, second
        )
    if gaps:
        return Counts(cells, first, second)
    return Counts(cells, row_totals[:, :, None].copy(), column_totals.T[None].copy())


def shared_samples(counts: Counts) -> np.ndarray:
    """The samples of each pair, with axes of length 1 where there are no gaps."""
    return counts.first[: len(counts.second)].sum(axis=1, dtype=np.int32)


@kernel
def bin_totals(codes: np.ndarray) -> np.ndarray:
    """The number of samples in each bin of each variable."""
    totals = np.zeros((len(codes), 256), np.int32)
    bins = 1
    for variable in range(len(codes)):
        for code in codes[variable]:
            totals[variable, code] += 1
        for code in range(bins, 256):
            if totals[variable, code]:
                bins = code
    return totals[:, 1 : bins + 1].copy()


@kernel
def sum_margins(margins: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Sum `terms[count]` over the bins of each margin."""
    sums = np.zeros((margins.shape[0], margins.shape[2]), np.int64)
    for i in range(margins.shape[0]):
        for b in range(margins.shape[1]):
            for j in range(margins.shape[2]):
                sums[i, j] += _look_up(terms, margins[i, b, j])
    return sums


@inlined
def fill_table(first: np.ndarray, second: np.ndarray, table: np.ndarray) -> None:
    """Count one pair. Row 0 and column 0 take the samples where a value is missing."""
    table[:] = 0
    for sample in range(len(first)):
        table[first[sample], second[sample]] += 1


@kernel
def _list_by_bin(rows: np.ndarray, bins: int, order: np.ndarray) -> np.ndarray:
    """List each row's samples by block and bin, in whole groups. Give where each list starts."""
    starts = np.empty((len(rows), -(-rows.shape[1] // _BLOCK), bins + 2), np.int64)
    cursor, filled = np.empty(bins + 1, np.uint64), 0
    for i in range(len(rows)):
        for block in range(starts.shape[1]):
            codes = rows[i, block * _BLOCK : (block + 1) * _BLOCK]
            cursor[:] = 0
            for code in codes:
                cursor[code] += np.uint64(1)
            for code in range(bins + 1):
                size = (int(np.int64(cursor[code])) + _GROUP - 1) // _GROUP * _GROUP
                starts[i, block, code] = cursor[code] = filled
                filled += size
                # The line after the block's last is empty.
                order[filled - min(size, _GROUP) : filled] = len(codes)
            starts[i, block, -1] = filled
            for sample in range(len(codes)):
                order[cursor[codes[sample]]] = sample
                cursor[codes[sample]] += np.uint64(1)
    return starts


@kernel
def _count(
    columns: np.ndarray,
    left: int,
    order: np.ndarray,
    starts: np.ndarray,
    terms: np.ndarray,
    counts: np.ndarray,
    cells: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
) -> None:
    """Count the rows of `starts` against the columns of one line, which stand from `left` on."""
    (count, samples), blocks = columns.shape, starts.shape[1]
    height, width = first.shape[1], second.shape[1]
    memory = np.empty((min(samples, _BLOCK) + 2) * _WORDS, np.uint16)
    lines = memory[(-memory.ctypes.data % 64) // 2 :]
    sums = np.empty(width * count, np.int64)
    for block in range(blocks):
        lines[:] = 0
        for column in range(count):
            codes = columns[column, block * _BLOCK : (block + 1) * _BLOCK]
            for sample in range(len(codes)):
                flag = np.uint64(max(codes[sample] - 1, 0) * count + column)
                place = np.uint64(sample * _WORDS) + flag % np.uint64(_WORDS)
                lines[place] |= np.uint64(codes[sample] > 0) << flag // np.uint64(_WORDS)
        for i in range(len(starts)):
            own = i if blocks > 1 else 0
            for a in range(height):
                begin, end = starts[i, block, a + 1], starts[i, block, a + 2]
                _add_lines(lines, order, begin, end, counts, (own * height + a) * _LANES, block > 0)
            if block < blocks - 1:
                continue
            sums[:] = 0
            for a in range(0, height - 1, 2):
                for lane in range(len(sums)):
                    upper, lower = counts[own, a, lane], counts[own, a + 1, lane]
                    sums[lane] += _look_up(terms, upper) + _look_up(terms, lower)
            for lane in range(len(sums) if height % 2 else 0):
                sums[lane] += _look_up(terms, counts[own, height - 1, lane])
            for b in range(width):
                for column in range(count):
                    cells[i, np.uint64(left + column)] += sums[np.uint64(b * count + column)]
                for a in range(height if len(first) else 0):
                    for column in range(count):
                        cell = counts[own, a, np.uint64(b * count + column)]
                        first[i, a, np.uint64(left + column)] += cell
                        second[i, b, np.uint64(left + column)] += cell


def pointer(context: Any, builder: Any, signature: Any, arguments: Any, position: int) -> Any:
    """Inside an intrinsic, the address of the array that is its argument at `position`."""
    array = context.make_array(signature.args[position])
    return array(context, builder, arguments[position]).data


@intrinsic
def _look_up(typing: Any, terms: Any, count: Any) -> Any:
    """`terms[count]`. Marked atomic only to keep LLVM from gathers, which lose to plain loads."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = pointer(context, builder, signature, arguments, 0)
        address = builder.gep(start, [builder.zext(arguments[1], ir.IntType(64))])
        return builder.load_atomic(address, "unordered", 8)

    return types.int64(terms, count), generate


@intrinsic
def _add_lines(
    typing: Any, lines: Any, order: Any, begin: Any, end: Any, counts: Any, at: Any, adding: Any
) -> Any:
    """Count each flag of the lines `order[begin:end]`, in or on top of the `counts` from `at`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lines, order, counts = (
            pointer(context, builder, signature, arguments, p) for p in (0, 1, 4)
        )
        _, _, begin, end, _, at, adding = arguments
        index, wide = ir.IntType(64), ir.VectorType(ir.IntType(32), _WORDS)
        lines = builder.bitcast(lines, _LINE.as_pointer())
        digits = [
            cgutils.alloca_once_value(builder, _LINE(None)) for _ in range(_BLOCK.bit_length())
        ]
        with cgutils.for_range_slice(builder, begin, end, index(_GROUP)) as (group, _):
            places = (builder.gep(order, [builder.add(group, index(k))]) for k in range(_GROUP))
            samples = (builder.zext(builder.load(place), index) for place in places)
            _add_bits(
                builder, digits, [builder.load(builder.gep(lines, [s]), align=64) for s in samples]
            )
        found = _transposed(builder, [builder.load(digit) for digit in digits])
        out = builder.bitcast(builder.gep(counts, [at]), wide.as_pointer())
        with builder.if_else(adding) as branches:
            for branch, keeps in zip(branches, (True, False), strict=True):
                with branch:
                    for k, part in enumerate(found):
                        place, total = builder.gep(out, [index(k)]), builder.zext(part, wide)
                        if keeps:
                            total = builder.add(total, builder.load(place, align=4))
                        builder.store(total, place, align=4)
        return context.get_dummy_value()

    number = types.int64
    return types.void(lines, order, number, number, counts, number, types.boolean), generate


def _add_bits(builder: Any, digits: list[Any], bits: list[Any]) -> None:
    """Add to binary counters, of which each of `digits` holds one digit. Two bits make a carry."""
    for digit in digits:
        value, carries = builder.load(digit), []
        for a, b in zip(bits[::2], [*bits[1::2], _LINE(None)], strict=False):
            either = builder.xor(a, b)
            carries.append(builder.or_(builder.and_(a, b), builder.and_(either, value)))
            value = builder.xor(either, value)
        builder.store(value, digit)
        bits = carries


def _transposed(builder: Any, digits: list[Any]) -> list[Any]:
    """Turn words that hold one digit of 16 counters into words that hold one counter each."""
    words = digits + [_LINE(None)] * (_BITS - len(digits))
    for step, pattern in ((8, 0x00FF), (4, 0x0F0F), (2, 0x3333), (1, 0x5555)):
        shift, mask = _LINE([step] * _WORDS), _LINE([pattern] * _WORDS)
        for k in (k for k in range(_BITS) if not k & step):
            low, high = words[k], words[k + step]
            swapped = builder.and_(builder.xor(builder.lshr(low, shift), high), mask)
            words[k] = builder.xor(low, builder.shl(swapped, shift))
            words[k + step] = builder.xor(high, swapped)
    return words
