"""A cache of compiled kernels that runs neither stale nor damaged code.

numba's own watches only a kernel's file, and trusts whatever its cache folder holds.
"""

import contextlib
import functools
import hashlib
import pickle
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
from numba.core import caching
from numba.core.runtime import rtsys

from streamlof.compiled.struct_type import StructType

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^ *from (streamlof[\w.]*) import (\([^)]*|.*)", re.MULTILINE)


@functools.cache
def sources(module: str) -> dict[str, bytes]:
    """The hash of a module's source, and of each module of ours that it imports, however deep."""
    found, waiting = {}, [module]
    while waiting:
        if (name := waiting.pop()) not in found:
            found[name], imports = _read(name)
            waiting += imports
    return found


@functools.cache
def _read(module: str) -> tuple[bytes, list[str]]:
    stem = _ROOT.joinpath(*module.split("."))
    is_package = stem.is_dir()
    source = (stem / "__init__.py" if is_package else stem.with_suffix(".py")).read_bytes()
    imports = []
    for parent, names in _IMPORT.findall(source.decode()):
        folder = _ROOT.joinpath(*parent.split("."))
        inner = re.findall(r"\w+", names) if folder.is_dir() else []
        imports += [parent, *(f"{parent}.{n}" for n in inner if (folder / f"{n}.py").is_file())]
    return hashlib.sha256(source).digest(), imports


class KernelCache(caching.FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(self._cache_path, self._impl.filename_base, function)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """numba's would first import all that it takes to compile, in a third of a second."""
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs the cache, not the run
            super().save_overload(sig, data)


class _CheckedFiles(caching.IndexDataCacheFile):
    """Code is stored with a checksum of itself and of all that it was compiled from and for."""

    def __init__(self, folder: str, name: str, function: Callable[..., Any]) -> None:
        super().__init__(folder, name, source_stamp=None)
        self.module = function.__module__

    def save(self, key: Any, data: Any) -> None:
        code = self._dump(data)
        super().save(self._name(key), (self._checksum(key, code), code))

    def load(self, key: Any) -> Any:
        with contextlib.suppress(Exception):  # unpickling damaged bytes can raise anything
            checksum, code = super().load(self._name(key))
            if checksum == self._checksum(key, code):
                return pickle.loads(code)
        return None

    def _load_index(self) -> dict:
        with contextlib.suppress(Exception):
            return super()._load_index()
        return {}

    def _name(self, key: Any) -> str:
        arguments, processor, _ = key
        return repr((tuple(arguments), processor, numba.config.BOUNDSCHECK, numba.__version__))

    def _checksum(self, key: Any, code: bytes) -> bytes:
        """A kernel reaches code through its module's imports, and through its structs' methods."""
        modules = {self.module, *(name for kind in key[0] for name in _modules(kind))}
        hashes = sorted({item for name in modules for item in sources(name).items()})
        return hashlib.sha256(repr((self._name(key), hashes)).encode() + code).digest()


def _modules(kind: Any) -> Iterator[str]:
    kind = getattr(kind, "dtype", kind)
    if isinstance(kind, StructType):
        yield kind.cls.__module__
        for field in kind.fields.values():
            yield from _modules(field)
