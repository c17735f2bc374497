"""Time each method and each interface relative to one Vowpal Wabbit run."""

import json
from functools import partial

import pandas as pd
from baselines import VowpalWabbit
from confluent_kafka import Producer
from harness import (
    create_pipeline,
    create_temporary_directory,
    load_corpora,
    measure_median_seconds,
    parse_arguments,
    print_row,
    run_command,
    write_reviews,
)

import stream_fs as sfs
from stream_fs.scores import METHODS


def predict_then_learn_batches(model, texts, ratings, batch_size=1_000):
    for start in range(0, len(texts), batch_size):
        model.predict_many(texts[start : start + batch_size])
        model.learn_many(texts[start : start + batch_size], ratings[start : start + batch_size])


def create_mock_topic(lines):
    """Produce `lines` to librdkafka's mock broker, which retains about 5 MB per partition."""
    producer = Producer({"test.mock.num.brokers": 1, "log_level": 0, "compression.type": "zstd"})
    for index, line in enumerate(lines):
        producer.produce("reviews", line, partition=index % 4)
        producer.poll(0)
    producer.flush()
    [broker] = producer.list_topics().brokers.values()
    return producer, f"kafka://{broker.host}:{broker.port}/reviews"


def create_jobs(texts, ratings, directory):
    source_path = directory / "reviews.jsonl"
    saved_model_path = directory / "saved.sfs"
    new_model_path = directory / "new.sfs"
    write_reviews(source_path, texts, ratings)
    trained_model = sfs.ReviewRater()
    trained_model.learn_many(texts, ratings)
    series = pd.Series(texts), pd.Series(ratings)

    def run_batch(method, X=texts, y=ratings):
        sfs.ReviewRater(method).predict_then_learn_many(X, y)

    def run_learn(*arguments, **run_options):
        new_model_path.unlink(missing_ok=True)
        return run_command("learn", *arguments, "--model", new_model_path, **run_options)

    def run_learn_from_kafka(producer, url):
        summary = json.loads(run_learn(url, "--until-end", "--json"))
        if (review_count := summary["reviews"] + summary["skipped"]) < len(texts):
            raise SystemExit(f"The broker retained only {review_count:,} reviews; lower --reviews")

    sfs.save(trained_model, saved_model_path)
    return {
        "baseline": VowpalWabbit(texts, ratings, directory).run,
        **{f"`predict_then_learn_many`, `{name}`": partial(run_batch, name) for name in METHODS},
        "`predict_then_learn_many`, pandas": partial(run_batch, "rr-igor", *series),
        "pipeline, lists of 1,000": lambda: predict_then_learn_batches(
            create_pipeline(), texts, ratings
        ),
        "`save`": partial(sfs.save, trained_model, saved_model_path),
        "`load`": partial(sfs.load, saved_model_path),
        "`stream-fs learn`": partial(run_learn, source_path),
        "`stream-fs learn -`": lambda: run_learn("-", input=source_path.read_bytes()),
        "`stream-fs learn kafka://`": partial(
            run_learn_from_kafka, *create_mock_topic(source_path.read_text().splitlines())
        ),
        "`stream-fs predict`": partial(
            run_command, "predict", source_path, "--model", saved_model_path
        ),
    }


if __name__ == "__main__":
    options = parse_arguments(__doc__, corpus_names=["tablets"], run_count=3)
    for name, texts, ratings in load_corpora(options):
        with create_temporary_directory() as directory:
            seconds = measure_median_seconds(create_jobs(texts, ratings, directory), options.runs)
        baseline_seconds = seconds.pop("baseline")
        print(f"\n{name}, {len(texts):,} reviews; Vowpal Wabbit takes {baseline_seconds:.2f} s.\n")
        print_row("interface", "seconds", "speed", header=True)
        for job, elapsed_seconds in seconds.items():
            print_row(job, f"{elapsed_seconds:.2f}", f"{baseline_seconds / elapsed_seconds:.2f}×")
