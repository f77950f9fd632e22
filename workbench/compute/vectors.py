"""A value for each neuron of a layer, held in the processor's vector registers.

With `load`, `store` and ordinary arithmetic, a kernel reads like its equations and still compiles
to vector instructions. The width is part of an array's type (see `as_rows`), so it is a constant to
the compiler. Nothing in this file is about learning.
"""

import operator
from collections.abc import Callable
from functools import cache, reduce
from itertools import groupby
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

Rows = Any  # a 1-D array of records; rows[i].unit[j] is one number
Vector = Any  # exists only inside compiled code

_FLOAT = ir.FloatType()
_INDEX = ir.IntType(32)


@cache
def has_avx512() -> bool:
    """Whether the processor's vector registers hold 512 floats in all, and not 128."""
    return bool(binding.get_host_cpu_features().get("avx512f", False))


def as_rows(matrix: np.ndarray) -> Rows:
    """View a C-ordered float32 matrix as rows that `load` and `store` accept."""
    return matrix.view([("unit", np.float32, (matrix.shape[1],))])[:, 0]


def aligned_copy(matrix: np.ndarray) -> np.ndarray:
    """Return a float32 copy that starts on a cache line, so that no load straddles two."""
    spare = np.empty(matrix.size + 16, np.float32)
    start = -spare.ctypes.data % 64 // spare.itemsize
    copy = spare[start : start + matrix.size].reshape(matrix.shape)
    copy[:] = matrix
    return copy


def zero_rows(count: int, width: int) -> Rows:
    return as_rows(aligned_copy(np.zeros((count, width))))


class VectorType(types.Type):
    def __init__(self, width: int) -> None:
        # LLVM takes one vector of an odd size apart in every loop, so we keep register-sized parts.
        self.lanes = 8 if width % 16 else 16
        sizes = [min(self.lanes, width - start) for start in range(0, width, self.lanes)]
        self.parts = [ir.VectorType(_FLOAT, size) for size in sizes]
        super().__init__(name=f"Vector{width}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, ir.LiteralStructType(vector.parts))


def _vector_of(rows: Any) -> VectorType:
    return VectorType(rows.dtype.typeof("unit").shape[0])


def _addresses(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    rows, index = signature.args[:2]
    array = context.make_array(rows)(context, builder, args[0])
    position = context.cast(builder, args[1], index, types.intp)
    row = cgutils.get_item_pointer(context, builder, rows, array, [position])
    numbers, vector = builder.bitcast(row, _FLOAT.as_pointer()), _vector_of(rows)
    return [
        builder.bitcast(builder.gep(numbers, [_INDEX(k * vector.lanes)]), part.as_pointer())
        for k, part in enumerate(vector.parts)
    ]


def _split(context: Any, builder: Any, value: Any, kind: Any, vector: VectorType) -> list[Any]:
    """The parts of a vector, or of one number repeated to fill it."""
    if isinstance(kind, VectorType):
        return [builder.extract_value(value, k) for k in range(len(vector.parts))]
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(ir.VectorType(_FLOAT, 1)(None), number, _INDEX(0))
    everywhere = [ir.VectorType(_INDEX, part.count)(None) for part in vector.parts]
    return [builder.shuffle_vector(first, first, mask) for mask in everywhere]


def _partwise(operation: Callable[..., Any], *kinds: Any) -> Any:
    """The signature and code of `operation(builder, *parts)` applied to vectors and numbers."""
    vector = next(kind for kind in kinds if isinstance(kind, VectorType))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        operands = [
            _split(context, builder, *each, vector) for each in zip(args, kinds, strict=True)
        ]
        results = [operation(builder, *parts) for parts in zip(*operands, strict=True)]
        return cgutils.make_anonymous_struct(builder, results)

    return vector(*kinds), emit


def _add_lanes(builder: Any, start: Any, part: Any) -> Any:
    kind = ir.FunctionType(_FLOAT, [_FLOAT, part.type])
    name = f"llvm.vector.reduce.fadd.v{part.type.count}f32"
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, [start, part], fastmath=("reassoc",))


@intrinsic
def load(typing: Any, rows: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        addresses = _addresses(context, builder, signature, args)
        return cgutils.make_anonymous_struct(
            builder, [builder.load(at, align=4) for at in addresses]
        )

    return _vector_of(rows)(rows, index), emit


@intrinsic
def store(typing: Any, rows: Any, index: Any, value: Any) -> Any:
    """Write a vector to a row, or one number to all of it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        parts = _split(context, builder, args[2], value, _vector_of(rows))
        for part, at in zip(parts, _addresses(context, builder, signature, args), strict=True):
            builder.store(part, at, align=4)

    return types.none(rows, index, value), emit


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = _FLOAT(0)
        parts = _split(context, builder, args[0], vector, vector)
        for _, alike in groupby(parts, key=lambda part: part.type.count):
            result = _add_lanes(builder, result, reduce(builder.fadd, alike))
        return result

    return types.float32(vector), emit


@intrinsic
def clip(typing: Any, vector: Any, low: Any, high: Any) -> Any:
    def between(builder: Any, part: Any, floor: Any, ceiling: Any) -> Any:
        part = builder.select(builder.fcmp_ordered("<", part, floor), floor, part)
        return builder.select(builder.fcmp_ordered(">", part, ceiling), ceiling, part)

    return _partwise(between, vector, low, high)


def _define_arithmetic(symbols: tuple[Any, ...], instruction: str) -> None:
    def operation(builder: Any, left: Any, right: Any) -> Any:
        return getattr(builder, instruction)(left, right, flags=("contract",))

    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        return _partwise(operation, left, right)

    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares the two signatures
        if isinstance(left, VectorType) or isinstance(right, VectorType):
            return lambda left, right: apply(left, right)

    for symbol in symbols:
        overload(symbol, jit_options={"forceinline": True})(choose)


_define_arithmetic((operator.add, operator.iadd), "fadd")
_define_arithmetic((operator.sub, operator.isub), "fsub")
_define_arithmetic((operator.mul, operator.imul), "fmul")
_define_arithmetic((operator.truediv,), "fdiv")
