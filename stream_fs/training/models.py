"""Load a model file, and apply the parameters of a new run to it."""

from pathlib import Path
from typing import Any

from stream_fs.checkpoint import load
from stream_fs.errors import ModelFileError, SettingError
from stream_fs.estimators.predictor import Predictor
from stream_fs.estimators.rater import ReviewRater
from stream_fs.io.formatting import format_count, format_setting
from stream_fs.io.reviews import MessageCallback
from stream_fs.scale import Labels, Scale


def load_predictor(path: Path) -> ReviewRater | Predictor:
    """Load a model that predicts from raw text."""
    model = load(path)
    if not isinstance(model, ReviewRater | Predictor):
        raise ModelFileError(
            f"{path} contains a {type(model).__name__}; commands need a ReviewRater"
        )
    return model


def load_rater(path: Path) -> ReviewRater:
    """Load a model that predicts from raw text and has its term counts."""
    model = load_predictor(path)
    if isinstance(model, Predictor):
        raise ModelFileError(f"{path} only predicts; specify the model that it was exported from")
    return model


def load_or_create_rater(
    path: Path, parameters: dict[str, Any], on_message: MessageCallback
) -> tuple[ReviewRater, bool]:
    """Return the model at `path`, or a new one, with `parameters`; and if it needs a refresh."""
    if not path.exists():
        has_labels = isinstance(parameters.get("scale"), Labels)
        return ReviewRater(**{"method": "ig", **parameters} if has_labels else parameters), False
    rater = load_rater(path)
    stored = rater.get_parameters()
    if rater.fraction is not None:
        stored["k"] = f"{rater.fraction:.1%} of the terms"
    changes = {name: value for name, value in parameters.items() if value != stored[name]}
    if "scale" in parameters:
        changes["scale"] = Scale(parameters["scale"]).declared
        if _is_same_scale(changes["scale"], rater.scale):
            del changes["scale"]
    for name in changes.keys() - rater.mutable_parameters:
        raise SettingError(
            f"{path} was created with --{name} {stored[name]}, which cannot change to "
            f"{changes[name]}; omit the option, or specify a new model file"
        )
    rater.mutate(changes)
    review_count = format_count(rater.selector.n_reviews, "review")
    on_message(f"Continuing {path}, which has learned {review_count}.")
    for name, value in changes.items():
        old_value, new_value = format_setting(stored[name]), format_setting(value)
        if name == "a" and stored[name] is None:
            old_value = "the paper's"
        on_message(f"Changing --{name.replace('_', '-')} from {old_value} to {new_value}.")
    return rater, bool(changes.keys() & {"method", "k", "a"})


def _is_same_scale(requested: Any, stored: Any) -> bool:
    """Labels match in any order, and `requested` may omit the positions that `stored` has."""
    if isinstance(requested, Labels) or isinstance(stored, Labels):
        return type(requested) is type(stored) and set(requested) == set(stored)
    return list(requested) == list(stored) and (
        not isinstance(requested, dict) or requested == stored
    )
