"""The two kinds of compiled function: kernels, which Python calls, and the steps inside them."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from streamlof.compiled.cache import KernelCache, sources
from streamlof.compiled.linking import KernelCompiler, StepCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function, nogil: bool = True) -> Function:
    """Compile a function or a struct's method at its first call, once for all processes.

    The kernel runs without the GIL, and divides by zero as numpy does.
    """
    sources(function.__module__)  # read now, since the files may change before it is compiled
    dispatcher = numba.njit(function, nogil=nogil, pipeline_class=KernelCompiler, **_OPTIONS)
    # numba tries the package's folder, then the user's cache folder. With neither, compile anew.
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def kernel_with_gil(function: Function) -> Function:
    """A kernel that reads Python objects."""
    return kernel(function, nogil=False)


def step(function: Function, **options: bool) -> Function:
    """Let kernels call a function or a struct's method.

    A step counts no references, which would cost more than its work, so it cannot allocate.
    """
    sources(function.__module__)
    register_jitable(_nrt=False, pipeline_class=StepCompiler, **_OPTIONS, **options)(function)
    return function


def inlined_step(function: Function) -> Function:
    """A step in an inner loop, that the compiler would think too large to inline."""
    return step(function, forceinline=True)


@contextlib.contextmanager
def on_compile(callback: Callable[[], object]) -> Iterator[None]:
    """Call back once, just before the first kernel that the cache lacks is compiled."""
    with event.install_listener("numba:compile", _FirstCompilation(callback)):
        yield


class _FirstCompilation(event.Listener):
    def __init__(self, callback: Callable[[], object]) -> None:
        self.pending = [callback]

    def on_start(self, event: event.Event) -> None:
        if self.pending:
            self.pending.pop()()

    def on_end(self, event: event.Event) -> None:
        pass
