"""Measure each Python interface's speed as a multiple of its baseline's in the same run."""

from functools import partial

import baselines
from harness import (
    CORPORA,
    create_pipeline,
    create_temporary_directory,
    load_corpora,
    measure_median_seconds,
    parse_arguments,
    predict_then_learn_each,
    print_row,
    print_table_header,
)
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import mutual_info_classif

import stream_fs as sfs
from stream_fs.integrations.sklearn import SelectTerms

# Slow baselines, and the jobs compared with them, run on a prefix of the corpus.
MEDIUM_SAMPLE_SIZE, SMALL_SAMPLE_SIZE = 10_000, 1_000
# (stream_fs job, baseline job, target speed ratio)
COMPARISONS = (
    ("batch, bigrams", "Vowpal Wabbit, bigrams", 2),
    ("batch, unigrams", "Vowpal Wabbit, unigrams", 2),
    ("batch, bigrams", "scikit-learn SGD", 8),
    ("`predict_many`", "Vowpal Wabbit `-t`", 2),
    ("rater, per review", "river softmax", 15),
    ("pipeline, per review", "river softmax", 3),
    ("pipeline, small sample", "river `SelectKBest`", 20),
    ("`SelectTerms`", "`mutual_info_classif`", 100),
)


def create_fast_jobs(texts, ratings, directory):
    def run_batch(ngrams):
        sfs.ReviewRater(ngrams=ngrams).predict_then_learn_many(texts, ratings)

    baseline, trained_model = baselines.VowpalWabbit(texts, ratings, directory), sfs.ReviewRater()
    baseline.run(save=True)
    trained_model.learn_many(texts, ratings)
    return {
        "batch, bigrams": partial(run_batch, 2),
        "Vowpal Wabbit, bigrams": baseline.run,
        "batch, unigrams": partial(run_batch, 1),
        "Vowpal Wabbit, unigrams": partial(baseline.run, bigrams=False),
        "`predict_many`": partial(trained_model.predict_many, texts),
        "Vowpal Wabbit `-t`": baseline.predict,
    }


def create_slow_jobs(texts, ratings):
    def create_per_review_job(create_model, review_count):
        return lambda: predict_then_learn_each(
            create_model(), texts[:review_count], ratings[:review_count]
        )

    X = CountVectorizer(binary=True).fit_transform(texts[:SMALL_SAMPLE_SIZE])
    y = ratings[:SMALL_SAMPLE_SIZE]
    return {
        "scikit-learn SGD": partial(baselines.run_hashed_sgd, texts, ratings),
        "rater, per review": create_per_review_job(sfs.ReviewRater, MEDIUM_SAMPLE_SIZE),
        "river softmax": create_per_review_job(baselines.create_river_softmax, MEDIUM_SAMPLE_SIZE),
        "pipeline, per review": create_per_review_job(create_pipeline, MEDIUM_SAMPLE_SIZE),
        "pipeline, small sample": create_per_review_job(create_pipeline, SMALL_SAMPLE_SIZE),
        "river `SelectKBest`": create_per_review_job(
            baselines.create_river_select_k_best, SMALL_SAMPLE_SIZE
        ),
        "`SelectTerms`": partial(SelectTerms("ig").fit, X, y),
        "`mutual_info_classif`": partial(mutual_info_classif, X, y),
    }


if __name__ == "__main__":
    options = parse_arguments(__doc__, corpus_names=(*CORPORA, "titles"), run_count=3)
    seconds = {}
    corpus_sizes = {}
    for name, texts, ratings in load_corpora(options):
        with create_temporary_directory() as directory:
            jobs = create_fast_jobs(texts, ratings, directory) | create_slow_jobs(texts, ratings)
            seconds[name] = measure_median_seconds(jobs, options.runs)
            corpus_sizes[name] = len(texts)

    print_table_header("Speed relative to each baseline", "job", "baseline", "target", *seconds)
    for job, baseline, target in COMPARISONS:
        print_row(
            job,
            baseline,
            f"{target}×",
            *(f"{times[baseline] / times[job]:.2f}×" for times in seconds.values()),
        )
    print_table_header("Reviews per second", "job", *seconds)
    sample_sizes = dict.fromkeys(
        ("rater, per review", "pipeline, per review", "river softmax"), MEDIUM_SAMPLE_SIZE
    )
    for job in (
        "batch, bigrams",
        "Vowpal Wabbit, bigrams",
        "batch, unigrams",
        "`predict_many`",
        *sample_sizes,
    ):
        rates = (
            min(corpus_size, sample_sizes.get(job, corpus_size)) / seconds[name][job]
            for name, corpus_size in corpus_sizes.items()
        )
        print_row(job, *(f"{round(rate, -2):,.0f}" for rate in rates))
