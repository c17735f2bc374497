"""A signal handler that raises, as that of Ctrl-C does, leaves a consistent model."""

import random
import signal
from contextlib import contextmanager, suppress

import pytest
from estimator_cases import CASES_BY_NAME, Review, generate_reviews, parametrize_cases

import stream_fs as sfs
from stream_fs.concurrency.signals import SignalDeferral

# Python discards a KeyboardInterrupt that arrives in a weak reference's callback, with a warning.
pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
requires_timer = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="requires setitimer")


@contextmanager
def install_handler(signal_number, handler):
    previous_handler = signal.signal(signal_number, handler)
    try:
        yield
    finally:
        signal.signal(signal_number, previous_handler)


@pytest.fixture(autouse=True)
def default_sigint_handler():
    """A test process that was started in the background ignores SIGINT."""
    with install_handler(signal.SIGINT, signal.default_int_handler):
        yield


def run_until_interrupted(function, delay_seconds):
    """Call `function`, and raise `KeyboardInterrupt` in it after a delay. Return whether it was."""
    with install_handler(signal.SIGALRM, signal.default_int_handler):
        try:
            signal.setitimer(signal.ITIMER_REAL, delay_seconds)
            function()
            signal.setitimer(signal.ITIMER_REAL, 0)
        except KeyboardInterrupt:
            return True
    return False


def count_interruptions(model, learn_remaining, review_count):
    """Train to the end, interrupting after random delays that grow while nothing is learned."""
    generator, max_delay, interruption_count = random.Random(0), 0.001, 0
    while (learned_count := model.n_reviews) < review_count:
        delay = generator.uniform(0.1, 1) * max_delay
        interruption_count += run_until_interrupted(learn_remaining, delay)
        max_delay = max_delay * 2 if model.n_reviews == learned_count else max_delay / 2
    return interruption_count


@requires_timer
@parametrize_cases(
    lambda case: case.is_trainable and hasattr(case.create(), "n_reviews"),
    quick_names=["rater-max_terms", "selector-max_terms", "classifier", "comparison"],
)
def test_interrupted_batch_resumes_exactly(case):
    reviews, model = generate_reviews(1_100), case.create()
    columns = case.convert_reviews(reviews)

    def learn_remaining():
        model.learn_many(*(column[model.n_reviews :] for column in columns))

    assert count_interruptions(model, learn_remaining, len(reviews)) > 0
    assert case.get_state(model) == case.get_state(case.train(reviews))


@requires_timer
def test_interrupted_background_tokenization_resumes_exactly():
    texts, ratings = zip(*sfs.simulated_reviews(12_000), strict=True)
    case = CASES_BY_NAME["rater-default"]
    model = case.create()

    def learn_remaining():
        model.learn_many(texts[model.n_reviews :], ratings[model.n_reviews :])

    assert count_interruptions(model, learn_remaining, len(texts)) > 3
    expected = case.train(list(map(Review, texts, ratings, strict=True)))
    assert case.get_state(model) == case.get_state(expected)


@requires_timer
def test_interrupted_single_calls_resume_exactly():
    case, reviews = CASES_BY_NAME["rater-max_terms"], generate_reviews(1_100)
    model = case.create()

    def learn_remaining():
        for review in reviews[model.n_reviews :]:
            case.process_one(model, review)

    assert count_interruptions(model, learn_remaining, len(reviews)) > 3
    assert case.get_state(model) == case.get_state(case.train(reviews))


@requires_timer
def test_interrupted_kernel_raises_keyboard_interrupt(texts, ratings):
    """Prediction does not defer signals, so they arrive while a kernel boxes its result."""
    model = sfs.ReviewRater()
    model.learn_many(texts, ratings)

    def predict_repeatedly():
        for _ in range(200):
            model.predict_many(texts)

    assert (
        sum(run_until_interrupted(predict_repeatedly, 0.0001 * step) for step in range(1, 60)) > 50
    )


def test_interrupted_refresh_completes_and_is_reported(texts, ratings):
    def score_and_interrupt(terms):
        signal.raise_signal(signal.SIGINT)
        return terms.df

    snapshots = []
    model = sfs.ReviewRater(score_and_interrupt, on_refresh=snapshots.append)
    with pytest.raises(KeyboardInterrupt):
        model.learn_many(texts, ratings)
    assert snapshots == [model.selector.snapshot]
    assert model.n_reviews == snapshots[0].n_reviews == 32
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_repeated_interrupt_stops_custom_method(texts, ratings):
    def score_and_interrupt_twice(terms):
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGINT)
        return terms.df

    model = sfs.ReviewRater(score_and_interrupt_twice)
    with pytest.raises(KeyboardInterrupt):
        model.learn_many(texts, ratings)
    assert (model.n_reviews, model.selector.snapshot) == (32, None)
    model.method = "df"
    model.learn_many(texts[32:], ratings[32:])
    assert model.selector.snapshot.n_reviews == 512


def test_every_deferred_handler_runs_once_on_exit():
    events = []
    with (
        install_handler(signal.SIGTERM, lambda *_: events.append("terminate")),
        suppress(KeyboardInterrupt),
    ):
        with SignalDeferral():
            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGINT):
                signal.raise_signal(number)
            events.append("body")
        events.append("not interrupted")
    assert events == ["body", "terminate"]
