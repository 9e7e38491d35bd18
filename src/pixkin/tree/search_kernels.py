"""The search over the layout that buckets.py describes.

Buckets are visited by the distance of their centres. In each, the codes give every member's distance to within
the bucket's error: a block is dropped once its partial sums rule all of it out, and the others leave an upper and
a lower bound. The k-th least upper bound does the ruling out, and only what is still under it at the end is
compared in full precision. An exact search then goes on to every bucket whose ball reaches within that bound.
"""

import numpy as np

from pixkin.arrays import Flags, Floats, Ints, Scalar
from pixkin.compiled import inline, summing_kernel
from pixkin.tree.code_kernels import FURTHEST, LANES, STRIDE, add_code_stride

_SLACK = 1e-5  # allows for rounding in float32, relative to the query's distance from the origin
_WAITING = 1024  # candidates that may wait for their comparison in full precision


@inline
def _offer(keys: Floats, rows: Ints, size: Scalar, key: Scalar, row: Scalar) -> None:
    """In a heap whose top is its greatest (key, row), put this pair in the top's place."""
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and _before(keys[child], rows[child], keys[child + 1], rows[child + 1]):
            child += 1
        if not _before(key, row, keys[child], rows[child]):
            break
        keys[at], rows[at], at = keys[child], rows[child], child
    keys[at], rows[at] = key, row


@inline
def _before(key: Scalar, row: Scalar, other_key: Scalar, other_row: Scalar) -> Scalar:
    """Whether the first (key, row) sorts before the second."""
    return (key < other_key) | ((key == other_key) & (row < other_row))


@summing_kernel
def _sort_heap(keys: Floats, rows: Ints) -> None:
    """Turn the heap into rising order, in place."""
    for size in range(len(keys) - 1, 0, -1):
        key, row = keys[size], rows[size]
        keys[size], rows[size] = keys[0], rows[0]
        _offer(keys, rows, size, key, row)


@inline
def _add_stride(centres: Floats, block: Scalar, axis: Scalar, point: Floats, sums: Floats) -> None:
    """Add a block's squared differences on STRIDE axes to its `sums`."""
    block, axis = np.uint64(block), np.uint64(axis)
    for lane in range(LANES):
        total = sums[block, lane]
        for step in range(STRIDE):
            along = axis + np.uint64(step)
            total += (centres[block, along, lane] - point[along]) ** 2
        sums[block, lane] = total


@summing_kernel
def _compare(query: Floats, rows: Ints, vectors: Floats, extra: Floats, keys: Floats, found: Ints) -> None:
    """Offer these rows to the heap of results, at their true squared distances."""
    for row in rows:
        vector = vectors[row] if row < len(vectors) else extra[row - len(vectors)]
        total = 0.0
        for axis in range(len(query)):
            total += (np.float64(vector[axis]) - np.float64(query[axis])) ** 2
        if _before(total, row, keys[0], found[0]):
            _offer(keys, found, len(keys), total, row)


@summing_kernel
def _nearest_buckets(point: Floats, centres: Floats, sums: Floats, done: Flags, keys: Floats, found: Ints) -> None:
    """Find the nearest centres, in order. `sums` gets the squared distances of the blocks that are `done`."""
    least = np.empty(len(centres), np.float32)
    for block in range(len(centres)):
        for lane in range(LANES):
            sums[block, lane] = 0
        _add_stride(centres, block, 0, point, sums)
        bits, smallest = sums[block].view(np.int32), np.int32(2**31 - 1)
        for lane in range(LANES):  # positive floats compare as their bits do, and this way the loop vectorises
            smallest = min(smallest, bits[lane])
        least.view(np.int32)[block], done[block] = smallest, False
    while True:
        best, lowest = -1, keys[0]
        for block in range(len(centres)):
            if not done[block] and least[block] < lowest:
                best, lowest = block, least[block]
        if best < 0:
            break
        done[best] = True
        for axis in range(STRIDE, len(point), STRIDE):
            _add_stride(centres, best, axis, point, sums)
        for lane in range(LANES):
            if sums[best, lane] < keys[0]:
                _offer(keys, found, len(keys), sums[best, lane], best * LANES + lane)
    _sort_heap(keys, found)


