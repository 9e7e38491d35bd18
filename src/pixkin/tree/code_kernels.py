"""The innermost step of a search, in LLVM's vector types.

Processors can square and add pairs of 16-bit numbers in one instruction. Numba's vectoriser never chooses it, and its
loop over floats takes three times as long. The code below is for any processor: LLVM splits the vectors as it needs.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic

LANES = 64  # vectors in a block, whose distances are summed side by side
STRIDE = 8  # axes that are added between two tests of the partial sums
FURTHEST = 16_000  # that a value of `point` may be from 0, so that the squares of one stride fit in 31 bits

_BYTE, _SHORT, _INT, _LONG = map(ir.IntType, (8, 16, 32, 64))


@intrinsic  # type: ignore[untyped-decorator]
def add_code_stride(_: Any, codes: Any, block: Any, axis: Any, point: Any, sums: Any, limit: Any) -> Any:
    """Add to each of the `sums` its squared differences from `point`, on STRIDE axes of a block from `axis` on.

    `codes` is int8 of shape (blocks, axes, LANES), `point` int16 and `sums` float32, and all are contiguous. Returns
    whether any sum is still within `limit`.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, query, totals = (
            context.make_array(signature.args[at])(context, builder, arguments[at]) for at in (0, 3, 4)
        )
        first_row = builder.add(builder.mul(arguments[1], builder.extract_value(table.shape, 1)), arguments[2])

        def address(array: Any, offset: Any, kind: Any, count: int) -> Any:
            return builder.bitcast(builder.gep(array.data, [offset]), ir.VectorType(kind, count).as_pointer())

        def shuffled(vector: Any, positions: list[int]) -> Any:
            return builder.shuffle_vector(vector, vector, ir.VectorType(_INT, len(positions))(positions))

        side_by_side = [row * LANES + lane for lane in range(LANES) for row in (0, 1)]
        squares = ir.VectorType(_INT, LANES)(None)
        for step in range(0, STRIDE, 2):
            start = builder.mul(builder.add(first_row, _LONG(step)), _LONG(LANES))
            two_rows = shuffled(builder.load(address(table, start, _BYTE, 2 * LANES), align=1), side_by_side)
            pair = builder.load(address(query, builder.add(arguments[2], _LONG(step)), _SHORT, 2), align=2)
            gaps = builder.sub(builder.sext(two_rows, ir.VectorType(_SHORT, 2 * LANES)), shuffled(pair, [0, 1] * LANES))
            gaps = builder.sext(gaps, ir.VectorType(_INT, 2 * LANES))
            products = builder.mul(gaps, gaps)
            halves = (shuffled(products, list(range(row, 2 * LANES, 2))) for row in (0, 1))
            squares = builder.add(squares, builder.add(*halves))

        floats, where = ir.VectorType(ir.FloatType(), LANES), address(totals, _LONG(0), ir.FloatType(), LANES)
        total = builder.fadd(builder.load(where, align=4), builder.sitofp(squares, floats))
        builder.store(total, where, align=4)
        limits = shuffled(builder.insert_element(floats(None), arguments[5], _INT(0)), [0] * LANES)
        within = builder.bitcast(builder.fcmp_ordered("<=", total, limits), ir.IntType(LANES))
        return builder.icmp_unsigned("!=", within, ir.IntType(LANES)(0))

    if any(array.layout != "C" for array in (codes, point, sums)):
        return None
    return numba.boolean(codes, numba.int64, numba.int64, point, sums, numba.float32), generate
