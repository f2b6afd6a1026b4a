"""SIMD vectors for Numba, whose own vectorizer cannot keep a row of sums in registers."""

from collections.abc import Callable
from functools import reduce
from itertools import accumulate
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

FLOAT, INDEX = ir.FloatType(), ir.IntType(32)

Typed = tuple[Any, Callable[..., Any]]  # an intrinsic's signature, and what builds its code


class Vector(types.Type):
    """In pieces whose widths are powers of two: LLVM takes any other apart, lane by lane."""

    def __init__(self, width: int) -> None:
        widths = [16] * (width // 16) + [size for size in (8, 4, 2, 1) if width & size]
        self.starts = [0, *accumulate(widths[:-1])]
        self.pieces = [ir.VectorType(FLOAT, size) for size in widths]
        self.llvm = ir.LiteralStructType(self.pieces)
        super().__init__(f"Vector({width})")

    def split(self, builder: Any, value: Any) -> list[Any]:
        """A scalar is spread over every lane."""
        if value.type == self.llvm:
            return [builder.extract_value(value, n) for n in range(len(self.pieces))]
        single = builder.insert_element(self.pieces[0](ir.Undefined), value, INDEX(0))
        lanes = (ir.VectorType(INDEX, piece.count)(None) for piece in self.pieces)
        return [builder.shuffle_vector(single, single, first) for first in lanes]

    def join(self, builder: Any, pieces: list[Any]) -> Any:
        return cgutils.pack_struct(builder, pieces)

    def pointers(self, context: Any, builder: Any, kind: Any, array: Any, index: Any) -> list[Any]:
        first = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
        places = (builder.gep(first, [INDEX(start)]) for start in self.starts)
        return [
            builder.bitcast(p, k.as_pointer()) for p, k in zip(places, self.pieces, strict=True)
        ]


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, kind.llvm)


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    name = f"llvm.{name}.v{values[-1].type.count}f32"
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, values, fastmath=("fast",))


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, index: Any, width: Any) -> Typed:
    """From a contiguous float32 array, by the flat index. `width` is a constant."""
    kind = Vector(width.literal_value)

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        pointers = kind.pointers(context, builder, array, *values[:2])
        return kind.join(builder, [builder.load(pointer, align=4) for pointer in pointers])

    return kind(array, types.intp, width), build


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Vector) -> Typed:
    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        pointers = vector.pointers(context, builder, array, *values[:2])
        for piece, pointer in zip(vector.split(builder, values[2]), pointers, strict=True):
            builder.store(piece, pointer, 4)

    return types.void(array, types.intp, vector), build


@intrinsic
def add_product(_: Any, vector: Vector, one: Vector, other: Any) -> Typed:
    """`vector + one * other`, where `other` may be a scalar."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        triples = zip(*(vector.split(builder, value) for value in values), strict=True)
        return vector.join(
            builder, [_call(builder, "fmuladd", a.type, b, c, a) for a, b, c in triples]
        )

    return vector(vector, one, other), build


@intrinsic
def zeros_like(_: Any, vector: Vector) -> Typed:
    return vector(vector), lambda *_: vector.llvm(None)


@intrinsic
def relu(_: Any, vector: Vector) -> Typed:
    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        pieces = vector.split(builder, values[0])
        return vector.join(
            builder, [_call(builder, "maxnum", p.type, p, p.type(None)) for p in pieces]
        )

    return vector(vector), build


@intrinsic
def sum_of_squares(_: Any, vector: Vector) -> Typed:
    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        sums: dict[int, Any] = {}
        for piece in vector.split(builder, values[0]):
            before = sums.get(piece.type.count, piece.type(None))
            sums[piece.type.count] = _call(builder, "fmuladd", piece.type, piece, piece, before)
        return reduce(
            lambda total, one: _call(builder, "vector.reduce.fadd", FLOAT, total, one),
            sums.values(),
            FLOAT(0),
        )

    return types.float32(vector), build
