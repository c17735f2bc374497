"""Convert an estimator to a document of its kind, parameters and state, and back."""

from datetime import timedelta
from typing import Any

from river import compose

from stream_fs.containers.state import State
from stream_fs.errors import ModelFileError
from stream_fs.estimators.bag import BagOfTerms
from stream_fs.estimators.classifiers import OrdinalClassifier, PRank
from stream_fs.estimators.predictor import Predictor
from stream_fs.estimators.rater import ReviewRater
from stream_fs.estimators.selector import TermSelector
from stream_fs.scale import Labels

type Model = (
    ReviewRater
    | TermSelector
    | OrdinalClassifier
    | PRank
    | BagOfTerms
    | Predictor
    | compose.Pipeline
)

_ESTIMATOR_TYPES = {
    "ReviewRater": ReviewRater,
    "TermSelector": TermSelector,
    "OrdinalClassifier": OrdinalClassifier,
    "PRank": PRank,
    "BagOfTerms": BagOfTerms,
    "Predictor": Predictor,
}


def encode_model(model: Any) -> State:
    if isinstance(model, compose.Pipeline):
        steps = [[name, encode_model(model[name])] for name in model.steps]
        return {"kind": "Pipeline", "steps": steps}
    kind = type(model).__name__
    if _ESTIMATOR_TYPES.get(kind) is not type(model):
        raise ModelFileError(
            f"cannot save a {kind}; a model file stores {', '.join(_ESTIMATOR_TYPES)} or a "
            "pipeline of those"
        )
    if isinstance(model, BagOfTerms):
        return {"kind": kind, "parameters": _encode_parameters(model.get_parameters())}
    with model.engine.lock:
        parameters, state = model.get_parameters(), model.get_state()
    if isinstance(model, TermSelector):  # a rater's selector is saved without the rater's learner
        state["components"][0]["learners"] = []
    return {"kind": kind, "parameters": _encode_parameters(parameters), "state": state}


def decode_model(document: State, functions: dict[str, Any]) -> Model:
    """Rebuild a model. `functions` has the user's functions, which a document cannot contain."""
    if document["kind"] == "Pipeline":
        steps = [(name, decode_model(step, functions)) for name, step in document["steps"]]
        return compose.Pipeline(*steps)
    parameters = _decode_parameters(document["parameters"], functions)
    model: Model = _ESTIMATOR_TYPES[document["kind"]](**parameters)
    if not isinstance(model, BagOfTerms | compose.Pipeline):
        model.set_state(document["state"])
    return model


def _encode_parameters(parameters: State) -> State:
    parameters.pop("on_refresh", None)
    if "tokenizer" in parameters:
        parameters["tokenizer"] = "built-in" if parameters["tokenizer"] is None else "custom"
    if not isinstance(parameters.get("method", ""), str):
        parameters["method"] = "custom"
    if isinstance(half_life := parameters.get("half_life"), timedelta):
        parameters["half_life"] = {"seconds": half_life.total_seconds()}
    if isinstance(scale := parameters.get("scale"), dict):  # JSON keys can only be strings
        parameters["scale"] = {"ratings": list(scale), "positions": list(scale.values())}
    elif isinstance(scale, Labels):
        parameters["scale"] = {"labels": scale}
    return parameters


def _decode_parameters(parameters: State, functions: dict[str, Any]) -> State:
    for name in functions.keys() & parameters.keys():
        is_custom, function = parameters[name] == "custom", functions[name]
        if is_custom and function is None:
            raise ModelFileError(
                f"this model was created with a custom {name}; load it in Python, with "
                f"load(path, {name}=that_function)"
            )
        if not is_custom and function is not None:
            raise ModelFileError(f"this model uses a built-in {name}, and cannot load with another")
        if is_custom or parameters[name] == "built-in":
            parameters[name] = function
    if isinstance(half_life := parameters.get("half_life"), dict):
        parameters["half_life"] = timedelta(seconds=half_life["seconds"])
    if isinstance(scale := parameters.get("scale"), dict):
        parameters["scale"] = (
            Labels(scale["labels"])
            if "labels" in scale
            else dict(zip(scale["ratings"], scale["positions"], strict=True))
        )
    return parameters
