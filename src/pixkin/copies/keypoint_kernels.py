"""The loops of filing keypoints, voting with them, and fitting a transform to them.

In a fit, a place is a complex number, so a similarity transform is `turn * place + shift`. An affine one adds
`skew * conj(place)`. A mirrored picture has the conjugate places, and the opposite directions.

An entry of the inverted file is a keypoint's code. Its bucket tells its first `bits` bits, so those hold the picture's
row and the keypoint's direction instead.
"""

import math

import numpy as np

from pixkin.arrays import Array, Flags, Floats, Ints, Scalar
from pixkin.compiled import inline, kernel
from pixkin.images.lane_kernels import bit_count

TURNS = 12  # votes are counted apart for this many ranges of rotation, and for mirrored or not
DIRECTION_BITS = 6
_STEPS = 1 << DIRECTION_BITS
_VOTING_BITS = 28  # of 128, the most by which two codes may differ to give a vote
_MATCHING_BITS = 36  # and to take part in a fit, where geometry weeds out the wrong ones
_VOTES = 6  # the most that one keypoint gives
_LONGEST_SCAN = 256  # entries of one bucket; a fuller one holds a pattern too common to tell pictures apart
_DOUBTFUL = 6  # a query tries every setting of this many of its key's least certain bits
_GUESSES = 24  # the closest matches, each of which is tried as the transform
_FEWEST_SKEWED, _SKEWED_GAIN = 8, 1.3  # places that a skew must fit, since any three do; and times as many as without
_MOST_SKEW = 0.3  # of the turn, which is a stretch of 1.86 times; SIFT's keypoints survive little more
_IN_LINE = 0.95  # from 0 for places that spread evenly to 1 for those on a line, which cannot show a skew
_SETTLED = 16  # places that agree, from which starting at another of them is not worth the time
_CLOSENESS = np.exp(-((np.arange(_VOTING_BITS + 1) / 18) ** 2))  # the weight of a vote, by the gap


@inline
def _ones(word: Scalar) -> Scalar:
    """The number of set bits, as a signed integer."""
    return np.int64(bit_count(word))


@inline
def _key(word: Scalar, bits: int) -> Scalar:
    return np.int64(word >> np.uint64(64 - bits))


@inline
def _in_steps(direction: Scalar) -> Scalar:
    return np.int64(direction * (_STEPS / math.tau) + 0.5) % _STEPS


@kernel
def count_keys(codes: Array, bits: int, counts: Ints) -> None:
    """Add these codes to the count of each bucket."""
    for i in range(len(codes)):
        counts[_key(codes[i, 0], bits)] += 1


@kernel
def file_keypoints(codes: Array, places: Floats, row: int, bits: int, free: Ints, entries: Array) -> None:
    """Put one picture's keypoints in their buckets. `free` holds each bucket's next entry."""
    for i in range(len(codes)):
        key = _key(codes[i, 0], bits)
        at = free[key]
        if at < len(entries):
            free[key] += 1
            tag = row << DIRECTION_BITS | _in_steps(places[i, 3])
            entries[at, 0], entries[at, 1] = codes[i, 0] ^ np.uint64(key ^ tag) << np.uint64(64 - bits), codes[i, 1]


@kernel
def probes_by_margin(margins: Floats, bits: int) -> Ints:
    """For each keypoint, the changes to its key that are worth trying."""
    probes = np.zeros((len(margins), 1 << _DOUBTFUL), np.int64)
    for i in range(len(margins)):
        taken = 0
        for step in range(_DOUBTFUL):
            least, flip = np.inf, 0
            for bit in range(bits):
                if margins[i, bit] < least and not taken >> (bits - 1 - bit) & 1:
                    least, flip = margins[i, bit], 1 << (bits - 1 - bit)
            taken |= flip
            for j in range(1 << step):
                probes[i, (1 << step) + j] = probes[i, j] ^ flip
    return probes


