"""Batch invariance, resume, merge and copy, for every estimator in `estimator_cases.CASES`."""

import copy
import inspect
import pickle
from itertools import pairwise

import pytest
import strategies
from estimator_cases import (
    CASES,
    CASES_BY_NAME,
    RaterCase,
    Review,
    create_rater_case,
    generate_reviews,
    parametrize_cases,
)
from hypothesis import given
from hypothesis import strategies as st
from river import base, compose

import stream_fs as sfs
from stream_fs.integrations import sklearn as sklearn_integration

# Long enough for scheduled refreshes, evictions, a full sample and, with half_life=1.5, a rescale.
REVIEWS = generate_reviews(650)
# Includes empty batches, single reviews, and boundaries before and after the first snapshot.
BOUNDARIES = [0, 0, 1, 2, 10, 40, 41, 333, 333, 610, len(REVIEWS)]
# One case of each estimator runs by default; the variants are slow tests.
SAVED_NAMES = [
    "rater-max_terms",
    "selector-max_terms-half_life",
    "classifier",
    "prank-max_terms",
    "bag",
    "predictor",
    "pipeline",
]
QUICK_NAMES = [*SAVED_NAMES, "comparison", "sklearn-selector", "sklearn-classifier"]


def split_reviews(reviews, boundaries):
    return [reviews[start:stop] for start, stop in pairwise(boundaries)]


def convert_stream(stream):
    """Convert a stream from `strategies.streams` to reviews with text."""
    return [
        Review(
            ". ".join(term for term, count in term_counts.items() for _ in range(int(count))),
            None if class_index is None else class_index + 1,
            weight,
        )
        for term_counts, class_index, weight in stream
    ]


random_reviews = strategies.streams.map(convert_stream)


# Registry


def test_every_public_estimator_has_a_case():
    exported = [getattr(sfs, name) for name in sfs.__all__]
    exported += [
        value
        for name, value in vars(sklearn_integration).items()
        if not name.startswith("_")
        and inspect.isclass(value)
        and value.__module__ == sklearn_integration.__name__
    ]
    estimator_classes = {
        value
        for value in exported
        if inspect.isclass(value)
        and (
            issubclass(value, base.Estimator)
            or any(hasattr(value, name) for name in ("learn_many", "fit"))
        )
    }
    assert {type(case.create()) for case in CASES} == estimator_classes | {compose.Pipeline}
    assert len(CASES_BY_NAME) == len(CASES)


@parametrize_cases()
def test_case_declares_supported_operations(case):
    model = case.create()
    assert case.supports_merge == hasattr(model, "merge")
    assert case.supports_save == isinstance(model, base.Estimator)
    assert case.supports_clone == (hasattr(model, "clone") or hasattr(model, "get_params"))


@parametrize_cases(lambda case: case.is_trainable)
def test_state_detects_a_different_rating(case):
    """The contracts compare states, so they are vacuous if `get_state` ignores training."""
    first, second = (case.train([*REVIEWS[:5], Review("good", rating)]) for rating in (1, 5))
    assert case.get_state(first) != case.get_state(second)


# Batch invariance


def assert_batch_invariant(case, reviews, boundaries):
    single_model, batched_model = case.create(), case.create()
    expected = [output for review in reviews for output in case.process_one(single_model, review)]
    actual = [
        output
        for batch in split_reviews(reviews, boundaries)
        for output in case.process_many(batched_model, batch)
    ]
    assert actual == expected
    expected_state = case.get_state(single_model)
    assert case.get_state(batched_model) == expected_state
    assert case.get_state(case.train(reviews)) == expected_state


@parametrize_cases(lambda case: case.is_batch_invariant, quick_names=QUICK_NAMES)
def test_training_is_batch_invariant(case):
    assert_batch_invariant(case, REVIEWS, BOUNDARIES)


