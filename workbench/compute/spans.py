"""Painting part of a row of samples, in a few vector instructions and with no branch."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

WINDOW = 64  # samples

_BYTES = ir.VectorType(ir.IntType(8), WINDOW)
_INDEX = ir.IntType(32)


@intrinsic
def paint_span(typing: Any, row: Any, first: Any, one_end: Any, other_end: Any, colour: Any) -> Any:
    """Set `row[min(ends) : max(ends)] = colour`, but only within `row[first : first + WINDOW]`.

    The row is contiguous, and has at most 128 bytes.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def repeated(index: int, plus: int = 0) -> Any:
            byte = context.cast(builder, args[index], signature.args[index], types.uint8)
            byte = builder.add(byte, byte.type(plus))
            alone = builder.insert_element(_BYTES(None), byte, _INDEX(0))
            return builder.shuffle_vector(alone, alone, ir.VectorType(_INDEX, WINDOW)(None))

        columns = builder.add(_BYTES(list(range(WINDOW))), repeated(1))
        # Less 1, an end fits a signed byte, and those compare in one instruction.
        is_past = [builder.icmp_signed(">", columns, repeated(end, -1)) for end in (2, 3)]
        data = context.make_array(row)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), _BYTES.as_pointer())
        before = builder.load(address, align=1)
        builder.store(builder.select(builder.xor(*is_past), repeated(4), before), address, align=1)

    return types.none(row, first, one_end, other_end, colour), emit
