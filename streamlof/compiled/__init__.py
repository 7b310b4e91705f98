"""What the numba kernels are written with: decorators, structs and vector lanes."""

from streamlof.compiled.functions import inlined_step, kernel, kernel_with_gil, on_compile, step
from streamlof.compiled.struct import CompilerDisabled, Struct

__all__ = [
    "CompilerDisabled",
    "Struct",
    "inlined_step",
    "kernel",
    "kernel_with_gil",
    "on_compile",
    "step",
]
