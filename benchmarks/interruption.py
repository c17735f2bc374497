"""Measure the delay of Ctrl-C during `learn_many`, and of a prediction from another thread."""

import random
import signal
import threading
import time
from functools import partial

import numpy as np
from harness import (
    load_corpora,
    measure_median_seconds,
    parse_arguments,
    print_row,
    print_table_header,
)

import stream_fs as sfs

# Each model, and the maximum number of reviews that it learns.
MODELS = {"`ReviewRater()`": (sfs.ReviewRater, None), "`Comparison()`": (sfs.Comparison, 20_000)}


def measure_interrupt_delay(model, texts, ratings, wait_seconds):
    """Train in a loop, and return the seconds from a signal to its `KeyboardInterrupt`."""
    signal_time = time.perf_counter() + wait_seconds
    try:
        signal.setitimer(signal.ITIMER_REAL, wait_seconds)
        while time.perf_counter() < signal_time + 60:
            model.learn_many(texts, ratings)
    except KeyboardInterrupt:
        return time.perf_counter() - signal_time
    raise SystemExit("the signal did not interrupt training")


def measure_prediction_delays(texts, ratings):
    """Return the seconds of each `predict_one` while another thread trains the model."""
    model, delays = sfs.ReviewRater(), []
    trainer = threading.Thread(target=model.learn_many, args=(texts, ratings))
    trainer.start()
    while trainer.is_alive() or not delays:
        start_time = time.perf_counter()
        model.predict_one(texts[len(delays) % len(texts)])
        delays.append(time.perf_counter() - start_time)
        time.sleep(0.005)
    return delays


def print_delays(name, job, delays):
    print_row(name, job, *(f"{1e3 * delay:,.0f}" for delay in np.percentile(delays, [50, 100])))


if __name__ == "__main__":
    options = parse_arguments(__doc__, corpus_names=["hotels"], run_count=30)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    generator = random.Random(0)
    print_table_header("Delays", "corpus", "job", "median, ms", "maximum, ms")
    for name, texts, ratings in load_corpora(options):
        for label, (create_model, size) in MODELS.items():
            columns = texts[:size], ratings[:size]
            [seconds] = measure_median_seconds(
                {label: partial(create_model().learn_many, *columns)}, 1
            ).values()
            wait_times = (generator.uniform(0.01, 1) * seconds for _ in range(options.runs))
            delays = [
                measure_interrupt_delay(create_model(), *columns, each) for each in wait_times
            ]
            print_delays(name, f"Ctrl-C, {label}", delays)
        print_delays(
            name, "`predict_one` during training", measure_prediction_delays(texts, ratings)
        )
