"""Each compiled SIMD intrinsic matches its Python reference implementation."""

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from stream_fs.compiled.simd import (
    allocate_aligned,
    bitcast,
    compare_equal,
    compare_less_equal,
    count_trailing_zeros,
    load_vector,
    maximum,
    minimum,
    sqrt,
    store_vector,
)
from stream_fs.learners.features import compute_log


@numba.njit
def apply_float_operations(values):
    a, b = load_vector(values, 1), load_vector(values, 9)
    store_vector(values, 0, sqrt(a) * 3 - minimum(a, b) / maximum(b, 1) + 2 / a)
    store_vector(values, 9, bitcast(bitcast(b) >> 1 & 0xFFFF_FFFF_0000 | 7))
    return values


@numba.njit
def apply_byte_operations(text, value):
    characters = load_vector(text, 2)
    return compare_equal(characters, value), count_trailing_zeros(
        compare_less_equal((characters | 32) - 7, value)
    )


@numba.njit
def apply_log(values):
    store_vector(values, 0, compute_log(load_vector(values, 0)))
    return values


@given(arrays(np.float64, 17, elements=st.floats(1e-9, 1e9)))
def test_float_operations_match_python(values):
    assert (
        apply_float_operations(values.copy()).tolist()
        == apply_float_operations.py_func(values.copy()).tolist()
    )


@given(arrays(np.uint8, 66), st.integers(0, 255))
def test_byte_operations_match_python(text, value):
    assert apply_byte_operations(text, value) == apply_byte_operations.py_func(text, value)


@given(arrays(np.float64, 8, elements=st.floats(1, 1e300) | st.floats(1, 3)))
def test_log_is_accurate_to_eleven_digits(values):
    assert apply_log(values.copy()) == pytest.approx(np.log(values), rel=1e-11, abs=0)


def test_out_of_bounds_load_raises_index_error():
    load_at_index_one = numba.njit(
        lambda values: compare_equal(load_vector(values, 1), 0), boundscheck=True
    )
    assert load_at_index_one(np.zeros(9, np.uint64)) == 255
    with pytest.raises(IndexError):
        load_at_index_one(np.zeros(8, np.uint64))


def test_allocate_aligned_returns_cache_line_alignment():
    assert {allocate_aligned((n, 3)).ctypes.data % 64 for n in range(1, 9)} == {0}
