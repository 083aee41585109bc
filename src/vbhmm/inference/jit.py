"""Compile a kernel with numba, and keep its machine code for later processes.

numba's own files will not do. They stay valid when another module that the kernel uses changes, an
empty one is fatal, and two machines that write at once can swap their entries. Here a file's name
is a hash of all that made the code, and its content carries a checksum. Whatever is wrong with it,
the kernel is compiled anew.
"""

import hashlib
import inspect
import logging
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TypeVar, cast

import llvmlite
import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

from vbhmm.common.files import write_safely
from vbhmm.common.signals import checkpoint
from vbhmm.inference import SOURCE_AT_IMPORT, source_digest

Function = TypeVar("Function", bound=Callable[..., object])
_TOOLS = sys.version, numba.__version__, llvmlite.__version__, np.__version__
_CHECKSUM_BYTES = 32

# Sums may be reordered, so that they vectorise. Infinities keep their meaning. A kernel allocates
# nothing, so it need not count references, which would be much of the code to compile.
_njit = partial(
    numba.njit,
    nogil=True,
    fastmath={"reassoc", "contract"},
    error_model="numpy",
    no_cfunc_wrapper=True,
    _nrt=False,
)
# The code that unpacks Python's arguments can take longer to compile than the function does.
_for_kernels = partial(_njit, no_cpython_wrapper=True)


def _hashed(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def _sealed(path: Path, code: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + code).digest() + code


class _Files:
    """A file for each key, which numba makes of the arguments' types and the processor."""

    def __init__(self, folder: Path, function: Callable[..., object]) -> None:
        self._folder, self._name = folder, f"{function.__module__}.{function.__name__}"
        # If the files have changed since the import, this process runs a mixture of the two.
        own = Path(inspect.getfile(function)).read_bytes()
        self._source = _hashed(SOURCE_AT_IMPORT, source_digest(), own)

    def _path(self, key: object) -> Path:
        build = _hashed(key, _TOOLS, os.environ.get("NUMBA_BOUNDSCHECK"))
        return self._folder / f"{self._name}.{self._source}.{build}.nbc"

    def load(self, key: object) -> object:
        content = (path := self._path(key)).read_bytes()
        code = content[_CHECKSUM_BYTES:]
        return pickle.loads(code) if content == _sealed(path, code) else None

    def save(self, key: object, compiled: object) -> None:
        write_safely(path := self._path(key), _sealed(path, dumps(compiled)))
        for other in self._folder.glob(f"{self._name}.*.nbc"):
            if self._source not in other.name:
                other.unlink()


@cache
def _announce() -> None:
    """Python shows a warning's record unasked, which suits only a person at a terminal."""
    level = logging.WARNING if os.isatty(2) else logging.INFO
    logging.getLogger("vbhmm").log(level, "compiling for this machine; later runs reuse the result")


class _Cache(FunctionCache):
    """Its two calls are also the moments at which a compilation can safely be stopped."""

    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function)
        self._cache_file = _Files(Path(self.cache_path), function)

    def load_overload(self, sig: object, target_context: object) -> object:
        checkpoint()
        with suppress(Exception):
            if found := super().load_overload(sig, target_context):
                return found
        _announce()
        return None

    def save_overload(self, sig: object, data: object) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)
        checkpoint()


def jit(function: Function) -> Function:
    """A kernel may take constants and functions from its own file and from this folder.

    It gets all its arrays from its caller, and returns none.
    """
    kernel = _njit()(function)
    with suppress(RuntimeError, OSError):  # no folder for a cache can be written to
        vars(kernel)["_cache"] = _Cache(function)  # in the place of that of cache=True
    return cast(Function, kernel)


def internal(function: Function) -> Function:
    """The function is only for kernels to call, and is stored as a part of them."""
    return cast(Function, _for_kernels()(function))


def inlined(function: Function) -> Function:
    """As `internal`, and compiled into each call, for the arguments that are constant there."""
    return cast(Function, _for_kernels(forceinline=True)(function))


def in_order(function: Function) -> Function:
    """As `inlined`, for a function whose sums must be taken in the order in which they stand."""
    return cast(Function, _for_kernels(forceinline=True, fastmath=False)(function))
