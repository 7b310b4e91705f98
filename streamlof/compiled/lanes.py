"""Sixteen floats of either precision, handled at once in the processor's vector registers.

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

_MASK = ir.VectorType(ir.IntType(1), LANES)
_INDEX = ir.IntType(32)


class LanesType(types.Type):
    def __init__(self, item: types.Float) -> None:
        self.item = item
        super().__init__(f"lanes({item})")


@register_model(LanesType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        item = manager.lookup(lanes.item).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(item, LANES))


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """The lanes at `array[start : start + LANES]`, for a contiguous array of any shape."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, array, *args), align=_size(array))

    return LanesType(array.dtype)(array, types.int64), generate


@intrinsic
def store(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, array, *args[:2]), align=_size(array))

    return types.void(array, types.int64, LanesType(array.dtype)), generate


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
    vector = ir.VectorType(array.data.type.pointee, LANES)
    return builder.bitcast(builder.gep(array.data, [start]), vector.as_pointer())


def _size(array: types.Array) -> int:
    return array.dtype.bitwidth // 8


def _function(signature_of: Callable[[Any], Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic of a function from an IR builder and its operands to an IR value.

    The signature follows from the type of the last operand.
    """

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return emit(builder, *args)

        if emit.__code__.co_argcount == 2:
            return intrinsic(lambda typing, a: (signature_of(a), generate))
        return intrinsic(lambda typing, a, b: (signature_of(b), generate))

    return decorate


def _llvm(builder: Any, name: str, result: ir.Type, *operands: Any) -> Any:
    """One of LLVM's own functions, on lanes that hold no NaN."""
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    name = f"llvm.{name}.v{LANES}{operands[0].type.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, operands, fastmath=("nnan", "nsz"))


def _shuffle(builder: Any, value: Any, rest: Any, order: list[int]) -> Any:
    first = builder.insert_element(rest.type(ir.Undefined), value, _INDEX(0))
    return builder.shuffle_vector(first, rest, ir.VectorType(_INDEX, LANES)(order))


@_function(lambda item: LanesType(item)(item))
def broadcast(builder: Any, value: Any) -> Any:
    """The value in every lane."""
    return _shuffle(builder, value, ir.VectorType(value.type, LANES)(ir.Undefined), [0] * LANES)


@_function(lambda lanes: lanes(lanes.item, lanes))
def shift_in(builder: Any, value: Any, lanes: Any) -> Any:
    """The value, then all the lanes but the last."""
    return _shuffle(builder, value, lanes, [0, *range(LANES, 2 * LANES - 1)])


@_function(lambda lanes: lanes(lanes, lanes))
def maximum(builder: Any, a: Any, b: Any) -> Any:
    return _llvm(builder, "maxnum", a.type, a, b)


@_function(lambda lanes: lanes(lanes, lanes))
def minimum(builder: Any, a: Any, b: Any) -> Any:
    return _llvm(builder, "minnum", a.type, a, b)


@_function(lambda lanes: lanes.item(types.int64, lanes))
def lane(builder: Any, index: Any, lanes: Any) -> Any:
    return builder.extract_element(lanes, index)


@_function(lambda lanes: lanes.item(lanes))
def reduce_min(builder: Any, lanes: Any) -> Any:
    return _llvm(builder, "vector.reduce.fmin", lanes.type.element, lanes)


@_function(lambda _: types.int64(types.int64))
def lowest_bit(builder: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set; `bits &= bits - 1` clears it."""
    return builder.cttz(bits, cgutils.true_bit)


@_function(lambda _: types.int64(types.int64))
def count_bits(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


def _operator(symbol: Any, arity: int, emit: Callable[..., Any], result: Any = None) -> None:
    """The result is lanes like the operands, unless its type is given."""

    def type_of(first: types.Type, *others: types.Type) -> types.Type | None:
        fits = isinstance(first, LanesType) and all(other == first for other in others)
        return (result or first) if fits else None

    typer = (lambda a: type_of(a)) if arity == 1 else (lambda a, b: type_of(a, b))
    type_callable(symbol)(lambda context: typer)
    lower_builtin(symbol, *[LanesType] * arity)(lambda _, builder, __, args: emit(builder, *args))


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(symbol, a, b), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return emit


_operator(operator.add, 2, ir.IRBuilder.fadd)
_operator(operator.sub, 2, ir.IRBuilder.fsub)
_operator(operator.mul, 2, ir.IRBuilder.fmul)
_operator(operator.lt, 2, _comparison("<"), types.int64)
_operator(operator.le, 2, _comparison("<="), types.int64)
_operator(abs, 1, lambda builder, lanes: _llvm(builder, "fabs", lanes.type, lanes))
