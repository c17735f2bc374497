"""The `Predictor` that `ReviewRater.export` returns."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
from estimator_cases import serialize_model

import stream_fs as sfs


@pytest.mark.parametrize("review_count", [0, 10, 600])
def test_predictor_matches_rater_at_export_time(review_count, texts, ratings, tmp_path):
    model = sfs.ReviewRater(k=40, ngrams=3, objective="micro")
    model.learn_many(texts[:review_count], ratings[:review_count])
    sfs.save(exported := model.export(), tmp_path / "predictor.sfs")
    if model.selector.snapshot is None:
        model.selector.refresh()
    expected = (
        model.predict_proba_many(texts),
        model.predict_many(texts),
        model.explain_one(texts[0]),
    )
    model.learn_many(texts, ratings)
    for predictor in (exported, sfs.load(tmp_path / "predictor.sfs")):
        actual = (
            predictor.predict_proba_many(texts),
            predictor.predict_many(texts),
            predictor.explain_one(texts[0]),
        )
        assert actual == expected
    with pytest.raises(sfs.SettingError, match="only predicts"):
        exported.learn_one("fine", 3)


def get_terms(predictor):
    vocabulary = predictor.engine.vocabulary
    return vocabulary.get_terms(np.arange(len(vocabulary)))


def assert_no_term_below_min_df(model):
    state_before = pickle.dumps(model)
    terms = get_terms(model.export())
    assert pickle.dumps(model) == state_before
    assert terms
    assert min(sum(model.selector.counts(term)) for term in terms) >= model.min_df
    return terms


@pytest.mark.parametrize("has_one_rating", [False, True])
@pytest.mark.parametrize(
    ("review_count", "parameters"),
    [
        (20, {}),
        (200, {"refresh_every": None}),
        (200, {"refresh_every": None, "method": "learned"}),
    ],
)
def test_export_without_snapshot_equals_export_after_refresh(
    review_count, parameters, has_one_rating, texts, ratings
):
    snapshots = []
    model = sfs.ReviewRater(k=50, **parameters)
    ratings = [5] * review_count if has_one_rating else ratings[:review_count]
    model.learn_many(texts[:review_count], ratings)
    assert_no_term_below_min_df(model)
    refreshed = copy.deepcopy(model)
    refreshed.selector.refresh()
    model.on_refresh = snapshots.append
    assert serialize_model(model.export()) == serialize_model(refreshed.export())
    assert model.selector.snapshot is None
    assert not snapshots


def test_export_of_empty_snapshot_has_no_terms():
    model = sfs.ReviewRater()
    model.learn_many(["Ask for Zelda", "Never again"], [5, 1])
    assert not model.selector.refresh()
    assert get_terms(model.export()) == []


@pytest.mark.parametrize("cause", ["unlearning", "decay", "min_df"])
def test_export_omits_selected_term_that_fell_below_min_df(cause, texts, ratings):
    model = sfs.ReviewRater(refresh_every=None, half_life=100 if cause == "decay" else None)
    model.learn_many([*texts[:50], *["Zelda"] * 3], [*ratings[:50], 1, 1, 1])
    model.selector.refresh()
    assert "zelda" in get_terms(model.export())
    if cause == "unlearning":
        model.unlearn_many(["Zelda"] * 2, [1, 1])
    elif cause == "decay":
        model.learn_many(texts[:100], ratings[:100])
    else:
        model.min_df = 4
    assert "zelda" in model.selector.snapshot
    assert "zelda" not in assert_no_term_below_min_df(model)
    assert model.export().predict_proba_one("Perfect") == model.predict_proba_one("Perfect")


@pytest.mark.parametrize("version", [1, 2, 3])
def test_export_of_old_model_has_no_term_below_min_df(version):
    model = sfs.load(Path(__file__).parents[1] / "fixtures" / f"version-{version}.sfs")
    model.min_df = min(sum(model.selector.counts(term)) for term in model.selector.snapshot) + 1
    assert len(assert_no_term_below_min_df(model)) < len(model.selector.snapshot)


def test_export_has_no_record_of_single_reviews(texts, ratings):
    model = sfs.ReviewRater(sample_size=10)
    model.learn_many(texts, ratings, review_id=range(len(texts)), t="2020-02-03")
    state = (predictor := model.export()).get_state()
    [learner] = state["components"]
    assert state.keys() == {"clock", "vocabulary", "keys", "table", "surges", "components"}
    assert state["table"] is state["surges"] is state["clock"]["latest_timestamp"] is None
    assert state["keys"]["count"] == len(learner["window_classes"]) == 0
    assert not learner["run_counts"][2:].any()
    assert predictor.evaluation.to_dict() == model.evaluation.to_dict()
