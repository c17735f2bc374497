"""Splits a parameter grid between the default run and the slow run."""

import pytest


def mark_slow_except(values, quick_values):
    """Return `values` as pytest parameters, marked slow unless they are in `quick_values`."""
    values = list(values)
    unknown_values = [value for value in quick_values if value not in values]
    assert not unknown_values, f"quick_values must be a subset of values; got {unknown_values}"
    return [
        pytest.param(value, marks=() if value in quick_values else pytest.mark.slow)
        for value in values
    ]