@summing_kernel
def search(
    queries: Floats,
    k: int,
    beam: int,
    direct: Ints,
    allowed: Flags,
    extra: Floats,
    vectors: Floats,
    order: Ints,
    starts: Ints,
    blocks: Ints,
    origin: Floats,
    turn: Floats,
    centres: Floats,
    shapes: Floats,
    codes: Ints,
) -> tuple[Floats, Ints]:
    """The distances and rows of the `k` nearest vectors to each query, among the `direct` rows and the buckets.

    `beam` is the number of buckets to visit: none if 0, and all that could matter if negative. An empty `allowed`
    allows every row. The arguments from `vectors` on are the arrays of the index.
    """
    distances, results = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)
    buckets, width = len(shapes), turn.shape[1]
    first = min(buckets, beam if beam >= 0 else 4 + k // 16)
    turned, point, local = np.empty(width), np.empty(width, np.float32), np.empty(width, np.int16)
    offsets = np.empty(width, np.float32)
    to_centres, done = np.empty((len(centres), LANES), np.float32), np.empty(len(centres), np.bool_)
    near_keys, near = np.empty(first), np.empty(first, np.int64)
    sums, uppers, unused = np.empty(LANES, np.float32), np.empty(k), np.zeros(k, np.int64)
    waiting, lowers = np.empty(_WAITING + LANES, np.int64), np.empty(_WAITING + LANES)
    for number in range(len(queries) if k else 0):
        query, keys, found = queries[number], distances[number], results[number]
        for i in range(k):
            keys[i], found[i], uppers[i] = np.inf, 2**62, np.inf
        for i in range(len(direct)):
            if len(allowed) == 0 or allowed[direct[i]]:
                _compare(query, direct[i : i + 1], vectors, extra, keys, found)
        if beam:
            slack = _turn(query, origin, turn, turned, point)
            for i in range(first):
                near_keys[i], near[i] = np.inf, 0
            _nearest_buckets(point, centres, to_centres, done, near_keys, near)
        count = 0
        # The `first` nearest buckets come first, to make the bound tight. Then all are tested against it.
        for visit in range(first + buckets if beam else 0):
            # A beam stops here, unless its buckets held fewer than k allowed rows.
            if visit == first and beam > 0 and uppers[0] < np.inf:
                break
            bucket = near[visit] if visit < first else visit - first
            group, place = bucket // LANES, bucket % LANES
            if not done[group]:
                done[group] = True
                for axis in range(STRIDE, width, STRIDE):
                    _add_stride(centres, group, axis, point, to_centres)
            reach = uppers[0] + shapes[bucket, 0] + slack
            if to_centres[group, place] < 0 or to_centres[group, place] > reach * reach:
                continue
            to_centres[group, place] = -1  # visited
            # The query becomes a code too, and what that moves it adds to the error.
            step, moved = shapes[bucket, 1], np.float32(0)
            for axis in range(width):  # a loop of its own, since the strided reads would keep the next one scalar
                offsets[axis] = point[axis] - centres[group, axis, place]
            for axis in range(width):
                offset = offsets[axis] / step
                code = min(max(np.rint(offset), np.float32(-FURTHEST)), np.float32(FURTHEST))
                local[axis], moved = np.int16(code), moved + (offset - code) ** 2
            error = shapes[bucket, 2] + np.sqrt(moved) * step + slack
            for block in range(blocks[bucket], blocks[bucket + 1]):
                start = starts[bucket] + (block - blocks[bucket]) * LANES
                lanes = min(LANES, starts[bucket + 1] - start)
                for lane in range(LANES):
                    sums[lane] = 0 if lane < lanes else np.inf
                limit = np.float32(((uppers[0] + error) / step) ** 2)
                axis, within = 0, True
                while within and axis < width:
                    within = add_code_stride(codes, block, axis, local, sums, limit)
                    axis += STRIDE
                for lane in range(lanes if within else 0):
                    if sums[lane] <= limit and (len(allowed) == 0 or allowed[order[start + lane]]):
                        distance = np.sqrt(sums[lane]) * step
                        waiting[count], lowers[count], count = start + lane, distance - error, count + 1
                        if distance + error < uppers[0]:
                            _offer(uppers, unused, k, distance + error, 0)
                            limit = np.float32(((uppers[0] + error) / step) ** 2)
                if count >= _WAITING:
                    _compare(query, _survivors(waiting, lowers, count, uppers[0], order), vectors, extra, keys, found)
                    count = 0
        _compare(query, _survivors(waiting, lowers, count, uppers[0], order), vectors, extra, keys, found)
        _sort_heap(keys, found)
        for i in range(k):
            keys[i] = np.sqrt(keys[i])
    return distances, results


@summing_kernel
def _turn(query: Floats, origin: Floats, turn: Floats, turned: Floats, point: Floats) -> float:
    """Set `point` to the query in the index's own axes, and return the slack that it needs."""
    for axis in range(len(turned)):
        turned[axis] = 0
    for i in range(len(query)):
        for axis in range(len(turned)):
            turned[axis] += (query[i] - origin[i]) * turn[i, axis]
    squares = 0.0
    for axis in range(len(turned)):
        point[axis] = turned[axis]
        squares += turned[axis] ** 2
    return float(_SLACK * (np.sqrt(squares) + np.sqrt(len(turned))))


@summing_kernel
def _survivors(waiting: Ints, lowers: Floats, count: int, bound: float, order: Ints) -> Ints:
    """The rows of the waiting candidates whose lower bounds are within `bound`. `waiting` is overwritten."""
    kept = 0
    for i in range(count):
        if lowers[i] <= bound:
            waiting[kept], kept = order[waiting[i]], kept + 1
    return waiting[:kept]
