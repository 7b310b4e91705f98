"""What the numba kernels are written with: decorators, structs and vector lanes."""

from streamlof.compiled.functions import kernel, on_compile, step
from streamlof.compiled.struct import Struct

__all__ = ["Struct", "kernel", "on_compile", "step"]
