"""The estimators skip a review by its id, and the key store is bounded."""

import copy
import pickle
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pytest
from assertions import assert_rejected
from estimator_cases import serialize_model
from hypothesis import given
from hypothesis import strategies as st

import stream_fs as sfs
from stream_fs.engine import deduplication
from stream_fs.engine.deduplication import KeyStore
from stream_fs.engine.keys import FLAG_MASK, ReviewHashes


def generate_keys(count, seed=0):
    hashes = np.random.default_rng(seed).integers(1 << 64, size=(count, 1), dtype=np.uint64)
    return hashes & ~FLAG_MASK | np.uint64(1)


@pytest.mark.parametrize("estimator_class", [sfs.TermSelector, sfs.OrdinalClassifier, sfs.PRank])
def test_term_counts_are_compared_in_any_order(estimator_class):
    model = estimator_class()
    model.learn_one({"a": 1, "b": 2}, 5, review_id=1)
    model.learn_many([{"b": 2, "a": 1}, {"a": 2, "b": 1}, {}], [5] * 3, review_id=[1, 1, 1])
    assert model.n_reviews == 3


def test_only_same_id_text_and_rating_is_duplicate():
    model, text = sfs.ReviewRater(), "A text of well over six words, every time"
    for arguments, expected_count in [
        ((text, 5, "7"), 1),
        ((text, 5, 7), 1),
        ((text, 5, 7.0), 1),
        ((text, 4, 7), 2),
        (("Edited", 5, 7), 3),
        ((text, 5, uuid.UUID(int=8)), 4),
        ((text, 5, None), 5),
        ((text, 5, float("nan")), 6),
        ((text, 5, ""), 7),
        ((text, 5, np.int64(2**62)), 8),
        ((text, 5, np.int64(2**62 + 1)), 9),
    ]:
        model.learn_one(*arguments[:2], review_id=arguments[2])
        assert model.n_reviews == expected_count


@given(indices=st.lists(st.integers(0, 60), max_size=90), size=st.integers(1, 40))
def test_duplicates_change_nothing_at_any_batch_size(indices, size, texts, ratings):
    def read_columns(indices):
        return [texts[i] for i in indices], [ratings[i] for i in indices]

    expected, model, predictions = sfs.ReviewRater(max_terms=80), sfs.ReviewRater(max_terms=80), []
    expected_predictions, seen = [], set()
    for index in indices:
        expected_predictions.append(expected.predict_one(texts[index]))
        if index not in seen:
            seen.add(index)
            expected.learn_one(texts[index], ratings[index], review_id=index)
    batch_model = sfs.ReviewRater(max_terms=80)
    for start in range(0, len(indices), size):
        part = indices[start : start + size]
        predictions += model.predict_then_learn_many(*read_columns(part), review_id=part)
        batch_model.learn_many(*read_columns(part), review_id=part)
    assert predictions == expected_predictions
    assert serialize_model(model) == serialize_model(batch_model) == serialize_model(expected)


def test_interrupted_call_stores_only_learned_keys(texts, ratings):
    def interrupt(snapshot):
        raise KeyboardInterrupt

    model = sfs.ReviewRater(on_refresh=interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.learn_many(texts, ratings, review_id=range(600))
    assert 0 < model.n_reviews < 600
    model.on_refresh = None
    model.learn_many(texts, ratings, review_id=range(600))
    assert model.n_reviews == 600


def test_keys_survive_copies_and_merges(tmp_path, texts, ratings):
    left, right = sfs.ReviewRater(), sfs.ReviewRater()
    left.learn_many(texts[:300], ratings[:300], review_id=range(300))
    right.learn_many(texts[300:], ratings[300:], review_id=range(300, 600))
    left.merge(right)
    sfs.save(left, tmp_path / "m.sfs")
    for model in (
        sfs.load(tmp_path / "m.sfs"),
        copy.deepcopy(left),
        pickle.loads(pickle.dumps(left)),
    ):
        model.learn_many(texts, ratings, review_id=range(600))
        assert model.n_reviews == 600
    with pytest.warns(UserWarning, match="about 300 of the reviews"):
        left.merge(right)


def test_pipeline_passes_id_and_timestamp_to_each_step():
    model = sfs.BagOfTerms() | sfs.TermSelector() | sfs.OrdinalClassifier()
    for _ in range(2):
        model.learn_one("Lovely", 5, review_id="a", t="2024-03-01", group="3.1")
    assert model["TermSelector"].n_reviews == model["OrdinalClassifier"].n_reviews == 1


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series])
def test_ids_come_in_any_container(container):
    model = sfs.ReviewRater()
    model.learn_many(["good"] * 3, [5] * 3, review_id=container([1, 2, 1]), group="3.1")
    assert model.n_reviews == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"review_id": [1]}, "2 reviews but 1 values of review_id"),
        ({"review_id": "ab"}, "one item per review"),
        ({"review_id": [1, {}]}, "index 1: review_id must be a string or a number"),
        ({"group": ["a", "b", "c"]}, "2 reviews but 3 values of group"),
    ],
)
def test_invalid_labels_are_rejected(arguments, message):
    with assert_rejected(model := sfs.ReviewRater(), message):
        model.learn_many(["good", "bad"], [5, 1], **arguments)


def test_store_drops_oldest_keys_first(monkeypatch):
    monkeypatch.setattr(deduplication, "MAX_KEYS", 2_000)
    store, keys = KeyStore(), generate_keys(5_000)
    assert not store.add(keys).any()
    assert 1_750 <= len(store) <= 2_000
    assert store.find_known(keys).tolist() == [False] * (5_000 - len(store)) + [True] * len(store)
    assert not store.has_all_ids


def test_store_takes_at_most_16_bytes_per_key():
    store = KeyStore()
    for seed in range(100):
        store.add(generate_keys(1_000, seed))
        assert store._entries.nbytes + store._slots.nbytes <= 16 * len(store)


@pytest.mark.parametrize(
    ("text", "is_long"),
    [
        ("It isn't bad at all", False),
        ("It isn't bad at all, really", True),
        ("good - - - - - - 👍 👍 👍 👍 👍 👍", False),
        ("非常好看的电影", False),
        ("非常好看的电影，值得再看一遍", True),
        ("ดีมาก", False),
        ("สินค้าดีมากส่งเร็วแพ็คดีราคาถูกคุณภาพเกินราคา", True),
        ("x" * 200, False),
    ],
)
def test_six_words_make_text_long(text, is_long):
    assert ReviewHashes.from_columns([text], np.array([0]), None).is_long.tolist() == [is_long]


def test_stored_hashes_are_stable():
    hashes = ReviewHashes.from_columns(["a", "b\r\n", "é", "d", "e"], np.arange(5), list("12345"))
    hashes.hash_windows()
    hashes.hash_times(np.arange(5.0), True)
    assert hashes.build_keys(np.array([1]))[0].tolist() == [
        8167638196314959873,
        3702376645082637344,
        0,
        17255289678792677440,
        0,
        0,
        0,
    ]
    assert sfs.ReviewRater().engine.tokenizer.tokenize_one("So soft").hash_reviews().tolist() == [
        7150688237709125630
    ]
