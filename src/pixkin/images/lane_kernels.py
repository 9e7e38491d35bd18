"""Steps on whole vector registers, which Numba does not find by itself. Only kernels can call them.

They are written with LLVM's portable vectors, so any processor runs them. Arrays are contiguous, and no
bound is checked.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

SIDE = 16  # of the square that is transposed
LANES = 3 * SIDE  # values that are summed at once

_INT = ir.IntType(32)
_BYTES, _INTS, _FLOATS = (ir.VectorType(kind, SIDE) for kind in (ir.IntType(8), _INT, ir.FloatType()))


def _vector_at(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    """A pointer to SIDE values of an array, as one vector."""
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [at])
    return builder.bitcast(first, ir.VectorType(context.get_data_type(kind.dtype), SIDE).as_pointer())


def _repeated(builder: Any, value: Any) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, SIDE)(None), value, _INT(0))
    return builder.shuffle_vector(one, one, _INTS(None))


def _clipped_bytes(builder: Any, floats: Any) -> Any:
    whole = builder.fptosi(floats, _INTS)
    for past, limit in (("<", _INTS([0] * SIDE)), (">", _INTS([255] * SIDE))):
        whole = builder.select(builder.icmp_signed(past, whole, limit), limit, whole)
    return builder.trunc(whole, _BYTES)


@intrinsic  # type: ignore[untyped-decorator]
def weighted_sum(typer: Any, source: Any, at: Any, stride: Any, weights: Any, row: Any, target: Any, to: Any) -> Any:
    """`target[to + i]` becomes the sum over k of `weights[row, k] * source[at + k * stride + i]`, for i under LANES.

    The sum is taken in float32, in the order of k. For a target of bytes it is rounded and clipped.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        values, first, step, factors, number, out, place = arguments
        fused = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_FLOATS, [_FLOATS] * 3), f"llvm.fmuladd.v{SIDE}f32"
        )
        to_bytes, parts = target.dtype == types.uint8, [first.type(part) for part in range(0, LANES, SIDE)]
        totals = [cgutils.alloca_once_value(builder, _FLOATS([0.5 * to_bytes] * SIDE)) for _ in parts]
        table = context.make_array(weights)(context, builder, factors)
        count = builder.extract_value(table.shape, 1)
        taps = builder.gep(table.data, [builder.mul(number, count)])
        with cgutils.for_range(builder, count) as loop:
            start = builder.add(first, builder.mul(loop.index, step))
            weight = _repeated(builder, builder.load(builder.gep(taps, [loop.index])))
            for part, total in zip(parts, totals, strict=True):
                read = builder.load(_vector_at(context, builder, source, values, builder.add(start, part)), align=1)
                read = builder.uitofp(read, _FLOATS) if source.dtype == types.uint8 else read
                builder.store(builder.call(fused, [weight, read, builder.load(total)]), total)
        for part, total in zip(parts, totals, strict=True):
            result = _clipped_bytes(builder, builder.load(total)) if to_bytes else builder.load(total)
            builder.store(result, _vector_at(context, builder, target, out, builder.add(place, part)), align=1)

    return types.void(source, types.intp, types.intp, weights, types.intp, target, types.intp), generate


def _zipped(builder: Any, rows: list[Any]) -> list[Any]:
    """Transposed by interleaving whole rows, which is one instruction where a row fills 16 bytes."""
    half = SIDE // 2
    zips = [_INTS([low + i // 2 + i % 2 * SIDE for i in range(SIDE)]) for low in (0, half)]
    for _ in range(SIDE.bit_length() - 1):  # each round moves one bit of a value's row number to its column number
        rows = [builder.shuffle_vector(rows[row], rows[row + half], mask) for row in range(half) for mask in zips]
    return rows


def _swapped(builder: Any, rows: list[Any]) -> list[Any]:
    """Transposed by swapping ever larger blocks. For longer rows it is quicker, since few values cross 16 bytes."""
    for bit in (1 << each for each in range(SIDE.bit_length() - 1)):
        masks = [_INTS([(i & ~bit | own) + SIDE * bool(i & bit) for i in range(SIDE)]) for own in (0, bit)]
        rows = [builder.shuffle_vector(rows[at & ~bit], rows[at | bit], masks[bool(at & bit)]) for at in range(SIDE)]
    return rows


@intrinsic  # type: ignore[untyped-decorator]
def transpose(typer: Any, source: Any, at: Any, stride: Any, target: Any, to: Any, target_stride: Any) -> Any:
    """`target[to + i * target_stride + k]` becomes `source[at + k * stride + i]`, for i and k under SIDE."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def square(kind: Any, array: Any, first: Any, step: Any) -> list[Any]:
            starts = (builder.add(first, builder.mul(step, step.type(row))) for row in range(SIDE))
            return [_vector_at(context, builder, kind, array, start) for start in starts]

        rows = [builder.load(pointer, align=1) for pointer in square(source, *arguments[:3])]
        rows = (_zipped if source.dtype == types.uint8 else _swapped)(builder, rows)
        for row, pointer in zip(rows, square(target, *arguments[3:]), strict=True):
            builder.store(row, pointer, align=1)

    return types.void(source, types.intp, types.intp, target, types.intp, types.intp), generate


@intrinsic  # type: ignore[untyped-decorator]
def bit_count(typer: Any, value: Any) -> Any:
    """How many bits of an integer are set, in the integer's own type. A loop that calls it can be vectorised."""
    return value(value), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])
