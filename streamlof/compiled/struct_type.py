"""How numba sees a `Struct`: a pointer to 64-bit words, with attributes and methods."""

import functools
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, imputils, types
from numba.core.typing import templates
from numba.extending import NativeValue, lower_builtin, models, register_model, unbox

from streamlof.compiled.field_type import FieldArray

WORDS_PER_ARRAY = 4  # its address and up to three dimensions

_WORD = ir.IntType(64)
_SCALARS = {bool: types.boolean, int: types.int64, float: types.float64}


class StructType(types.Type):
    def __init__(self, cls: type, offsets: dict[str, int], fields: dict[str, types.Type]) -> None:
        self.cls = cls
        self.offsets = offsets
        self.fields = fields
        items = (getattr(field, "dtype", field) for field in fields.values())
        parts = ",".join(item.name for item in items if isinstance(item, StructType))
        super().__init__(f"{cls.__name__}({parts})")

    @property
    def key(self) -> Any:
        return self.cls, tuple(self.fields.values())


@functools.cache
def struct_type(cls: type, offsets: tuple[tuple[str, int], ...], kinds: tuple) -> StructType:
    """The type of a struct whose fields are of these kinds: Python's, numba's or (dtype, ndim)."""
    fields = {
        name: FieldArray(_item(kind[0]), kind[1])
        if isinstance(kind, tuple)
        else _SCALARS.get(kind, kind)
        for (name, _), kind in zip(offsets, kinds, strict=True)
    }
    return StructType(cls, dict(offsets), fields)


def _item(dtype: Any) -> types.Type:
    return dtype if isinstance(dtype, StructType) else numba.from_dtype(dtype)


@register_model(StructType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, struct: StructType) -> None:
        super().__init__(manager, struct, _WORD.as_pointer())


@unbox(StructType)
def _unbox(struct: StructType, instance: Any, c: Any) -> NativeValue:
    """From a struct or from its `address`, which is quicker. Ctrl-C can interrupt the former."""
    pointer = c.builder.inttoptr(c.pyapi.number_as_ssize_t(instance), _WORD.as_pointer())
    return NativeValue(pointer, is_error=c.pyapi.c_api_error())


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> types.Type | None:
        if name in struct.fields:
            return struct.fields[name]
        if hasattr(struct.cls, name):
            return types.BoundFunction(_method(name), struct)
        return None


@functools.cache
def _method(name: str) -> type:
    """Teach numba to call the step of this name, on whichever struct has it."""

    class Method(templates.AbstractTemplate):
        key = (StructType, name)

        def generic(self, args: tuple, keywords: dict) -> Any:
            # One width of integer, so that a step is compiled once.
            args = tuple(types.int64 if isinstance(arg, types.Integer) else arg for arg in args)
            function = self.context.resolve_value_type(getattr(self.this.cls, name))
            return function.get_call_type(self.context, (self.this, *args), keywords).as_method()

    @lower_builtin(Method.key, StructType, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function = context.typing_context.resolve_value_type(getattr(signature.args[0].cls, name))
        plain = function.get_call_type(context.typing_context, signature.args, {})
        implementation = context.get_function(function, plain)
        context.add_linking_libs(getattr(implementation, "libs", ()))
        return implementation(builder, args)

    return Method


def _word(builder: Any, words: Any, offset: int, held: ir.Type = _WORD) -> Any:
    return builder.bitcast(builder.gep(words, [_WORD(offset)]), held.as_pointer())


@imputils.lower_getattr_generic(StructType)
def _get(context: Any, builder: Any, struct: StructType, words: Any, name: str) -> Any:
    field, offset = struct.fields[name], struct.offsets[name]
    if not isinstance(field, types.Array):
        pointer = _word(builder, words, offset, context.get_data_type(field))
        return context.unpack_value(builder, field, pointer)
    shape = [builder.load(_word(builder, words, offset + 1 + axis)) for axis in range(field.ndim)]
    strides = [_WORD(context.get_abi_sizeof(context.get_data_type(field.dtype)))]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(field)(context, builder)
    context.populate_array(
        array,
        data=builder.load(_word(builder, words, offset, array.data.type)),
        shape=cgutils.pack_array(builder, shape),
        strides=cgutils.pack_array(builder, strides),
        itemsize=strides[-1],
        meminfo=None,
    )
    return array._getvalue()


@imputils.lower_setattr_generic(StructType)
def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    (struct, given), (words, value) = signature.args, args
    field = struct.fields[name]
    pointer = _word(builder, words, struct.offsets[name], context.get_data_type(field))
    context.pack_value(builder, field, context.cast(builder, value, given, field), pointer)
