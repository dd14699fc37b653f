"""Two hints about memory for compiled code. Neither changes a result."""

from collections.abc import Callable
from typing import Any, TypeVar

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_Arrays = TypeVar("_Arrays")
_CACHE_LINE = 64


def _borrow(_: Any, kind: Any) -> Any:
    def uncounted(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, types.Array):
            array = context.make_array(kind)(context, builder, value)
            array.meminfo = cgutils.get_null_value(array.meminfo.type)
            return array._getvalue()
        parts = zip(kind, cgutils.unpack_tuple(builder, value), strict=True)
        return context.make_tuple(builder, kind, [uncounted(context, builder, *p) for p in parts])

    return kind(kind), lambda context, builder, _, given: uncounted(context, builder, kind, *given)


def _prefetch(_: Any, kind: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, given: Any) -> None:
        array, word = context.make_array(kind)(context, builder, *given), cgutils.int32_t
        start = builder.bitcast(array.data, cgutils.voidptr_t)
        size = builder.mul(array.nitems, array.itemsize)
        shape = ir.FunctionType(ir.VoidType(), [start.type, word, word, word])
        fetch = builder.module.declare_intrinsic("llvm.prefetch", [start.type], shape)
        read, keep_nearby, data = word(0), word(2), word(1)
        with cgutils.for_range_slice(builder, size.type(0), size, size.type(_CACHE_LINE)) as line:
            builder.call(fetch, [builder.gep(start, [line[0]]), read, keep_nearby, data])

    return types.void(kind), emit


borrowed: Callable[[_Arrays], _Arrays] = intrinsic(_borrow)
"""The given arrays, without reference counting. A kernel must return no part of them.

Numba otherwise updates an atomic count each time that a loop passes or slices an array.
"""

prefetch: Callable[[Any], None] = intrinsic(_prefetch)
"""Start to fetch a contiguous array into the cache."""
