"""The two kinds of compiled function: kernels, which Python calls, and the steps inside them."""

import contextlib
import functools
import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, nogil: bool = True) -> Function:
    """Compile a function or a struct's method at its first call, once for all processes.

    The kernel runs without the GIL, and divides by zero as numpy does.
    """
    dispatcher = numba.njit(function, nogil=nogil, error_model="numpy", no_cfunc_wrapper=True)
    # numba tries the package's folder, then the user's cache folder. With neither, compile anew.
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def kernel_with_gil(function: Function) -> Function:
    """A kernel that reads Python objects."""
    return kernel(function, nogil=False)


def step(function: Function, **options: bool) -> Function:
    """Let kernels call a function or a struct's method.

    A step counts no references, which would cost more than its work, so it cannot allocate.
    """
    register_jitable(_nrt=False, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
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


class _Cache(caching.FunctionCache):
    """numba's cache watches a kernel's own file; this one watches the steps' files as well."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._cache_file._source_stamp, _digest_of_steps(), numba.config.BOUNDSCHECK
        self._cache_file._source_stamp = stamp

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Two processes that save at once can leave one's code under the other's signature."""
        code = super().load_overload(sig, target_context)
        return code if code is not None and code.signature.args == tuple(sig) else None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs the cache, not the run
            super().save_overload(sig, data)


@functools.cache
def _digest_of_steps() -> str:
    package = Path(__file__).parents[1]
    files = sorted([*package.glob("compiled/*.py"), *package.glob("*/kernels/*.py")])
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
