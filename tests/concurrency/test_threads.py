"""Concurrent readers of a model that is learning."""

import copy
import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from estimator_cases import generate_reviews, parametrize_cases

import stream_fs as sfs


def test_concurrent_readers_observe_only_consistent_states(tmp_path):
    texts, ratings = zip(*sfs.simulated_reviews(3_000), strict=True)
    texts = [f"{text} Order{index}" for index, text in enumerate(texts)]
    parameters = {"k": 30, "max_terms": 150, "refresh_every": 50}
    probe_text = "It is good, perfect, flat"
    reference_model = sfs.ReviewRater(**parameters)
    valid_states = {tuple(reference_model.predict_proba_one(probe_text).values())}
    for text, rating in zip(texts, ratings, strict=True):
        reference_model.learn_one(text, rating)
        valid_states.add(tuple(reference_model.predict_proba_one(probe_text).values()))
        if reference_model.selector.snapshot is None:  # an export then selects its own terms
            valid_states.add(tuple(reference_model.export().predict_proba_one(probe_text).values()))

    model, training_finished = sfs.ReviewRater(**parameters), threading.Event()

    def save_and_load():
        sfs.save(model, tmp_path / "m")
        return sfs.load(tmp_path / "m")

    def collect_states(get_model):
        observed_states = set()
        while not training_finished.is_set():
            observed_states.add(tuple(get_model().predict_proba_one(probe_text).values()))
        return observed_states

    with ThreadPoolExecutor(3) as executor:
        futures = [
            executor.submit(collect_states, get_model)
            for get_model in (lambda: model, model.export, save_and_load)
        ]
        try:
            model.learn_many(texts, ratings)
        finally:
            training_finished.set()
    for future in futures:
        assert len(future.result()) > 5
        assert future.result() <= valid_states
    assert model.predict_proba_one(probe_text) == reference_model.predict_proba_one(probe_text)


def test_on_refresh_can_wait_for_predicting_thread(texts, ratings):
    with ThreadPoolExecutor(1) as executor:
        predictions = []
        model = sfs.ReviewRater(
            on_refresh=lambda _: predictions.append(
                executor.submit(model.predict_one, "good").result(timeout=9)
            )
        )
        model.learn_many(texts[:64], ratings[:64])
    assert len(predictions) == 2


def observe_during_training(case, observe):
    """Return the results of calling `observe(model)` repeatedly while another thread trains it."""
    model, observations = case.create(), []
    X, y, w = case.convert_reviews(generate_reviews(1_500))
    with ThreadPoolExecutor(1) as executor:
        while len(observations) < 4:
            training = executor.submit(model.learn_many, X, y, w)
            while not training.done() and len(observations) < 4:
                observations.append(observe(model))
            training.result()
    return observations


def train_on_prefix(case, review_count):
    reviews = generate_reviews(1_500)
    return case.train((reviews * (review_count // len(reviews) + 1))[:review_count])


def has_engine(case):
    return case.is_trainable and hasattr(case.create(), "n_reviews")


QUICK_NAMES = ["rater-max_terms", "classifier-max_terms-half_life", "comparison"]


@parametrize_cases(has_engine, quick_names=QUICK_NAMES)
@pytest.mark.parametrize(
    "copy_model",
    [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))],
    ids=["deepcopy", "pickle"],
)
def test_copy_during_training_is_consistent(case, copy_model):
    for duplicate in observe_during_training(case, copy_model):
        assert case.get_state(duplicate) == case.get_state(
            train_on_prefix(case, duplicate.n_reviews)
        )


@pytest.mark.skipif(not hasattr(os, "fork"), reason="requires fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
@parametrize_cases(has_engine, quick_names=QUICK_NAMES)
def test_fork_during_training_is_consistent(case, tmp_path):
    def fork_model(model):
        if (process_id := os.fork()) == 0:
            try:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(20)  # ends a deadlocked child
                (tmp_path / "state").write_bytes(
                    pickle.dumps((model.n_reviews, case.get_state(model)))
                )
                os._exit(0)
            finally:
                os._exit(1)
        assert os.waitpid(process_id, 0)[1] == 0
        return pickle.loads((tmp_path / "state").read_bytes())

    for review_count, state in observe_during_training(case, fork_model):
        assert state == case.get_state(train_on_prefix(case, review_count))


def test_opposite_merges_do_not_deadlock():
    first, second = sfs.TermSelector(), sfs.TermSelector()
    threads = [
        threading.Thread(target=lambda a=a, b=b: [a.merge(b) for _ in range(200)], daemon=True)
        for a, b in ((first, second), (second, first))
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(30)
    assert first.snapshot.version == second.snapshot.version == 200


@parametrize_cases(lambda case: case.is_trainable)
def test_model_unpickled_from_read_only_buffers_can_learn(case):
    reviews, buffers = generate_reviews(200), []
    model = case.train(reviews[:100])
    pickled = pickle.dumps(model, protocol=5, buffer_callback=buffers.append)
    duplicate = pickle.loads(pickled, buffers=[bytes(buffer.raw()) for buffer in buffers])
    assert case.process_many(duplicate, reviews[100:]) == case.process_many(model, reviews[100:])
    assert case.get_state(duplicate) == case.get_state(model)


@pytest.mark.slow
def test_joblib_workers_predict_from_memory_mapped_arrays(texts, ratings):
    model = sfs.ReviewRater()
    model.learn_many(texts, ratings)
    tasks = (joblib.delayed(model.predict_many)(part) for part in (texts[:300], texts[300:]))
    first, second = joblib.Parallel(n_jobs=2, max_nbytes=1)(tasks)
    assert first + second == model.predict_many(texts)
