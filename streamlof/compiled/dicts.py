"""Reading a Python dict of numbers from a kernel that holds the GIL."""

import math
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

END, UNREADABLE = -1, -2


class PythonDict(types.Type):
    """A borrowed reference to a dict."""


python_dict = PythonDict("python_dict")
register_model(PythonDict)(models.OpaqueModel)
unbox(PythonDict)(lambda kind, instance, context: NativeValue(instance))


@intrinsic
def next_number(typing: Any, items: Any, position: Any, index: Any) -> Any:
    """The next position in a dict, what `index` maps that item's key to, and its value as a float.

    Positions start at 0. None is NaN. In place of the index stands END after the last item, and
    UNREADABLE for a key that `index` lacks or a value that is no number.
    """
    result = types.Tuple((types.intp, types.intp, types.float64))

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        items, start, index = args
        api = context.get_python_api(builder)
        position = cgutils.alloca_once_value(builder, start)
        column = cgutils.alloca_once_value(builder, api.py_ssize_t(END))
        number = cgutils.alloca_once_value(builder, api.double(math.nan))
        key, value = api.alloca_obj(), api.alloca_obj()
        found = _call(builder, "PyDict_Next", ir.IntType(32), items, position, key, value)
        with builder.if_then(cgutils.is_not_null(builder, found)):
            builder.store(api.py_ssize_t(UNREADABLE), column)
            entry = _call(builder, "PyDict_GetItemWithError", api.pyobj, index, builder.load(key))
            with builder.if_then(cgutils.is_null(builder, entry), likely=False):
                api.err_clear()
            with builder.if_then(cgutils.is_not_null(builder, entry)):
                builder.store(api.long_as_longlong(entry), column)
                _convert(api, builder, builder.load(value), number, column)
        parts = [builder.load(part) for part in (position, column, number)]
        return context.make_tuple(builder, result, parts)

    return result(python_dict, types.intp, python_dict), generate


def _call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


def _convert(api: Any, builder: Any, value: Any, number: Any, column: Any) -> None:
    with builder.if_then(builder.icmp_unsigned("!=", value, api.borrow_none())):
        converted = api.float_as_double(value)
        builder.store(converted, number)
        may_have_failed = builder.fcmp_ordered("==", converted, api.double(-1))
        with builder.if_then(may_have_failed), builder.if_then(api.c_api_error()):
            api.err_clear()
            builder.store(api.py_ssize_t(UNREADABLE), column)
