"""Compile functions with numba, from their type annotations.

The array aliases are assignments, not `type` statements, because `kernel` reads their metadata.
"""

import hashlib
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, cast, get_args, get_origin, get_type_hints

import numba
import numpy as np
from numba.core import event, types
from numpy.typing import NDArray

from stream_fs.compiled.boxing import ResultType

ByteArray = Annotated[NDArray[np.uint8], types.Array(types.uint8, 1, "C")]
IntArray = Annotated[NDArray[np.int64], types.Array(types.int64, 1, "C")]
IntMatrix = Annotated[NDArray[np.int64], types.Array(types.int64, 2, "C")]
# numba checks a signed index for wraparound at every use, so hot loops use unsigned indices.
IndexArray = Annotated[NDArray[np.uint32], types.Array(types.uint32, 1, "C")]
UInt64Array = Annotated[NDArray[np.uint64], types.Array(types.uint64, 1, "C")]
UInt64Matrix = Annotated[NDArray[np.uint64], types.Array(types.uint64, 2, "C")]
FloatArray = Annotated[NDArray[np.float64], types.Array(types.float64, 1, "C")]
FloatMatrix = Annotated[NDArray[np.float64], types.Array(types.float64, 2, "C")]
FloatTensor = Annotated[NDArray[np.float64], types.Array(types.float64, 3, "C")]

# numba types the sum of a uint64 and a literal 1 as float64.
ONE = np.uint64(1)

_SCALAR_TYPES = {
    int: types.int64,
    float: types.float64,
    bool: types.boolean,
    type(None): types.none,
}


def get_record_array_type(dtype: np.dtype[np.void]) -> Any:
    """Return the numba type of a structured array.

    Boxing an array has a fixed cost, so the fields of a term share one structured array.
    """
    return types.Array(numba.from_dtype(dtype), 1, "C")


class _CompileListener(event.Listener):
    """Logs `message` at the first compilation in a process."""

    message = "stream_fs: compiling its kernels; this happens once and takes about 20 seconds."
    is_logged = False

    def on_start(self, event: object) -> None:
        if not self.is_logged:
            self.is_logged = True
            logging.getLogger("stream_fs").warning(self.message)

    def on_end(self, event: object) -> None:
        """Abstract in numba; nothing is logged at the end."""


_COMPILE_LISTENER = _CompileListener()


def _hash_compiled_sources() -> str:
    """Return a hash of every source file that contributes compiled code.

    numba's cache tracks only a kernel's own file. After an edit or an upgrade it would load code
    built from a stale inline function, or fail on a removed tuple class.
    """
    directory = Path(__file__).parent
    sources = (
        source
        for path in sorted(directory.parent.rglob("*.py"))
        if re.search(rb"@(kernel|subroutine|inline)", source := path.read_bytes())
        or path.parent == directory
    )
    return hashlib.sha256(b"".join(sources)).hexdigest()[:10]


_SOURCE_HASH = _hash_compiled_sources()


def _get_numba_type(hint: Any) -> Any:
    if hint in _SCALAR_TYPES:
        return _SCALAR_TYPES[hint]
    if get_origin(hint) is Annotated:
        return hint.__metadata__[0]
    if get_origin(hint) is tuple:
        return types.BaseTuple.from_types(list(map(_get_numba_type, get_args(hint))))
    return types.BaseTuple.from_types(list(_get_numba_types(hint).values()), hint)


def _get_numba_types(annotated: Any) -> dict[str, Any]:
    hints = get_type_hints(annotated, include_extras=True)
    return {name: _get_numba_type(hint) for name, hint in hints.items()}


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that only Python calls, eagerly and for its annotated types alone.

    Compiling at import time keeps compilation pauses out of a running stream.
    """
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    function.__qualname__ += f"_{_SOURCE_HASH}"  # numba derives its cache file names from this
    compiled: Any = numba.njit(error_model="numpy", nogil=True)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:
        _COMPILE_LISTENER.message = (
            "stream_fs: compiling its kernels, which takes about 20 seconds. No cache directory is "
            "writable; set NUMBA_CACHE_DIR to one, and this happens only once."
        )
    argument_types = _get_numba_types(function)
    result_type = ResultType(argument_types.pop("return"))
    with event.install_listener("numba:compile", _COMPILE_LISTENER):
        compiled.compile(result_type(*argument_types.values()))
    compiled.disable_compile()
    return cast(F, compiled)


def subroutine[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that only compiled code calls, and that allocates arrays.

    Returning intermediate arrays to Python would cost more than processing a single review.
    """
    return cast(F, numba.njit(error_model="numpy")(function))


def inline[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that only compiled code calls, and that allocates no array.

    numba then omits the atomic reference counting of its arguments.
    """
    options: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(F, numba.njit(error_model="numpy", forceinline=True, **options)(function))
