"""The river metrics."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from river import evaluate, metrics, utils
from sklearn.metrics import cohen_kappa_score, mean_absolute_error

import stream_fs as sfs
from stream_fs.metrics import MacroMAE, MicroMAE, QuadraticKappa

METRIC_CLASSES = [MacroMAE, MicroMAE, QuadraticKappa]
star_ratings = st.integers(1, 5)
weighted_pairs = st.lists(
    st.tuples(star_ratings, star_ratings, st.sampled_from([1, 0.1, 0.7, 3])),
    min_size=1,
    max_size=30,
)


def compute_metric(metric, rows):
    for row in rows:
        metric.update(*row)
    return metric.get()


@given(weighted_pairs)
def test_metrics_match_sklearn(rows):
    true, predicted, weights = np.array(rows).T
    assume(len({*true, *predicted}) > 1)
    class_errors = [
        mean_absolute_error(
            true[true == rating], predicted[true == rating], sample_weight=weights[true == rating]
        )
        for rating in set(true)
    ]
    assert [
        compute_metric(metric_class(), rows) for metric_class in METRIC_CLASSES
    ] == pytest.approx(
        [
            np.mean(class_errors),
            mean_absolute_error(true, predicted, sample_weight=weights),
            cohen_kappa_score(
                true, predicted, labels=range(1, 6), weights="quadratic", sample_weight=weights
            ),
        ]
    )


@pytest.mark.parametrize("metric_class", METRIC_CLASSES)
@given(rows=weighted_pairs)
def test_rolling_metric_equals_metric_of_window(metric_class, rows):
    rolling = utils.Rolling(metric_class, window_size=3)
    assert compute_metric(rolling, rows) == pytest.approx(
        compute_metric(metric_class(), rows[-3:]), abs=1e-9
    )


def test_distances_use_scale_positions():
    metric = MicroMAE(scale={"bad": 0, "fine": 7, "great": 10})
    assert compute_metric(metric, [("bad", "fine"), ("great", "fine")]) == 5


def test_mae_of_labels_is_error_rate():
    metric = MicroMAE(sfs.Labels(["sport", "food", "art"]))
    pairs = [("sport", predicted) for predicted in ("sport", "food", "art", "art")]
    assert compute_metric(metric, pairs) == 0.75


@pytest.mark.parametrize("metric_class", METRIC_CLASSES)
def test_none_is_ignored_and_unknown_rating_is_rejected(metric_class):
    metric = metric_class()
    assert compute_metric(metric, [(3, None), (None, 3)]) == 0
    with pytest.raises(sfs.InputError, match="the rating 9 is not on the scale"):
        metric.update(3, 9)
    assert metric.cm.n_samples == 0


def test_is_better_than_prefers_lower_error_and_higher_kappa():
    for metric_class in METRIC_CLASSES:
        accurate, inaccurate = metric_class(), metric_class().clone()
        compute_metric(accurate, [(1, 1), (5, 4)])
        compute_metric(inaccurate, [(1, 5), (5, 2)])
        assert accurate.is_better_than(inaccurate)


def test_river_evaluator_supports_sums_windows_and_delays(reviews, texts, ratings):
    def evaluate_rater(metric, **options):
        stream = [({"body": text}, rating) for text, rating in reviews]
        return evaluate.progressive_val_score(stream, sfs.ReviewRater(on="body"), metric, **options)

    predicted = sfs.ReviewRater().predict_then_learn_many(texts, ratings)
    pairs = list(zip(ratings, predicted, strict=True))
    summed = evaluate_rater(MacroMAE() + MicroMAE() + QuadraticKappa() + metrics.Accuracy())
    assert summed.get()[:3] == [
        compute_metric(metric_class(), pairs) for metric_class in METRIC_CLASSES
    ]
    assert evaluate_rater(utils.Rolling(MacroMAE, window_size=50)).get() == compute_metric(
        MacroMAE(), pairs[-50:]
    )
    delayed = evaluate_rater(MacroMAE(), delay=100)
    assert delayed.cm.n_samples == len(reviews)
    assert summed.get()[0] < delayed.get() < 1.2
