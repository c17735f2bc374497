"""Keep the best terms for predicting star ratings up to date while reviews stream in."""

# Lazy imports keep `stream-fs --help` from loading numba and river.
lazy import stream_fs.metrics as metrics
lazy from stream_fs.checkpoint import load, save
lazy from stream_fs.errors import (
    InputError,
    ModelFileError,
    SettingError,
    SourceError,
    StreamFSError,
)
lazy from stream_fs.estimators.bag import BagOfTerms
lazy from stream_fs.estimators.classifiers import OrdinalClassifier, PRank
lazy from stream_fs.estimators.comparison import Comparison
lazy from stream_fs.estimators.predictor import Predictor
lazy from stream_fs.estimators.rater import ReviewRater
lazy from stream_fs.estimators.selector import TermSelector
lazy from stream_fs.io.reader import read_reviews
lazy from stream_fs.io.simulated import simulated_reviews
lazy from stream_fs.scale import Labels
lazy from stream_fs.scores.method import Method
lazy from stream_fs.scores.stats import TermStats
lazy from stream_fs.selection.snapshot import Snapshot

__all__ = [
    "BagOfTerms",
    "Comparison",
    "InputError",
    "Labels",
    "Method",
    "ModelFileError",
    "OrdinalClassifier",
    "PRank",
    "Predictor",
    "ReviewRater",
    "SettingError",
    "Snapshot",
    "SourceError",
    "StreamFSError",
    "TermSelector",
    "TermStats",
    "load",
    "metrics",
    "read_reviews",
    "save",
    "simulated_reviews",
]
