"""A Numba type that holds one float for each site of a batch, in vector registers.

Numba's own vectoriser keeps running sums in memory, which makes the many small factorisations
three times slower. LLVM lowers these portable vector operations to whatever the processor has.
"""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from skspatial._types import Array
from skspatial.kernels.table import FIRST, LARGEST, SHIFT, SMALLEST

#: Sites in a batch: two or more registers hide latency, and the matrices stay in cache.
LANES = 16

# An intrinsic's signature is that of its typing function, not of a call to it.
intrinsic: Any = extending.intrinsic

_DOUBLE, _INT32 = ir.DoubleType(), ir.IntType(32)
_FLOATS, _INTEGERS = ir.VectorType(_DOUBLE, LANES), ir.VectorType(ir.IntType(64), LANES)


class _Lanes(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(f"lanes({width})")
        self.vector = ir.VectorType(_DOUBLE, width)


_lanes = _Lanes(LANES)


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _Lanes) -> None:
        super().__init__(manager, numba_type, numba_type.vector)


def _define(operation: Callable[..., Any], instruction: str) -> None:
    """Define lanes ∘ lanes and lanes ∘ float."""

    def result(left: Any, right: Any) -> Any:
        return left if isinstance(left, _Lanes) and right in (left, types.float64) else None

    def generate(_: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = args
        if signature.args[1] == types.float64:
            right = _broadcast(builder, right, left.type)
        return getattr(builder, instruction)(left, right, flags=("contract",))

    type_callable(operation)(lambda _: result)
    lower_builtin(operation, _Lanes, _Lanes)(generate)
    lower_builtin(operation, _Lanes, types.float64)(generate)


for _name, _instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    _define(getattr(operator, _name), _instruction)
    _define(getattr(operator, f"i{_name}"), _instruction)


def as_lanes(array: Array) -> Array:
    """View a contiguous array (n, width) as n records, so that its width is part of its type."""
    return array.view(_record(array.shape[1]))[:, 0]


@cache
def _record(width: int) -> np.dtype[Any]:
    return np.dtype([("lanes", np.float64, (width,))])


def _row_type(array: Any) -> _Lanes:
    return _Lanes(array.dtype.size // 8) if isinstance(array.dtype, types.Record) else _lanes


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any, of: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.gep(builder.bitcast(data, of.as_pointer()), [index])


def _broadcast(builder: Any, value: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(None), value, _INT32(0))
    return _shuffle(builder, first, first, [0] * vector.count)


def _shuffle(builder: Any, left: Any, right: Any, picks: Any) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(_INT32, len(picks))(list(picks)))


def _join(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        both = range(2 * parts[0].type.count)
        parts = [
            _shuffle(builder, parts[at], parts[at + 1], both) for at in range(0, len(parts), 2)
        ]
    return parts[0]


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """Read a row of a contiguous array (n, ``LANES``), or of a view made by :func:`as_lanes`."""
    lanes = _row_type(array)

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(
            _address(context, builder, array, args[0], args[1], lanes.vector), align=8
        )

    return lanes(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    """Write a row, as :func:`load` reads it."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(
            args[2], _address(context, builder, array, args[0], args[1], value.vector), align=8
        )

    return types.none(array, types.intp, _row_type(array)), generate


@intrinsic
def repeat(_: Any, value: Any) -> Any:
    """Put one number in every lane."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return _broadcast(builder, args[0], _FLOATS)

    return _lanes(types.float64), generate


@intrinsic
def inverse_root(_: Any, value: Any) -> Any:
    """1 / √value, which is NaN for a negative value."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        signature = ir.FunctionType(_FLOATS, [_FLOATS])
        root = cgutils.get_or_insert_function(builder.module, signature, f"llvm.sqrt.v{LANES}f64")
        return builder.fdiv(_FLOATS([1.0] * LANES), builder.call(root, args))

    return _lanes(_lanes), generate


@intrinsic
def look_up(_: Any, tables: Any, start: Any, squared: Any) -> Any:
    """Evaluate at r² the correlation table that begins at row ``start`` of ``tables``."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        value = args[2]
        for inside, limit in ((">", SMALLEST), ("<", LARGEST)):  # NaN too ends up inside.
            bound = _FLOATS([limit] * LANES)
            value = builder.select(builder.fcmp_ordered(inside, value, bound), value, bound)
        shift = _INTEGERS([SHIFT] * LANES)
        pieces = builder.lshr(builder.bitcast(value, _INTEGERS), shift)
        offset = builder.fsub(value, builder.bitcast(builder.shl(pieces, shift), _FLOATS))
        first = builder.sub(args[1], args[1].type(FIRST))
        base = _address(context, builder, tables, args[0], first, ir.VectorType(_DOUBLE, 4))
        rows = [
            builder.load(
                builder.gep(base, [builder.extract_element(pieces, _INT32(lane))]), align=8
            )
            for lane in range(LANES)
        ]
        # Transpose in the steps that processors do cheaply: join, then interleave.
        halves = [
            _join(builder, [_shuffle(builder, row, row, pair) for row in rows[odd::2]])
            for pair in ((0, 1), (2, 3))
            for odd in (0, 1)
        ]
        c0, c1, c2, total = (
            _shuffle(
                builder,
                even,
                odd,
                [at + second + LANES * side for at in range(0, LANES, 2) for side in (0, 1)],
            )
            for even, odd in (halves[:2], halves[2:])
            for second in (0, 1)
        )
        for coefficient in (c2, c1, c0):
            total = builder.fmul(total, offset, flags=("contract",))
            total = builder.fadd(total, coefficient, flags=("contract",))
        return total

    return _lanes(tables, types.intp, _lanes), generate
