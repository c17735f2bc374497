"""Conversion from and to users' containers: lists, NumPy arrays, and pandas or polars objects."""
