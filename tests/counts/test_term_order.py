"""No stored state has the word order of the reviews, and no result depends on the term ids."""

import copy
import pickle
import random
from pathlib import Path

import numpy as np
import pytest
from estimator_cases import generate_reviews, parametrize_cases, serialize_model
from hypothesis import given
from hypothesis import strategies as st

import stream_fs as sfs
from stream_fs.counts.vocabulary import Vocabulary
from stream_fs.integrations.sklearn import ReviewClassifier
from stream_fs.text.spans import pack_strings, unpack_strings

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures"
TEXT_MODELS = {
    "default": lambda **text: sfs.ReviewRater(**text),
    "no_refresh": lambda **text: sfs.ReviewRater(refresh_every=None, max_terms=60, **text),
    "sample": lambda **text: sfs.ReviewRater("dvs", 20, max_terms=60, sample_size=30, **text),
    "auxiliary": lambda **text: sfs.ReviewRater("rr-ac-idf", 9, a="auto", half_life=70, **text),
    "comparison": lambda **text: sfs.Comparison(["df", "mi"], [5, 50], max_terms=60, **text),
    "selector": lambda **_: sfs.BagOfTerms(1) | sfs.TermSelector(k=9, max_terms=60),
    "classifier": lambda **_: sfs.BagOfTerms(1) | sfs.OrdinalClassifier(max_terms=60),
    "prank": lambda **_: sfs.BagOfTerms(1) | sfs.PRank(),
}


def shuffle_words(texts, seed):
    """Return the texts with their words shuffled. Each has three more words that occur once."""
    rng = random.Random(seed)
    reviews = [[*text.split(), f"a{i}", f"b{i}", f"c{i}"] for i, text in enumerate(texts)]
    return [" ".join(rng.sample(words, len(words))) for words in reviews]


def get_engine(model):
    return model.engine if hasattr(model, "engine") else [*model.steps.values()][-1].engine


def assert_states_match(actual, expected):
    """Floats may differ by rounding, since a learner sums a review's terms in word order."""
    if isinstance(expected, dict):
        actual, expected = [*actual.values()], [*expected.values()]
    if isinstance(expected, list | tuple):
        for pair in zip(actual, expected, strict=True):
            assert_states_match(*pair)
    elif isinstance(expected, np.ndarray):
        np.testing.assert_allclose(actual, expected, rtol=1e-7, atol=1e-10)
    else:
        assert actual == expected


def get_stored_terms(state):
    bounds = np.cumulative_sum(state["lengths"], dtype=np.int64, include_initial=True)
    return unpack_strings(np.pad(state["text"], (0, 64)), bounds[:-1], bounds[1:])


@pytest.mark.parametrize("review_count", [10, 300])
@pytest.mark.parametrize("name", TEXT_MODELS)
def test_state_does_not_depend_on_word_order(name, review_count, texts, ratings):
    states = []
    for seed in (0, 1):
        model = TEXT_MODELS[name](ngrams=1, emphasis=False)
        shuffled = shuffle_words(texts[:review_count], seed)
        model.learn_many(shuffled, ratings[:review_count])
        states.append([get_engine(model).get_state()])
        if isinstance(model, sfs.ReviewRater):
            states[-1].append(model.export().get_state())
            other = model.clone()
            other.learn_many(shuffle_words(texts[-20:], seed), ratings[-20:])
            model.merge(other)
            states[-1].append(model.get_state())
    assert_states_match(*states)


def test_emphasis_does_not_record_order_of_new_words():
    states = []
    for sentence in ("zelda stole towels from room twelve", "room from zelda twelve towels stole"):
        model = sfs.ReviewRater(ngrams=1)
        model.learn_many(["fine", sentence], [5, 1])
        states.append(model.get_state())
    assert_states_match(*states)


def test_tracked_surges_do_not_depend_on_word_order(texts, ratings):
    states = []
    for complaint in ("lid cracked twice", "twice cracked lid"):
        model = sfs.ReviewRater(ngrams=1, emphasis=False)
        model.learn_many([*texts[:500], *[complaint] * 20], [*ratings[:500], *[1] * 20])
        states.append(model.get_state()["surges"])
    assert len(states[0]["tracked_ids"]) >= 3
    np.testing.assert_equal(*states)


@pytest.mark.parametrize("create", [*TEXT_MODELS.values(), ReviewClassifier])
def test_pickle_does_not_contain_sentence(create):
    words = ["zelda", "fitzgerald", "stole", "towels", "from", "room", "twelve", "yesterday"]
    model = create(ngrams=1)
    learn = model.fit if isinstance(model, ReviewClassifier) else model.learn_many
    learn([" ".join(words), "fine"], [1, 5])
    pickled = pickle.dumps(model)
    offsets = [pickled.index(word.encode()) for word in words]
    assert offsets != sorted(offsets)


@pytest.mark.parametrize("name", ["1", "2", "3", "3-export"])
def test_old_file_is_saved_in_storage_order(name):
    model = sfs.load(
        FIXTURE_DIRECTORY / f"version-{name}.sfs", tokenizer=str.split if "-" in name else None
    )
    vocabulary, state = model.engine.vocabulary, model.get_state()
    terms = get_stored_terms(state["vocabulary"])
    df = state["table"]["df"] if state["table"] else state["components"][0]["df"][1:]
    old_terms = vocabulary.get_terms(np.arange(len(vocabulary)))
    assert terms != old_terms
    assert sorted(terms) == sorted(old_terms)
    if not state["table"] or not state["table"]["totals"][-1]:  # `df` omits unrated reviews
        assert (np.diff(np.frexp(df)[1]) <= 0).all()


# Terms of equal length with the same first 15 bytes have equal hashes.
colliding_terms = st.builds(
    str.__add__, st.sampled_from(["", "x" * 15]), st.text("ab\0é", max_size=3)
)


@given(st.lists(colliding_terms, min_size=5, unique=True), st.randoms(use_true_random=False))
def test_storage_order_and_eviction_depend_only_on_terms(terms, rng):
    results = []
    for inserted in (terms, rng.sample(terms, len(terms))):
        vocabulary = Vocabulary(max_terms=4)
        vocabulary.add_packed(*pack_strings(inserted))
        df = np.array([1.0 + len(term) % 2 for term in inserted])
        stored_terms = get_stored_terms(vocabulary.get_state(vocabulary.get_storage_order(df)))
        assert sorted(stored_terms) == sorted(terms)
        vocabulary.evict(df, np.sort(vocabulary.get_ids(terms[: len(terms) % 6])))
        results.append((stored_terms, vocabulary.filter_known(terms), vocabulary.evictions.bound))
    assert results[0] == results[1]


def score_by_column_index(terms):
    return np.arange(len(terms.df)) / terms.df.sum()


@pytest.mark.parametrize("method", ["dvs", "laplacian", score_by_column_index])
def test_scores_of_fractional_counts_are_equal_after_renumbering(method, bags, ratings):
    rng, selector = random.Random(0), sfs.TermSelector(method)
    selector.learn_many([{term: rng.random() for term in bag} for bag in bags[:99]], ratings[:99])
    assert copy.deepcopy(selector).refresh() == selector.refresh()


@parametrize_cases(lambda case: case.supports_save, quick_names=["rater-max_terms", "predictor"])
def test_saving_a_copy_gives_equal_bytes(case):
    model = case.train(generate_reviews(200))
    assert serialize_model(copy.deepcopy(model)) == serialize_model(model)
