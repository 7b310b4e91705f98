"""Sixteen floats that kernels handle at once, in whatever vector registers the processor has.

`+`, `-`, `*` and `abs` work lane by lane and round as they do on floats. `<` and `<=` give an
integer with one bit per lane, which turns a filter over an array into a loop over its few hits:
the one thing that the compiler's own vectoriser cannot do.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
CACHE_LINE = 64  # bytes

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_MASK = ir.VectorType(ir.IntType(1), LANES)
_INDEX = ir.IntType(32)
_lanes = type("LanesType", (types.Type,), {})("lanes")


@register_model(type(_lanes))
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: types.Type) -> None:
        super().__init__(manager, lanes, _VECTOR)


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """The lanes at `array[start : start + LANES]`, for a contiguous array of any shape."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, array, *args), align=8)

    return _lanes(array, types.int64), generate


@intrinsic
def store(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, array, *args[:2]), align=8)

    return types.void(array, types.int64, _lanes), generate


@intrinsic
def move(typing: Any, array: Any, source: Any, target: Any, count: Any) -> Any:
    """Copy up to LANES items of any type within an array, without a branch to mispredict."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        view = context.make_array(array)(context, builder, args[0])
        vector = ir.VectorType(view.data.type.pointee, LANES)
        source, target = (builder.gep(view.data, [start]) for start in args[1:3])
        bits = builder.sub(builder.shl(args[3].type(1), args[3]), args[3].type(1))
        mask = builder.bitcast(builder.trunc(bits, ir.IntType(LANES)), _MASK)
        items = _masked(builder, "load", vector, source, _INDEX(1), mask, vector(ir.Undefined))
        _masked(builder, "store", ir.VoidType(), items, target, _INDEX(1), mask)

    return types.void(array, types.int64, types.int64, types.int64), generate


def _masked(builder: Any, name: str, result: ir.Type, *operands: Any) -> Any:
    item = (result if name == "load" else operands[0].type).element
    name = f"llvm.masked.{name}.v{LANES}{item.intrinsic_name}.p0"
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


@intrinsic
def prefetch(typing: Any, array: Any) -> Any:
    """Start fetching a short contiguous array into the cache, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        view = context.make_array(array)(context, builder, args[0])
        start = builder.bitcast(view.data, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [start.type, _INDEX, _INDEX, _INDEX])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        size = builder.mul(view.nitems, view.itemsize)
        with cgutils.for_range_slice(builder, size.type(0), size, size.type(CACHE_LINE)) as (at, _):
            builder.call(fetch, [builder.gep(start, [at]), _INDEX(0), _INDEX(3), _INDEX(1)])

    return types.void(array), generate


def _pointer(context: Any, builder: Any, kind: types.Array, array: Any, start: Any) -> Any:
    array = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        last = builder.add(start, start.type(LANES - 1))
        cgutils.do_boundscheck(context, builder, last, array.nitems)
    return builder.bitcast(builder.gep(array.data, [start]), _VECTOR.as_pointer())


def _function(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic of a function from an IR builder and its operands to an IR value."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return emit(builder, *args)

        if len(signature.args) == 1:
            return intrinsic(lambda typing, a: (signature, generate))
        return intrinsic(lambda typing, a, b: (signature, generate))

    return decorate


def _llvm(builder: Any, name: str, result: ir.Type, *operands: Any) -> Any:
    """One of LLVM's own functions, on lanes that hold no NaN."""
    kind = ir.FunctionType(result, [_VECTOR] * len(operands))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
    return builder.call(function, operands, fastmath=("nnan", "nsz"))


def _shuffle(builder: Any, value: Any, rest: Any, order: list[int]) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), value, _INDEX(0))
    return builder.shuffle_vector(first, rest, ir.VectorType(_INDEX, LANES)(order))


@_function(_lanes(types.float64))
def broadcast(builder: Any, value: Any) -> Any:
    """The value in every lane."""
    return _shuffle(builder, value, _VECTOR(ir.Undefined), [0] * LANES)


@_function(_lanes(types.float64, _lanes))
def shift_in(builder: Any, value: Any, lanes: Any) -> Any:
    """The value, then all the lanes but the last."""
    return _shuffle(builder, value, lanes, [0, *range(LANES, 2 * LANES - 1)])


@_function(_lanes(_lanes, _lanes))
def maximum(builder: Any, a: Any, b: Any) -> Any:
    return _llvm(builder, "maxnum", _VECTOR, a, b)


@_function(_lanes(_lanes, _lanes))
def minimum(builder: Any, a: Any, b: Any) -> Any:
    return _llvm(builder, "minnum", _VECTOR, a, b)


@_function(types.float64(_lanes))
def reduce_min(builder: Any, lanes: Any) -> Any:
    return _llvm(builder, "vector.reduce.fmin", _VECTOR.element, lanes)


@_function(types.int64(types.int64))
def lowest_bit(builder: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set; `bits &= bits - 1` clears it."""
    return builder.cttz(bits, cgutils.true_bit)


@_function(types.int64(types.int64))
def count_bits(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


def _operator(symbol: Any, result: types.Type, arity: int, emit: Callable[..., Any]) -> None:
    def type_of(*operands: types.Type) -> types.Type | None:
        return result if operands == (_lanes,) * arity else None

    typer = (lambda a: type_of(a)) if arity == 1 else (lambda a, b: type_of(a, b))
    type_callable(symbol)(lambda context: typer)
    lower_builtin(symbol, *[_lanes] * arity)(lambda _, builder, __, args: emit(builder, *args))


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(symbol, a, b), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return emit


_operator(operator.add, _lanes, 2, ir.IRBuilder.fadd)
_operator(operator.sub, _lanes, 2, ir.IRBuilder.fsub)
_operator(operator.mul, _lanes, 2, ir.IRBuilder.fmul)
_operator(operator.lt, types.int64, 2, _comparison("<"))
_operator(operator.le, types.int64, 2, _comparison("<="))
_operator(abs, _lanes, 1, lambda builder, lanes: _llvm(builder, "fabs", _VECTOR, lanes))
