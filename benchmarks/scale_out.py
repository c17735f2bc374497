"""Measure the holdout error and time of Dask training and `merge`, against a single stream."""

import math
from functools import partial

import numpy as np
from harness import (
    compute_macro_mae,
    create_temporary_directory,
    load_corpora,
    measure_median_seconds,
    parse_arguments,
    print_row,
    print_table_header,
)

import stream_fs as sfs
from stream_fs.integrations.dask import learn_shards, open_client
from stream_fs.reviews import batch_reviews
from stream_fs.training.shards import open_shard_writer

SHARD_COUNTS = (2, 8)
# Small corpora use several folds, so that about HOLDOUT_SIZE reviews are held out in total.
HOLDOUT_SIZE = 20_000


def train_single_stream(reviews):
    model = sfs.ReviewRater()
    model.learn_many(*zip(*reviews, strict=True))
    return model


def train_on_dask(reviews, shard_count, client):
    """Write `reviews` to shard files and train on them, as `stream-fs learn --workers` does."""
    model = sfs.ReviewRater()
    with (
        create_temporary_directory() as directory,
        open_shard_writer(directory / "shards", shard_count) as shard_writer,
    ):
        for batch in batch_reviews(reviews, model.config.scale):
            shard_writer.write_batch(batch)
        learn_shards(model, shard_writer.shards, client)
    return model


def train_and_merge(reviews, shard_count):
    model = sfs.ReviewRater()
    for index in range(shard_count):
        model.merge(train_single_stream(reviews[index::shard_count]))
    return model


def measure_holdout_errors(reviews, fold, client):
    """Hold out every fifth review; return the single-stream error, then Dask's and merge's."""
    texts, ratings = zip(*reviews[fold::5], strict=True)
    training_reviews = [review for index, review in enumerate(reviews) if index % 5 != fold]
    trainers = [
        partial(train, training_reviews, shard_count)
        for shard_count in SHARD_COUNTS
        for train in (partial(train_on_dask, client=client), train_and_merge)
    ]
    models = (train() for train in (partial(train_single_stream, training_reviews), *trainers))
    return [compute_macro_mae(ratings, model.predict_many(texts)) for model in models]


if __name__ == "__main__":
    options = parse_arguments(__doc__, run_count=3)
    streams = {name: list(zip(*stream, strict=True)) for name, *stream in load_corpora(options)}
    with open_client(2) as two_worker_client, open_client(1) as one_worker_client:
        title = "Holdout macro MAE, and the relative difference for Dask / merge"
        print_table_header(
            title,
            "corpus",
            "single stream",
            *(f"{shard_count} shards" for shard_count in SHARD_COUNTS),
        )
        for name, reviews in streams.items():
            folds = range(min(math.ceil(5 * HOLDOUT_SIZE / len(reviews)), 5) if options.data else 1)
            single_stream_error, *sharded_errors = np.mean(
                [measure_holdout_errors(reviews, fold, two_worker_client) for fold in folds], axis=0
            )
            differences = np.reshape(sharded_errors, (-1, 2)) / single_stream_error - 1
            print_row(
                name,
                f"{single_stream_error:.3f}",
                *(
                    f"{dask_difference:+.1%} / {merge_difference:+.1%}"
                    for dask_difference, merge_difference in differences
                ),
            )
        train_on_dask(reviews[:100], 2, one_worker_client)  # the worker's imports are not timed

        name, reviews = max(streams.items(), key=lambda item: len(item[1]))
        columns = "reviews", "single stream", "one worker", "two workers", "speed-up"
        print_table_header(f"Seconds on {name}, repeated four times, in two shards", *columns)
        repeated_reviews = reviews * 4
        jobs = {"single": partial(train_single_stream, repeated_reviews)}
        jobs |= {
            client: partial(train_on_dask, repeated_reviews, 2, client)
            for client in (one_worker_client, two_worker_client)
        }
        seconds = measure_median_seconds(jobs, options.runs)
        cells = (f"{elapsed_seconds:.1f}" for elapsed_seconds in seconds.values())
        print_row(
            f"{len(repeated_reviews):,}",
            *cells,
            f"{seconds[one_worker_client] / seconds[two_worker_client]:.2f}×",
        )
