"""A classifier's prequential evaluation."""

import numpy as np
import pytest

import stream_fs as sfs
from stream_fs.evaluation import Evaluation
from stream_fs.scale import Scale


def test_evaluation_matches_metric_and_beats_constant_baseline(texts, ratings):
    model, metric = sfs.ReviewRater(), sfs.metrics.MacroMAE()
    for pair in zip(ratings, model.predict_then_learn_many(texts, ratings), strict=True):
        metric.update(*pair)
    assert model.evaluation.macro_mae == pytest.approx(metric.get())
    assert metric.get() < 0.7
    assert model.evaluation.get_constant_baseline().macro_mae == pytest.approx(1.2)


@pytest.fixture
def evaluation():
    confusion = np.array([[1_200.0, 3], [0, 40]])
    return Evaluation(confusion, Scale(("<b>$1", "好")))


def test_repr_has_measures_and_labelled_matrix(evaluation):
    assert repr(evaluation).splitlines() == [
        "macro MAE 0.001, micro MAE 0.002, quadratic kappa 0.963",
        "true \\ predicted  <b>$1  好",
        "<b>$1             1,200   3",
        "好                    0  40",
    ]


def test_notebook_view_escapes_labels(evaluation):
    assert (
        "<tr><td>&lt;b&gt;<span>$</span>1</td><td>1,200</td><td>3</td></tr>"
        in evaluation._repr_html_()
    )


def test_repr_of_large_scale_is_truncated():
    lines = repr(sfs.OrdinalClassifier(range(100)).evaluation).splitlines()
    assert (len(lines), lines[0].endswith("the first 21 of 100 classes")) == (23, True)


def test_pandas_frame_is_indexed_by_rating(evaluation):
    frame = evaluation.to_frame()
    assert (frame.index.name, frame.columns.name) == ("true", "predicted")
    assert (frame.loc["<b>$1", "好"], frame.loc["好", "<b>$1"]) == (3, 0)


def test_polars_frame_has_label_column(evaluation):
    assert evaluation.to_frame("polars").to_dict(as_series=False) == {
        "true": ["<b>$1", "好"],
        "predicted_<b>$1": [1_200, 0],
        "predicted_好": [3, 40],
    }


@pytest.mark.parametrize(
    ("excluded", "is_valid"),
    [([0, 0], True), ([300, 0], True), ([400, 0], False), ([9, 11], True), ([11, 11], False)],
)
def test_validity_depends_on_excluded_weight(excluded, is_valid):
    evaluation = Evaluation(np.array([[8.0, 2], [2, 8]]), Scale((1, 2)), np.array(excluded, float))
    assert evaluation.is_valid == is_valid
    assert evaluation.to_dict()["macro_mae"] == (0.2 if is_valid else None)


def test_invalid_evaluation_has_nan_measures_and_gives_reason():
    evaluation = Evaluation(np.eye(2), Scale((1, 2)), np.array([9.0, 9]))
    assert np.isnan([evaluation.macro_mae, evaluation.micro_mae, evaluation.quadratic_kappa]).all()
    reason = "not valid: 90.0% of the reviews came in runs of ratings"
    assert repr(evaluation).startswith(reason)
    assert reason in evaluation._repr_html_()


def test_repr_reports_excluded_fraction():
    caption = repr(Evaluation(np.eye(2), Scale((1, 2)), np.array([2.0, 0]))).splitlines()[0]
    assert caption.endswith("1.000; 50.0% of the reviews came in runs of ratings and are excluded")
