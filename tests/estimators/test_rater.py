"""`ReviewRater`'s predictions and explanations."""

import pytest

import stream_fs as sfs


def test_untrained_model_predicts_middle_rating():
    model = sfs.ReviewRater()
    assert [model.predict_one(text) for text in ("", "anything")] == [3, 3]
    assert model.explain_one("anything") == {}
    assert model.predict_many([]) == model.predict_then_learn_many([], []) == []


def test_probabilities_follow_class_priors_and_macro_objective_removes_them():
    model = sfs.ReviewRater()
    model.learn_many([""] * 2_000, [1, 2, 3, 4, 5, 5, 5, 5, 5, 5] * 200)
    assert model.predict_proba_one("") == pytest.approx(
        {1: 0.1, 2: 0.1, 3: 0.1, 4: 0.1, 5: 0.6}, abs=0.02
    )
    assert model.predict_one("") == 3
    model.mutate({"objective": "micro"})
    assert model.predict_one("") == 5


def test_term_can_indicate_middle_rating():
    model = sfs.ReviewRater()
    model.learn_many(["awful", "okay", "superb"] * 100, [1, 3, 5] * 100)
    assert model.predict_proba_one("okay")[3] > 0.6


@pytest.mark.parametrize("scale", [(1, 2, 3, 4, 5), (5, 4, 3, 2, 1)])
def test_explain_one_returns_contributions_of_selected_terms(scale, texts, ratings):
    model = sfs.ReviewRater(scale=scale)
    model.learn_many(texts, ratings)
    contributions = model.explain_one("Excellent. Terrible. Xylophone. Tuesday")
    assert set(contributions) == {"excellent", "terrible", "tuesday"}
    assert contributions["terrible"] < 0 < contributions["excellent"]
    assert list(contributions)[-1] == "tuesday"


def test_single_term_contribution_equals_change_in_expected_rating(texts, ratings):
    model = sfs.ReviewRater(objective="micro")
    model.learn_many(texts, ratings)
    with_term, without_term = (
        sum(rating * probability for rating, probability in model.predict_proba_one(text).items())
        for text in ("useless", "")
    )
    assert model.explain_one("useless") == {"useless": pytest.approx(with_term - without_term)}


def test_refresh_keeps_retained_weights_and_initializes_added_terms(texts, ratings):
    model = sfs.ReviewRater(k=5, ngrams=1)
    model.learn_many(texts, ratings)
    retained_term = model.selector.refresh().terms[0]
    probabilities_before = model.predict_proba_one(retained_term)
    assert model.explain_one("watery") == {}
    model.mutate({"k": 1_000})
    assert "watery" in model.selector.refresh().added
    assert model.predict_proba_one(retained_term) == probabilities_before
    assert model.explain_one("watery")["watery"] < 0


def test_clone_has_mutated_parameters_and_no_state(texts, ratings):
    model = sfs.ReviewRater(scale={r: r * r for r in range(1, 6)}, stop_words=())
    model.learn_many(texts, ratings)
    model.selector.mutate({"k": 9})
    clone = model.clone()
    assert (clone.k, clone.scale, clone.selector.n_reviews) == (9, model.scale, 0)
