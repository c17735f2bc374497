"""The state that a component exports: JSON values and NumPy arrays under literal keys.

`get_state` returns copies, so a state stays valid while the model trains. `set_state` validates
and copies what it keeps, because kernels do not check bounds and the arrays may be read-only.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

type State = dict[str, Any]


def read_array(
    state: State, name: str, dtype: DTypeLike, *shape: int | None, is_signed: bool = False
) -> NDArray[Any]:
    """Return `state[name]` after validating it. A length of None in `shape` matches any."""
    array = np.asarray(state[name])
    lengths = zip(shape, array.shape, strict=False)
    has_shape = array.ndim == len(shape) and all(length in (None, got) for length, got in lengths)
    if array.dtype != dtype or not has_shape:
        raise ValueError(
            f"array {name} must be {np.dtype(dtype)} of shape {shape}; got {array.dtype} of shape "
            f"{array.shape}"
        )
    if array.size and array.dtype.kind != "u":
        minimum, maximum = array.min(), array.max()
        if not (np.isfinite([minimum, maximum]).all() and (is_signed or minimum >= 0)):
            rule = "finite" if is_signed else "finite and non-negative"
            raise ValueError(f"array {name} must be {rule}; got values from {minimum} to {maximum}")
    return array
