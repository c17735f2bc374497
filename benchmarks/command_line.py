"""Measure the command line's throughput relative to the batch call, and its startup time."""

import os
import subprocess
import sys
from functools import partial
from itertools import cycle, islice

from harness import (
    create_temporary_directory,
    load_corpora,
    measure_median_seconds,
    parse_arguments,
    print_row,
    print_table_header,
    run_command,
    write_reviews,
)

import stream_fs as sfs


def report_throughput(texts, ratings, review_count, run_count, directory):
    def run_learn(source_path):
        (model_path := directory / "repeated.sfs").unlink(missing_ok=True)
        run_command("learn", source_path, "--model", model_path)

    texts, ratings = (list(islice(cycle(column), review_count)) for column in (texts, ratings))
    jobs = {"batch call": lambda: sfs.ReviewRater().predict_then_learn_many(texts, ratings)}
    for file_format in ("csv", "jsonl"):
        write_reviews(source_path := directory / f"repeated.{file_format}", texts, ratings)
        jobs[f"`stream-fs learn`, {file_format}"] = partial(run_learn, source_path)
    seconds = measure_median_seconds(jobs, run_count)
    for job, elapsed_seconds in seconds.items():
        print_row(job, f"{elapsed_seconds:.1f}", f"{seconds['batch call'] / elapsed_seconds:.0%}")


def report_startup_time(texts, ratings, run_count, directory):
    model = sfs.ReviewRater()
    model_path = directory / "model.sfs"
    source_path = directory / "one.csv"
    model.learn_many(texts, ratings)
    sfs.save(model, model_path)
    write_reviews(source_path, texts[:1], ratings[:1])
    run_predict = partial(run_command, "predict", source_path, "--model", model_path)
    import_command = [sys.executable, "-c", "import numba, river.metrics"]
    jobs = {"`import numba, river.metrics`": partial(subprocess.run, import_command, check=True)}
    seconds = measure_median_seconds(
        jobs | {"`stream-fs predict`, one review": run_predict}, 2 * run_count - 1
    )
    run_predict_uncached = partial(
        run_predict, env=os.environ | {"NUMBA_CACHE_DIR": str(directory / "empty_cache")}
    )
    seconds |= measure_median_seconds(
        {"`stream-fs predict`, empty kernel cache": run_predict_uncached}, 1
    )
    for job, elapsed_seconds in seconds.items():
        print_row(
            job, f"{elapsed_seconds:.2f}", f"{elapsed_seconds / next(iter(seconds.values())):.2f}×"
        )


if __name__ == "__main__":
    options = parse_arguments(__doc__, corpus_names=["hotels"], run_count=3)
    for name, texts, ratings in load_corpora(options):
        review_count = options.reviews or 1_000_000
        with create_temporary_directory() as directory:
            print_table_header(
                f"{name}, repeated to {review_count:,} reviews", "job", "seconds", "speed"
            )
            report_throughput(texts, ratings, review_count, options.runs, directory)
            print_table_header(f"Startup time, with a model of {name}", "job", "seconds", "time")
            report_startup_time(texts, ratings, options.runs, directory)
