"""The arrays of a `Struct`, as numba sees them: ordinary ones, but no index may be negative.

Counting from the end would cost three instructions at every access.
"""

import operator
from typing import Any

from numba.core import types
from numba.extending import lower_builtin, models, register_model


class FieldArray(types.Array):
    def __init__(self, dtype: types.Type, ndim: int, layout: str = "C") -> None:
        super().__init__(dtype, ndim, layout, name=f"field({dtype}, {ndim}d, {layout})")

    def copy(self, *args: Any, **changes: Any) -> "FieldArray":
        """The type of a row or a slice."""
        plain = super().copy(*args, **changes)
        return FieldArray(plain.dtype, plain.ndim, plain.layout)


register_model(FieldArray)(models.ArrayModel)


def _unsigned(index: types.Type) -> types.Type:
    if isinstance(index, types.BaseTuple):
        return types.BaseTuple.from_types([_unsigned(part) for part in index])
    return types.uint64 if isinstance(index, types.Integer) else index


def _lower_with_unsigned_index(operation: Any, *value: Any) -> None:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array, index, *rest = signature.args
        plain = types.Array(array.dtype, array.ndim, array.layout)
        access = context.get_function(
            operation, signature.replace(args=(plain, _unsigned(index), *rest))
        )
        cast = context.cast(builder, args[1], index, _unsigned(index))
        return access(builder, [args[0], cast, *args[2:]])

    for index in (types.Integer, types.BaseTuple):
        lower_builtin(operation, FieldArray, index, *value)(lower)


_lower_with_unsigned_index(operator.getitem)
_lower_with_unsigned_index(operator.setitem, types.Any)