@parametrize_cases(
    lambda case: case.is_batch_invariant,
    quick_names=["rater-frequent_refresh"],
)
@given(reviews=random_reviews, boundaries=st.lists(st.integers(0, 14), max_size=4))
def test_training_is_batch_invariant_on_random_streams(case, reviews, boundaries):
    assert_batch_invariant(case, reviews, [0, *sorted(boundaries), 14])


@pytest.mark.slow
@pytest.mark.parametrize("refresh_every", ["auto", 50])
@pytest.mark.parametrize(
    ("method", "a"),
    [
        ("learned", None),
        ("rr-rankmerge-w", None),
        ("rr-ac-idf", "auto"),
        ("rr-rankmerge-w", "auto"),
    ],
)
def test_auxiliary_learners_are_batch_invariant_under_any_schedule(method, a, refresh_every):
    case = create_rater_case(method, method, 9, a=a, refresh_every=refresh_every)
    assert_batch_invariant(case, REVIEWS, BOUNDARIES)


def test_background_tokenization_is_batch_invariant():
    """A batch of 12,000 reviews has several chunks, which a second thread tokenizes."""
    reviews = [Review(*pair) for pair in sfs.simulated_reviews(12_000)]
    assert_batch_invariant(create_rater_case("large_batch", k=50), reviews, [0, len(reviews)])


@parametrize_cases(lambda case: case.supports_predict)
def test_prediction_is_batch_invariant_and_read_only(case):
    model = case.train(REVIEWS[:100])
    state_before = case.get_state(model)
    texts = ["", "xylophone", *(review.text for review in REVIEWS[90:110])]
    assert case.predict_many(model, texts) == [case.predict_one(model, text) for text in texts]
    assert case.get_state(model) == state_before


# Resume


def save_and_load(model, directory):
    sfs.save(model, directory / "model.sfs")
    return sfs.load(str(directory / "model.sfs"))


@parametrize_cases(lambda case: case.supports_save, quick_names=SAVED_NAMES)
def test_resumed_run_equals_uninterrupted_run(case, tmp_path):
    uninterrupted, resumed = case.create(), case.create()
    for batch in split_reviews(REVIEWS, BOUNDARIES):
        resumed = save_and_load(resumed, tmp_path)
        # The single-review and batch APIs have separate caches, so both run after a load.
        for review in batch[:1]:
            assert case.process_one(resumed, review) == case.process_one(uninterrupted, review)
        assert case.process_many(resumed, batch[1:]) == case.process_many(uninterrupted, batch[1:])
    assert case.get_state(resumed) == case.get_state(uninterrupted)


# Merge


def assert_merge_adds_counts(case, shards, terms):
    """Compare the merged counts with the sum of those of one uncapped model for each shard."""
    merged, other = (case.train(shard) for shard in shards)
    other_state = pickle.dumps(other)
    merged.merge(other)
    assert pickle.dumps(other) == other_state

    uncapped_selectors = []
    for shard in shards:
        uncapped = case.create()
        uncapped.max_terms = None
        case.learn_many(uncapped, shard)
        uncapped_selectors.append(case.get_selector(uncapped))

    selector = case.get_selector(merged)
    assert selector.n_reviews == selector.snapshot.n_reviews == sum(map(len, shards))
    assert selector.n_terms <= selector.max_terms
    for term in terms:
        expected_count = sum(sum(uncapped.counts(term)) for uncapped in uncapped_selectors)
        undercount = expected_count - sum(selector.counts(term))
        assert -1e-9 < undercount < selector.missed(term) + 1e-9
    assert selector.n_evicted > 0 or selector.max_missed == 0


@parametrize_cases(lambda case: case.supports_merge)
def test_merge_adds_counts_within_eviction_bound(case):
    shards = REVIEWS[:70], REVIEWS[70:200]
    terms = sfs.BagOfTerms().transform_one(". ".join(review.text for review in REVIEWS[60:80]))
    assert_merge_adds_counts(case, shards, terms)


