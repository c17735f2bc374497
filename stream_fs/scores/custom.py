"""Validation of a user's scoring function and of its results."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any, get_args

import numpy as np

from stream_fs.compiled.jit import FloatMatrix
from stream_fs.concurrency.signals import call_interruptibly
from stream_fs.errors import SettingError, quote_value
from stream_fs.scores.method import Method, Per
from stream_fs.scores.stats import TermStats

_MAX_SCORE = 1e300


def wrap_custom_method(method: Method | Callable[[TermStats], Any]) -> Method:
    """Return a method whose scores are validated. A plain function has one ranking."""
    if not isinstance(method, Method):
        method = Method(getattr(method, "__name__", "own"), method)
    if not (
        isinstance(method.name, str) and callable(method.score) and method.per in get_args(Per)
    ):
        raise SettingError(
            'a Method takes a name, a function, and per="all", "class" or "cut"; got '
            f"{quote_value((method.name, method.score, method.per))}"
        )
    return dataclasses.replace(method, score=partial(_compute_scores, method))


def _compute_scores(method: Method, terms: TermStats) -> FloatMatrix:
    shape = len(method.get_active_rankings(terms.classes.seen)), len(terms.df)
    result = call_interruptibly(method.score, terms)
    scores = np.atleast_2d(result)
    if scores.dtype.kind not in "biuf" or scores.shape != shape:
        raise SettingError(
            f"{method.name} must return numbers with one row per ranking and one column per "
            f"term, here {shape}; got {quote_value(result)} of shape {scores.shape}"
        )
    scores = np.array(scores, np.float64)
    for column in np.flatnonzero((np.abs(scores) > _MAX_SCORE).any(axis=0)):
        raise SettingError(
            f"{method.name} gave {quote_value(terms.terms[column])} an infinite score; return "
            "a finite one, or NaN to leave the term out"
        )
    return scores