@kernel
def vote(
    codes: Array,
    places: Floats,
    probes: Ints,
    mirror: Array,
    allowed: Flags,
    own: int,
    bits: int,
    starts: Ints,
    entries: Array,
) -> tuple[Ints, Floats]:
    """The ballots, each `row * 2 * TURNS` plus its kind of turn, and their weights. The row `own` gets none.

    `probes` has a row for each keypoint, or one for all. A keypoint that matches many entries counts for less.
    """
    ballots, weights = np.empty(2 * _VOTES * len(codes), np.int64), np.empty(2 * _VOTES * len(codes))
    gaps, tags, count = np.empty(_VOTES + 1, np.int64), np.empty(_VOTES + 1, np.int64), 0
    buckets, heads = np.empty((probes.shape[1], 2), np.int64), np.empty(probes.shape[1], np.uint64)
    for mirrored in range(2):
        for i in range(len(codes) if len(entries) else 0):
            high, low = codes[i, 0] ^ mirror[0] * np.uint64(mirrored), codes[i, 1] ^ mirror[1] * np.uint64(mirrored)
            flips = probes[i % len(probes)]
            # With no branch between them, these reads wait for memory together. The heads only bring it nearer.
            for k in range(len(flips)):
                key = _key(high, bits) ^ flips[k]
                buckets[k, 0], buckets[k, 1] = starts[key], min(starts[key + 1], starts[key] + _LONGEST_SCAN)
                heads[k] = entries[min(starts[key], len(entries) - 1), 0]
            gaps[:], crowd = _VOTING_BITS + 1, 0.0
            for k in range(len(flips)):
                flipped = _ones(np.uint64(flips[k]))
                for at in range(np.uint64(buckets[k, 0]), np.uint64(buckets[k, 1])):
                    gap = flipped + _ones((high ^ entries[at, 0]) << np.uint64(bits)) + _ones(low ^ entries[at, 1])
                    if gap > _VOTING_BITS:
                        continue
                    tag = _key(entries[at, 0], bits)
                    if tag >> DIRECTION_BITS == own or not allowed[tag >> DIRECTION_BITS]:
                        continue
                    crowd += _CLOSENESS[gap]
                    j = _VOTES
                    while j and gaps[j - 1] > gap:  # the closest are kept in order
                        gaps[j], tags[j], j = gaps[j - 1], tags[j - 1], j - 1
                    gaps[j], tags[j] = gap, tag
            direction = _in_steps(places[i, 3]) * (1 - 2 * mirrored)
            for j in range(_VOTES):
                if gaps[j] <= _VOTING_BITS:
                    turn = (tags[j] - direction + _STEPS // TURNS // 2) % _STEPS * TURNS // _STEPS
                    ballots[count] = ((tags[j] >> DIRECTION_BITS) * 2 + mirrored) * TURNS + turn
                    weights[count] = _CLOSENESS[gaps[j]] / (1 + crowd)
                    count += 1
    return ballots[:count], weights[:count]


@kernel
def fit_affine(
    codes: Array, places: Floats, other_codes: Array, other_places: Floats, mirror: Array
) -> tuple[int, bool, complex, complex, complex]:
    """The most places that agree on one transform, whether that mirrors, and its turn, skew and shift.

    The skew is 0 unless many more places agree with one.
    """
    best, most_unskewed = (0, False, 1 + 0j, 0j, 0j), 0
    highs, lows = other_codes[:, 0].copy(), other_codes[:, 1].copy()
    # One row a match: the place in each picture, the turn that it suggests, and the second keypoint's diameter.
    matches, gaps = np.empty((len(codes), 4), np.complex128), np.empty(len(codes), np.int64)
    for mirrored in range(2):
        flip, count = 1 - 2 * mirrored, 0
        for i in range(len(codes)):
            high, low = codes[i, 0] ^ mirror[0] * np.uint64(mirrored), codes[i, 1] ^ mirror[1] * np.uint64(mirrored)
            least = 1 << 30  # the gap and the index in one number, so that the loop vectorises
            for j in range(len(highs)):
                least = min(least, (_ones(high ^ highs[j]) + _ones(low ^ lows[j])) << 16 | j)
            if least >> 16 <= _MATCHING_BITS and places[i, 2] > 0:
                own, other = places[i], other_places[least & 0xFFFF]
                angle = other[3] - flip * own[3]
                matches[count, 0], matches[count, 1] = complex(own[0], flip * own[1]), complex(other[0], other[1])
                matches[count, 2] = other[2] / own[2] * complex(math.cos(angle), math.sin(angle))
                matches[count, 3], gaps[count] = other[2], least >> 16
                count += 1
        agreeing, taken = np.empty(count, np.int64), np.zeros(count, np.bool_)
        for _ in range(min(_GUESSES, count)):
            guess = np.argmin(gaps[:count])
            gaps[guess] = 128
            if taken[guess]:  # it would lead to a transform that has been found
                continue
            size, turn, skew, shift = _grow(matches[:count], guess, agreeing, np.bool_(False))
            found = _distinct(matches, agreeing, size)
            for i in range(size):
                taken[agreeing[i]] |= found >= _SETTLED
            if found > best[0]:
                best = (found, mirrored == 1, turn, skew, shift)
            if found >= max(most_unskewed, 2):
                most_unskewed = found
                size, turn, skew, shift = _grow(matches[:count], guess, agreeing, np.bool_(True))
                found = _distinct(matches, agreeing, size)
                if found >= max(_FEWEST_SKEWED, _SKEWED_GAIN * most_unskewed, best[0] + 1):
                    best = (found, mirrored == 1, turn, skew, shift)
    return best


@inline
def _squared(value: Scalar) -> Scalar:
    return value.real**2 + value.imag**2


@kernel
def _grow(matches: Array, guess: Scalar, agreeing: Ints, skewed: Scalar) -> tuple[int, complex, complex, complex]:
    """From one match, gather those that agree and fit to them by least squares, with ever less slack."""
    turn, skew = matches[guess, 2], 0j
    shift, count = matches[guess, 1] - turn * matches[guess, 0], 0
    for slack in (0.15, 0.04, 0.01, 0.005):  # the error allowed, as a share of the distance from the first match
        count, own, other, allowed = 0, 0j, 0j, 2 * slack if skewed else slack
        for i in range(len(matches)):
            reach = (0.6 * matches[i, 3].real) ** 2 + allowed**2 * _squared(matches[i, 1] - matches[guess, 1])
            near = _squared(turn * matches[i, 0] + skew * matches[i, 0].conjugate() + shift - matches[i, 1]) <= reach
            if near and _squared(matches[i, 2] - turn) <= 0.1 * _squared(turn):
                agreeing[count], own, other = i, own + matches[i, 0], other + matches[i, 1]
                count += 1
        if count < 2:
            return 0, turn, skew, shift
        own, other, product, crossed, spread, lean = own / count, other / count, 0j, 0j, 0.0, 0j
        for i in agreeing[:count]:
            z, w = matches[i, 0] - own, matches[i, 1] - other
            product, crossed = product + w * z.conjugate(), crossed + w * z
            spread, lean = spread + _squared(z), lean + z * z
        if spread < 1e-8 or _squared(product) == 0:
            return 0, turn, skew, shift
        if skewed and _squared(lean) < _IN_LINE * spread**2:
            skew = (crossed * spread - product * lean) / (spread**2 - _squared(lean))
        turn = (product - skew * lean.conjugate()) / spread
        shift = other - turn * own - skew * own.conjugate()
    return count if _squared(skew) <= _MOST_SKEW**2 * _squared(turn) else 0, turn, skew, shift


@inline
def _distinct(matches: Array, agreeing: Ints, count: int) -> int:
    """The number of places among the first `count` that agree. SIFT gives a place once for each of its directions."""
    distinct = 0
    for k in range(count):
        repeated = False
        for j in range(k):
            repeated |= matches[agreeing[j], 1] == matches[agreeing[k], 1]
        distinct += not repeated
    return distinct