@parametrize_cases(
    lambda case: case.supports_merge,
    quick_names=["selector-max_terms", "selector-max_terms-half_life"],
)
@given(shards=st.tuples(random_reviews, random_reviews))
def test_merge_adds_counts_on_random_streams(case, shards):
    terms = sfs.BagOfTerms().transform_one(". ".join(strategies.TERMS))
    assert_merge_adds_counts(case, shards, terms)


@pytest.mark.parametrize(
    "name", ["selector-frequent_refresh", "rater-default", "rater-micro", "rater-manual_refresh"]
)
def test_merge_selects_same_terms_as_single_pass(name):
    """This requires no eviction, decay, sample or auxiliary learner: those depend on order."""
    case = CASES_BY_NAME[name]
    merged = case.train(REVIEWS[:70])
    merged.merge(case.train(REVIEWS[70:200]))
    expected = case.get_selector(case.train(REVIEWS[:200])).refresh()
    actual = case.get_selector(merged).snapshot
    assert actual.terms == expected.terms
    assert actual.scores == pytest.approx(expected.scores, rel=1e-9)


@parametrize_cases(lambda case: isinstance(case, RaterCase))
def test_merge_adds_evaluations(case):
    merged, other = case.train(REVIEWS[:40]), case.train(REVIEWS[40:100])
    expected = merged.evaluation.confusion + other.evaluation.confusion
    merged.merge(other)
    assert merged.evaluation.confusion.tolist() == expected.tolist()


@parametrize_cases(lambda case: case.supports_merge)
def test_merged_model_resumes_and_shares_no_state(case, tmp_path):
    merged, other = case.train(REVIEWS[:40]), case.train(REVIEWS[40:100])
    other_state = case.get_state(other)
    merged.merge(other)
    resumed = save_and_load(merged, tmp_path)
    batch = REVIEWS[100:170]
    assert case.process_many(resumed, batch) == case.process_many(merged, batch)
    assert case.get_state(resumed) == case.get_state(merged)
    assert case.get_state(other) == other_state


@parametrize_cases(lambda case: case.supports_merge)
def test_merge_rejects_self_and_other_classes(case):
    model = case.train(REVIEWS[:5])
    state_before = case.get_state(model)
    for other in (model, sfs.OrdinalClassifier()):
        with pytest.raises(sfs.SettingError, match="merge"):
            model.merge(other)
    assert case.get_state(model) == state_before


# Copy


def assert_copy_is_equal_and_independent(case, copy_model):
    original = case.create()
    for batch in split_reviews(REVIEWS, [0, 10, 100, 170]):
        state_before = case.get_state(original)
        duplicate = copy_model(original)
        actual = case.process_many(duplicate, batch)
        assert case.get_state(original) == state_before
        assert actual == case.process_many(original, batch)
        assert case.get_state(duplicate) == case.get_state(original)


@parametrize_cases(quick_names=QUICK_NAMES)
def test_deepcopy_is_equal_and_independent(case):
    assert_copy_is_equal_and_independent(case, copy.deepcopy)


@parametrize_cases(quick_names=QUICK_NAMES)
def test_unpickled_copy_is_equal_and_independent(case):
    assert_copy_is_equal_and_independent(case, lambda model: pickle.loads(pickle.dumps(model)))


@parametrize_cases(lambda case: case.supports_save, quick_names=["rater-default", "classifier"])
def test_clone_with_attributes_is_equal_and_independent(case):
    assert_copy_is_equal_and_independent(case, lambda model: model.clone(include_attributes=True))


@parametrize_cases(lambda case: case.supports_clone and case.is_trainable)
def test_clone_equals_new_model(case):
    original = case.train(REVIEWS[:40])
    clone = case.clone(original)
    assert case.get_state(clone) == case.get_state(case.create())
    case.learn_many(clone, REVIEWS[:40])
    assert case.get_state(clone) == case.get_state(original)


@parametrize_cases(lambda case: not case.is_trainable)
def test_clone_keeps_parameters(case):
    original = case.create()
    assert repr(case.clone(original)) == repr(original)
