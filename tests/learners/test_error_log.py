"""The rolling evaluation."""

from pathlib import Path

import numpy as np
import pytest

import stream_fs as sfs
from stream_fs.learners.error_log import WINDOW_SIZE


@pytest.mark.parametrize("estimator_class", [sfs.OrdinalClassifier, sfs.PRank])
def test_rolling_evaluation_has_latest_predictions(estimator_class):
    rng, model = np.random.default_rng(0), estimator_class(range(5))
    ratings, weights = rng.integers(0, 5, 3 * WINDOW_SIZE), rng.random(3 * WINDOW_SIZE)
    bags = [{f"term{rating}": 1} for rating in ratings[:-WINDOW_SIZE]] + [{}] * WINDOW_SIZE
    predicted = model.predict_then_learn_many(bags, ratings, weights)
    expected, window = np.zeros((5, 5)), slice(-WINDOW_SIZE, None)
    np.add.at(expected, (ratings[window], predicted[window]), weights[window])
    rolling = model.learner.get_rolling_evaluation()
    assert rolling.confusion == pytest.approx(expected)
    assert rolling.macro_mae > 2 * model.evaluation.macro_mae


def test_merge_keeps_latest_reviews_of_both_models():
    models = sfs.ReviewRater(), sfs.ReviewRater()
    models[0].learn_many(["text"] * 4_000, [1, 2] * 2_000)
    models[1].learn_many(["text"] * 500, [4, 5] * 250)
    models[0].merge(models[1])
    confusion = models[0].learner.get_rolling_evaluation().confusion
    assert confusion.sum(axis=1).tolist() == [1_250, 1_250, 0, 250, 250]


def test_migrated_model_starts_with_empty_window(texts, ratings):
    model = sfs.load(Path(__file__).parents[1] / "fixtures" / "version-3.sfs")
    assert model.learner.get_rolling_evaluation().confusion.sum() == 0
    model.learn_many(texts[:10], ratings[:10])
    assert model.learner.get_rolling_evaluation().confusion.sum() == 10


@pytest.mark.parametrize(
    "changes", [{"pending_count": 2}, {"window_classes": np.array([[5, 0]], np.uint16)}]
)
def test_out_of_range_state_is_rejected(changes):
    model = sfs.OrdinalClassifier()
    model.learn_one({"term": 1}, 1)
    with pytest.raises(ValueError, match="out of range"):
        model.learner.set_state(model.learner.get_state() | changes)
