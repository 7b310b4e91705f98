"""The engine's machine code itself, which spares each call numba's dispatch by type."""

import functools
from types import ModuleType
from typing import Any

import numba
import numpy as np

from streamlof.compiled.dicts import python_dict
from streamlof.detectors.engine.batch import Batch
from streamlof.detectors.engine.engine import Engine

_BATCH = numba.typeof(Batch(np.zeros((0, 0)), np.zeros(0, np.uint32), 0, np.zeros(0), np.zeros(0)))
_ARGUMENTS = {
    "run": (_BATCH, numba.int64, numba.int64, numba.int64),
    "run_dict": (python_dict, python_dict, numba.float64, numba.int64),
}


@functools.cache
def entry_points(engine_type: Any) -> ModuleType:
    """`run` and `run_dict` for one type of engine, each compiled at its first use.

    They are held by a module, which river does not count towards a model's memory.
    """

    def compile(name: str) -> Any:
        if name not in _ARGUMENTS:
            raise AttributeError(name)
        setattr(module, name, getattr(Engine, name).compile((engine_type, *_ARGUMENTS[name])))
        if vars(module).keys() >= _ARGUMENTS.keys():
            vars(module).pop("__getattr__", None)  # which slows every other attribute
        return getattr(module, name)

    module = ModuleType(__name__)
    vars(module)["__getattr__"] = compile
    return module
