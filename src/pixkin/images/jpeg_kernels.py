"""Walking a sequential JPEG's entropy-coded data (ITU-T T.81, annex F) for the DC coefficients alone.

Numba checks no bounds and the bytes are untrusted. Reads stay inside because the unstuffed copy ends in more
padding than one coding unit can consume, and the position is checked after every unit.

libjpeg has its own ways to go on after damage. These kernels copy none of them, and decline such data instead.
"""

import numpy as np

from pixkin.arrays import Ints, Pixels, Scalar
from pixkin.compiled import inline, kernel

_PEEK = 12  # bits looked up at once
_PADDING = 4096  # a unit has at most 6 blocks of 64 symbols of 31 bits
_END = 128  # an advance that marks the end of a block
_LARGEST_DC = 2048  # twice what 8-bit samples give. Far past it, libjpeg wraps round where we would clip.


@inline
def _symbol_step(entry: Scalar) -> tuple[Scalar, Scalar]:
    """The bits that an AC symbol takes with its value, and the coefficients that it passes."""
    run, size = entry >> 4 & 15, entry & 15
    return (entry >> 8) + size, run + 1 if size or run == 15 else _END


@kernel
def _skip_table(codes: Ints, out: Ints) -> None:
    """For each prefix, the bits | advance << 8 of all the AC symbols whose codes it holds, up to a block's end."""
    for prefix in range(1 << _PEEK):
        used = advance = 0
        while used < _PEEK and advance < 48:
            entry = np.int64(codes[(prefix << (16 - _PEEK + used)) & 0xFFFF])
            if entry == 0 or used + (entry >> 8) > _PEEK:
                break
            bits, passed = _symbol_step(entry)
            used += bits
            advance += passed
        out[prefix] = used | (advance if used else 127) << 8


@kernel
def _unstuff(stream: Pixels, out: Pixels, ends: Ints) -> Scalar:
    """Copy the data without stuffed zeros and markers, and note in `ends` where each restart interval ends.

    Returns their length, or -1 unless that many intervals come in order, and then the end marker.
    """
    intervals = 0
    at: Scalar = 0
    length: Scalar = 0
    while at + 1 < len(stream):
        if at + 33 < len(stream):
            source, target = stream[at : at + 32], out[length : length + 32]
            first = np.uint8(32)
            for i in range(32):
                target[i] = source[i]
                first = min(first, np.uint8(i if source[i] == 0xFF else 32))
            at += first
            length += first
            if first == 32:
                continue
        byte = out[length] = stream[at]
        if byte != 0xFF:
            at, length = at + 1, length + 1
        elif stream[at + 1] == 0:
            at, length = at + 2, length + 1
        else:
            while at + 2 < len(stream) and stream[at + 1] == 0xFF:  # fill bytes may come before a marker
                at += 1
            if stream[at + 1] == 0xD9 and intervals == len(ends):  # some encoders end with a restart marker too
                return length if length == ends[-1] else -1
            if intervals == len(ends):
                return -1
            ends[intervals] = length
            if stream[at + 1] == 0xD9:
                return length if intervals + 1 == len(ends) else -1
            if stream[at + 1] != 0xD0 + intervals % 8:
                return -1
            at, intervals = at + 2, intervals + 1
    return -1


@inline
def _window(data: Pixels, position: Scalar) -> np.uint64:
    """At least 57 bits from bit `position` on, at the top of a word."""
    at = np.uint64(position >> 3)
    word = np.uint64(0)
    for i in range(8):
        word |= np.uint64(data[at + np.uint64(i)]) << np.uint64(56 - 8 * i)
    return word << np.uint64(position & 7)


@kernel
def read_block_means(
    stream: Pixels, codes: Ints, blocks: Ints, interval: int, down: int, across: int, planes: Pixels
) -> bool:
    """Fill `planes`, (block rows, block columns, 3), with each block's mean. False if the data are unsound."""
    data = np.empty(len(stream) + _PADDING, np.uint8)
    all_units = (planes.shape[0] // down) * (planes.shape[1] // across)
    ends = np.empty(-(-all_units // interval) if interval else 1, np.int64)
    length = _unstuff(stream, data, ends)
    if length < 0:
        return False
    data[length : length + _PADDING] = 0
    skips = np.empty((len(codes), 1 << _PEEK), np.uint16)
    for table in range(1, len(codes), 2):
        _skip_table(codes[table], skips[table])
    previous = np.zeros(3, np.int64)
    position: Scalar = 0
    units = restarts = 0
    for top in range(0, planes.shape[0], down):
        for left in range(0, planes.shape[1], across):
            if interval and units == interval:
                position = (position + 7) & ~7
                if position != 8 * ends[restarts]:
                    return False
                units, restarts = 0, restarts + 1
                previous[:] = 0
            units += 1
            for block in range(len(blocks)):
                band, ac = np.uint64(blocks[block, 0]), np.uint64(blocks[block, 2])
                word = _window(data, position)
                entry = np.int64(codes[np.uint64(blocks[block, 1]), word >> np.uint64(48)])
                size = entry & 255
                if entry == 0 or size > 11:
                    return False
                value = np.int64((word << np.uint64(entry >> 8)) >> np.uint64(48)) >> (16 - size)
                previous[band] += value if 2 * value >= 1 << size else value + 1 - (1 << size)
                position += (entry >> 8) + size
                position = _skip_block(data, position, codes, skips, ac)
                dc = previous[band] * blocks[block, 3]
                if position < 0 or abs(dc) > _LARGEST_DC:
                    return False
                mean = min(max(((dc + 4) >> 3) + 128, 0), 255)
                if band == 0:
                    planes[top + blocks[block, 4], left + blocks[block, 5], 0] = mean
                else:
                    for row in range(down):
                        for column in range(across):
                            planes[top + row, left + column, band] = mean
            if position > 8 * length:
                return False
    return bool(position > 8 * (length - 1))


@inline
def _skip_block(data: Pixels, position: Scalar, codes: Ints, skips: Ints, table: np.uint64) -> Scalar:
    """The position after the AC coefficients that start at `position`, or -1."""
    index: Scalar = 1
    word = _window(data, position)
    while index < 64:
        # The next window is loaded beside this look-up, not after it, which keeps the load off the critical path.
        fresh = _window(data, position)
        step = np.int64(skips[table, word >> np.uint64(64 - _PEEK)])
        bits, passed = step & 255, step >> 8
        if index + (passed & 127) >= 64:  # a long code, or the block may be full part of the way through the step
            entry = np.int64(codes[table, fresh >> np.uint64(48)])
            if entry == 0:
                return -1
            bits, passed = _symbol_step(entry)
        word = fresh << np.uint64(bits & 63)
        position += bits
        index += passed
    return -1 if 64 < index < _END else position  # a run may not pass the last coefficient
