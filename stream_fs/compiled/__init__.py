"""numba compilation and SIMD intrinsics."""
