"""Optimising a kernel's steps once, as a whole.

numba optimises each function together with all that it calls, and makes machine code of it. So the
innermost steps would be compiled again at every level above them.
"""

import gc
from typing import Any

from numba.core import codegen, compiler


class StepLibrary(codegen.JITCodeLibrary):
    """A step's own code, without that of the steps which it calls."""

    def finalize(self) -> None:
        self._finalized = True


class KernelLibrary(codegen.JITCodeLibrary):
    def finalize(self) -> None:
        libraries = self._linking_libraries
        for library in libraries:  # which grows
            if isinstance(library, StepLibrary):
                called = dict.fromkeys(library._linking_libraries)
                libraries += [each for each in called if each not in libraries]
        super().finalize()


class StepCompiler(compiler.Compiler):
    def compile_extra(self, func: Any) -> Any:
        state = self.state
        state.library = StepLibrary(state.targetctx.codegen(), func.__qualname__)
        state.flags.no_cpython_wrapper = True
        # Python never calls it. numba only needs some built-in method that no other step has.
        state.targetctx.get_executable = lambda *_: [].clear
        return super().compile_extra(func)


class KernelCompiler(compiler.Compiler):
    def compile_extra(self, func: Any) -> Any:
        self.state.library = KernelLibrary(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        was_enabled = gc.isenabled()
        gc.disable()  # compiling makes millions of objects, and keeps them
        try:
            return super().compile_extra(func)
        finally:
            if was_enabled:
                gc.enable()
