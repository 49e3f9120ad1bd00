"""The compiled search of the sketches: a group of nearby queries against one box at a time.

Every distance is summed from differences, so its error is relative, and a limit with a margin loses no row.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import void
from numba.extending import intrinsic

from galindex.parallel.compiled import kernel

FIRST_BOXES = 2  # each query's most promising, which give it a limit
TURNED_FROM = 6  # queries: so many repay turning a box, so that its rows lie side by side
LANES = 32
LINE_BYTES, AHEAD_BYTES, AHEAD_ROWS = 64, 8192, 12
SLACK = 1e-6  # rounding moves a sketch by a share of its own length, not of the distance


def _prefetching(typing: Any, address: Any) -> Any:
    """Ask for memory ahead of its use. One query spends most of its time waiting for it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(prefetch, [builder.inttoptr(arguments[0], pointer), flag(0), flag(3), flag(1)])

    return void(address), emit


_prefetch: Any = intrinsic(_prefetching)


@kernel
def search_group(
    queries: np.ndarray,
    own_sketches: np.ndarray,
    vectors: np.ndarray,
    sketches: tuple[np.ndarray, np.ndarray],
    boxes: tuple[np.ndarray, np.ndarray, np.ndarray],
    allowed: np.ndarray,
    margins: tuple[int, float, float, int],
    found: tuple[np.ndarray, np.ndarray],
) -> bool:
    """Fill `found` with each query's best rows and squared distances; False if that took over the budget.

    `allowed` may be empty, for all. `margins` are k, the relative and absolute errors, and the budget of
    rows to measure in full.
    """
    (values, rows), (starts, low, high), (k, relative, absolute, budget) = sketches, boxes, margins
    bounds, promise = _bounds(own_sketches, low, high)
    side = (np.diff(starts).max() // LANES + 1) * LANES
    turned = np.zeros(
        ((values.shape[1] + 7) // 8 * 8, side if len(queries) >= TURNED_FROM else 1), np.float32
    )
    padded = np.zeros((len(queries), len(turned)), np.float32)
    padded[:, : values.shape[1]] = own_sketches
    squares, measured, hits = (
        np.zeros(side, np.float32),
        np.zeros(side + 4, np.float32),
        np.zeros(side + 4, np.int64),
    )
    reach, lengths = np.full(len(queries), np.inf, np.float32), np.sqrt((padded * padded).sum(axis=1))
    firsts, order = min(FIRST_BOXES, len(low)), np.argsort(promise[len(queries) // 2])
    for turn in range(firsts * len(queries) + len(order)):
        if turn < firsts * len(queries):
            box, asking = promise[turn // firsts].argmin(), np.array([turn // firsts])
            promise[turn // firsts, box] = np.inf
        else:
            box = order[turn - firsts * len(queries)]
            asking = np.flatnonzero(bounds[:, box] <= reach)
        first, last = starts[box], starts[box + 1]
        if len(asking) >= TURNED_FROM:
            _turn(values[first:last], turned)
        for query in asking:
            bounds[query, box] = np.nan  # which no reach includes
            if len(asking) >= TURNED_FROM:
                _by_columns(turned, padded[query], squares, last - first)
            else:
                _by_rows(values[first:last], own_sketches[query], squares)
            best, nearest, own = found[0][query], found[1][query], squares[: last - first]
            # A query with no limit yet first measures a few likely rows.
            for is_trial in (True, False):
                if is_trial and reach[query] < np.inf:
                    continue
                count = _within(own, _likely(own, k) if is_trial else reach[query], hits)
                count = _rows_of(hits, count, own, rows[first:last], len(vectors), allowed)
                _measure(vectors, queries[query], hits, count, measured)
                _keep_best(hits, measured, count, best, nearest)
                limit, budget = nearest[k - 1] * (1 + 2 * relative) + absolute, budget - count
                reach[query] = (np.sqrt(limit) + SLACK * lengths[query]) ** 2 * (1 + relative)
        if budget < 0:
            return False
    return True


@kernel
def home_boxes(sketches: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.array([_bounds(sketches[at : at + 1], low, high)[1].argmin() for at in range(len(sketches))])


@kernel
def _bounds(sketches: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least squared distance into each box, and that plus the one to its middle."""
    bounds, promise = np.empty((2, len(sketches), len(low)), np.float32)
    for query, sketch in enumerate(sketches):
        for box in range(len(low)):
            least = middle = np.float32(0)
            for axis in range(len(sketch)):
                below, above = low[box, axis] - sketch[axis], sketch[axis] - high[box, axis]
                gap = np.float32(below > 0) * below + np.float32(above > 0) * above
                least += gap * gap
                middle += (below - above) * (below - above)
            bounds[query, box], promise[query, box] = least, least + middle / 4
    return bounds, promise


@kernel
def _turn(values: np.ndarray, turned: np.ndarray) -> None:
    for first in range(0, len(values), 64):
        block = values[first : first + 64]
        for axis in range(values.shape[1]):
            column = turned[axis, first:]
            for row in range(len(block)):
                column[row] = block[row, axis]


@kernel
def _by_columns(turned: np.ndarray, sketch: np.ndarray, squares: np.ndarray, count: int) -> None:
    squares[:] = 0
    for first in range(0, len(turned), 8):
        a, b, c, d, e, f, g, h = sketch[first : first + 8]
        eight = turned[first : first + 8]
        for row in range(count):
            squares[row] += (
                (eight[0, row] - a) ** 2
                + (eight[1, row] - b) ** 2
                + (eight[2, row] - c) ** 2
                + (eight[3, row] - d) ** 2
                + (eight[4, row] - e) ** 2
                + (eight[5, row] - f) ** 2
                + (eight[6, row] - g) ** 2
                + (eight[7, row] - h) ** 2
            )


@kernel
def _by_rows(values: np.ndarray, sketch: np.ndarray, squares: np.ndarray) -> None:
    ahead, step = np.int64(values.ctypes.data) + AHEAD_BYTES, values.strides[0]
    for row in range(len(values)):
        _prefetch(ahead + row * step)
        _prefetch(ahead + row * step + step // 2)
        total = np.float32(0)
        for axis in range(values.shape[1]):
            total += (values[row, axis] - sketch[axis]) ** 2
        squares[row] = total


@kernel
def _likely(squares: np.ndarray, k: int) -> np.float32:
    """A value that somewhat more than k are within, from the least of each of 2k interleaved sets."""
    least = np.full(2 * k, np.inf, np.float32)
    for first in range(0, len(squares) - len(least) + 1, len(least)):
        run = squares[first:]
        for place in range(len(least)):
            least[place] = run[place] if run[place] < least[place] else least[place]
    return least.mean() * np.float32(1.1)


@kernel
def _within(squares: np.ndarray, reach: np.float32, hits: np.ndarray) -> int:
    """The places of those within reach. A run of rows with no hit is passed over at once."""
    count, whole = np.uint64(0), np.uint64(len(squares))
    for first in range(np.uint64(0), whole, np.uint64(LANES)):
        last, inside = min(first + np.uint64(LANES), whole), np.int32(0)
        for place in range(first, last):
            inside |= np.int32(squares[place] <= reach)
        for place in range(first, last if inside else first):
            hits[count] = place
            count += np.uint64(squares[place] <= reach)
    return int(count)


@kernel
def _rows_of(
    hits: np.ndarray, count: int, squares: np.ndarray, rows: np.ndarray, total: int, allowed: np.ndarray
) -> int:
    """Turn the hits into the numbers of allowed rows, and strike them out of `squares`."""
    kept = 0
    for place in range(count):
        squares[hits[place]] = np.nan
        hits[kept] = row = min(int(rows[hits[place]]), total - 1)  # even if the file has been altered
        kept += not len(allowed) or allowed[row]
    hits[kept : kept + 4] = 0
    return kept


@kernel
def _measure(
    vectors: np.ndarray, query: np.ndarray, rows: np.ndarray, count: int, squares: np.ndarray
) -> None:
    """Four at a time, so that their waits for memory overlap."""
    start, step = np.int64(vectors.ctypes.data), vectors.strides[0]
    for at in range(0, count, 4):
        for later in range(at + AHEAD_ROWS if at else 0, min(at + AHEAD_ROWS + 4, count)):
            for offset in range(0, step, LINE_BYTES):
                _prefetch(start + rows[later] * step + offset)
        a, b, c, d = (
            np.uint64(rows[at]),
            np.uint64(rows[at + 1]),
            np.uint64(rows[at + 2]),
            np.uint64(rows[at + 3]),
        )
        first = second = third = fourth = np.float32(0)
        for axis in range(len(query)):
            first += (vectors[a, axis] - query[axis]) ** 2
            second += (vectors[b, axis] - query[axis]) ** 2
            third += (vectors[c, axis] - query[axis]) ** 2
            fourth += (vectors[d, axis] - query[axis]) ** 2
        squares[at], squares[at + 1], squares[at + 2], squares[at + 3] = first, second, third, fourth


@kernel
def _keep_best(
    rows: np.ndarray, squares: np.ndarray, count: int, best: np.ndarray, nearest: np.ndarray
) -> None:
    last, one = np.uint64(len(best) - 1), np.uint64(1)
    for at in range(count):
        if squares[at] < nearest[last]:
            place = last
            while place and nearest[place - one] > squares[at]:
                best[place], nearest[place] = best[place - one], nearest[place - one]
                place -= one
            best[place], nearest[place] = rows[at], squares[at]
