"""Convert the document of an older model file to the current version.

Up to version 3, a document refers to an array by its member name alone.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from stream_fs.containers.state import State
from stream_fs.counts.clock import Clock
from stream_fs.engine.deduplication import KeyStore

type LoadArray = Callable[[str], Any]

_OLD_MAX_TERMS = 1_000_000
_CELL_KEYS = {
    "is_present": "held",
    "counts": "counts",
    "has_moments": "varied",
    "moments": "moments",
}
_SAMPLE_KEYS = {"term_ids": "ids", "tf": "tf", "lengths": "lengths", "weights": "weights"}
_CHANGE_KEYS = ("n_reviews", "n_added", "n_dropped", "added", "dropped")


def migrate_document(model: State, version: int, load_array: LoadArray) -> State:
    """Return a model of version 1, 2 or 3 in version 4."""
    if model["kind"] == "Pipeline":
        steps = [
            [name, migrate_document(step, version, load_array)] for name, step in model["steps"]
        ]
        return model | {"steps": steps}
    parameters = model["parameters"]
    parameters |= {
        name: "custom" for name in ("tokenizer", "method") if parameters.get(name) == "own"
    }
    if model["kind"] == "BagOfTerms":
        return model
    # A model that exceeds "auto" gets a higher limit on load.
    has_default_limit = parameters.get("max_terms", _OLD_MAX_TERMS) == _OLD_MAX_TERMS
    if has_default_limit and model["kind"] != "Predictor":
        parameters["max_terms"] = "auto"
    if version < 3 and model["kind"] in ("ReviewRater", "Predictor"):
        parameters["emphasis"] = False
    return {
        "kind": model["kind"],
        "parameters": parameters,
        "state": _convert_state(model, version, load_array),
    }


def _convert_state(model: State, version: int, load_array: LoadArray) -> State:
    """A key that is read with `get` is absent from version 1, or from some kinds of model."""

    def load_arrays(source: State, keys: dict[str, str]) -> State:
        return {key: load_array(source[old_key]) for key, old_key in keys.items()}

    evictions = model.get("evictions", {"count": 0, "bound": 0})
    missed = evictions.pop("missed", None)
    evictions["undercounts"] = np.zeros(0) if missed is None else load_array(missed)
    terms = load_arrays(model["terms"], {"text": "text", "lengths": "lengths"})
    learners = (
        [_convert_learner(model["learner"], version, load_array)] if "learner" in model else []
    )
    if model["kind"] == "Predictor":  # its terms can be in word order, so saving must sort them
        learners[0]["term_ids"] = None
    state = {
        "clock": Clock(review_count=model.get("n_reviews", 0), age=model.get("age", 0)).get_state(),
        "keys": KeyStore().get_state() | {"has_all_ids": False},
        "vocabulary": terms | {"evictions": evictions},
        "table": None,
        "surges": None,
        "components": learners,
    }
    if "classes" not in model:
        return state
    sample, snapshot = model.get("sample"), model["snapshot"]
    history = model.get("history", {"errors": [], "turnovers": []})
    table = load_arrays(model, {"totals": "totals", "df": "df"}) | {
        "classes": [load_arrays(cells, _CELL_KEYS) for cells in model["classes"]],
        "sample": sample and load_arrays(sample, _SAMPLE_KEYS) | {"seen_count": sample["offered"]},
    }
    selection = {
        "snapshot": snapshot and snapshot | {"review_count": snapshot["n_reviews"]},
        "learners": learners,
        "auxiliary_learners": [
            trial | {"learner": _convert_learner(trial["learner"], version, load_array)}
            for trial in model.get("sides", ())
        ],
        "triggers": None,
        "lacks_classes": False,
        "history": {
            "errors": history["errors"],
            "changes": [[change[key] for key in _CHANGE_KEYS] for change in history["turnovers"]],
        },
    }
    offsets = _convert_offsets(model.get("positions", {}))
    return state | {"table": table, "components": [selection], "source_offsets": offsets}


def _convert_learner(learner: State, version: int, load_array: LoadArray) -> State:
    """Split the one array of weights, squared gradients and df into three, and add the defaults."""
    state: State = {
        key: None if name is None else load_array(name) for key, name in learner.items()
    }
    table = state.pop("table")
    weights, squared_gradients, df = np.hsplit(table, [table.shape[1] // 2, -1])
    if version < 3 and "thresholds" not in state:
        # A quadratic coefficient of 0 keeps every prediction. Its step size starts where it would
        # have arrived by now.
        weights = np.column_stack([weights, np.zeros(len(table))])
        squared_gradients = np.column_stack([squared_gradients, squared_gradients[:, -1] / 4])
    state["term_ids"] = state.pop("ids")
    totals, class_count = state["totals"], len(state["totals"])
    count_width = class_count if state["term_ids"] is not None else 2 * class_count + 1
    return state | {
        "weights": weights,
        "squared_gradients": squared_gradients,
        "df": df[:, 0],
        "class_counts": np.zeros((len(table), 0 if "thresholds" in state else count_width)),
        "run_counts": np.vstack([totals, np.zeros((4, class_count))]),
        "run_status": np.zeros(5),
        "confusion": np.column_stack([state["confusion"], np.zeros(class_count)]),
        "window_classes": np.zeros((0, 2), np.uint16),
        "window_weights": np.zeros(0),
        "pending_count": 0,
    }


def _convert_offsets(positions: State) -> State:
    def convert_files(marks: list[State]) -> list[State]:
        return [
            mark
            | {"review_count": mark["reviews"], "first_digest": mark["first"], "key_digest": None}
            for mark in marks
        ]

    shuffle = positions.get("shuffle")
    return {
        "files": convert_files(positions.get("files", [])),
        "run": shuffle
        and {
            "files": convert_files(shuffle["marks"]),
            "position": shuffle["done"],
            "order_digest": None,
        },
        "topics": {
            key: {
                "partitions": {
                    index: {"next_offset": offset, "digests": []}
                    for index, offset in offsets.items()
                },
                "topic_id": None,
                "generation": 0,
            }
            for key, offsets in positions.get("topics", {}).items()
        },
    }
