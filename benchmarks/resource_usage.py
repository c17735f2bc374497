"""Measure refresh time, prediction latency, peak memory, single-core speed and scaling."""

import os
import sys
import time
from functools import partial
from unittest.mock import patch

import baselines
import numpy as np
from harness import (
    CORPORA,
    create_temporary_directory,
    load_corpora,
    measure_median_seconds,
    measure_peak_megabytes,
    parse_arguments,
    print_row,
    print_table_header,
    write_reviews,
)

import stream_fs as sfs
from stream_fs.engine.selection import Selection


def train_rater(texts, ratings):
    model = sfs.ReviewRater()
    model.predict_then_learn_many(texts, ratings)
    return model


def measure_seconds(job):
    return measure_median_seconds({"job": job}, 1)["job"]


def measure_refresh_fraction(texts, ratings):
    refresh_seconds, refresh = [], Selection.refresh
    with patch.object(
        Selection,
        "refresh",
        lambda selection: refresh_seconds.append(measure_seconds(partial(refresh, selection))),
    ):
        total_seconds = measure_seconds(partial(train_rater, texts, ratings))
    return sum(refresh_seconds) / total_seconds


def measure_latencies(texts, ratings):
    """Train on the first 90% of `texts`; return `predict_one` latencies on the rest, in µs."""
    split_index, latencies = len(texts) * 9 // 10, []
    model = train_rater(texts[:split_index], ratings[:split_index])
    for text in texts[split_index:]:
        start = time.perf_counter()
        model.predict_one(text)
        latencies.append(time.perf_counter() - start)
    return np.array(latencies) * 1e6


def measure_on_one_core(jobs, run_count):
    """Time `jobs` pinned to one core. New threads inherit this thread's CPU affinity."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        return measure_median_seconds(jobs, run_count)
    finally:
        os.sched_setaffinity(0, cores)


def report_resource_usage(name, texts, ratings, run_count, directory):
    jobs = {"baseline": baselines.VowpalWabbit(texts, ratings, directory).run}
    baseline_seconds, model_seconds = measure_on_one_core(
        jobs | {"stream_fs": partial(train_rater, texts, ratings)}, run_count
    ).values()
    write_reviews(source_path := directory / "reviews.jsonl", texts, ratings)
    fractions = [measure_refresh_fraction(texts, ratings) for _ in range(run_count)]
    print_row(
        name,
        f"{np.median(fractions):.0%}",
        " / ".join(
            f"{latency:.0f}"
            for latency in np.percentile(measure_latencies(texts, ratings), [50, 99])
        ),
        f"{baseline_seconds / model_seconds:.2f}×",
        f"{measure_peak_megabytes('learn', source_path, '--model', directory / 'model.sfs'):.0f}",
    )


def report_scaling(name, texts, ratings, run_count):
    jobs = {
        repeat_count: partial(train_rater, texts * repeat_count, ratings * repeat_count)
        for repeat_count in (1, 2, 5, 10)
    }
    print_table_header(f"{name}, repeated", "reviews", "seconds", "µs per review")
    for repeat_count, seconds in measure_median_seconds(jobs, run_count).items():
        review_count = repeat_count * len(texts)
        print_row(f"{review_count:,}", f"{seconds:.2f}", f"{seconds / review_count * 1e6:.1f}")


if __name__ == "__main__":
    if sys.platform != "linux":
        raise SystemExit("Pinning to a core and reading peak memory need Linux.")
    options = parse_arguments(__doc__, corpus_names=(*CORPORA, "titles"), run_count=3)
    streams = list(load_corpora(options))
    columns = "refresh time", "`predict_one`, µs", "one core", "peak MB"
    print_table_header("Default parameters", "corpus", *columns)
    for stream in streams:
        with create_temporary_directory() as directory:
            report_resource_usage(*stream, options.runs, directory)
    report_scaling(*streams[0], options.runs)
