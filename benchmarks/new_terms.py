"""Measure how soon a new term is selected, and how often a surge triggers a refresh."""

import copy
from itertools import cycle

import baselines
from harness import (
    compute_macro_mae,
    create_temporary_directory,
    format_error_pair,
    load_corpora,
    parse_arguments,
    print_row,
    print_table_header,
)

import stream_fs as sfs
from stream_fs.engine.scheduler import get_auto_interval

CORPORA = ("hotels", "tablets", "clothing", "snapchat", "threads", "films_zh")
AGES = (100, 1_100, 5_000, 17_000, 100_000, 1_000_000)
BUDGETS = (10_000, 1_000, 300)
NEW_WORD = "zorblax"
REVIEWS_PER_MENTION = 25
MAX_MENTIONS = 1_000


def learn_range(model, texts, ratings, start, stop):
    """Learn the reviews from index `start` to `stop`, repeating the corpus if it is shorter."""
    indices = [index % len(texts) for index in range(start, stop)]
    model.learn_many([texts[index] for index in indices], [ratings[index] for index in indices])


def count_mentions(trained_model, texts, ratings, is_selected):
    """Continue a copy of `trained_model` with injected complaints until `is_selected(selector)`.

    Return the number of complaints, or None after `MAX_MENTIONS`.
    """
    model = copy.deepcopy(trained_model)
    complaints = cycle(text for text, rating in zip(texts, ratings, strict=True) if rating == 1)
    for mention_count in range(1, MAX_MENTIONS + 1):
        model.learn_one(f"{next(complaints)} {NEW_WORD}", 1)
        start = model.n_reviews
        learn_range(model, texts, ratings, start, start + REVIEWS_PER_MENTION - 1)
        if is_selected(model.selector):
            return mention_count
    return None


def format_delay(model, texts, ratings):
    """Return the mentions until selected under "auto", and with a refresh after each mention."""
    counts = (
        count_mentions(model, texts, ratings, is_selected)
        for is_selected in (
            lambda selector: NEW_WORD in selector.snapshot,
            lambda selector: NEW_WORD in selector.refresh(),
        )
    )
    return " / ".join(f"over {MAX_MENTIONS:,}" if count is None else str(count) for count in counts)


def count_refreshes(texts, ratings, k):
    """Return the numbers of triggered and of scheduled refreshes."""
    counts = []
    model = sfs.ReviewRater(k=k, on_refresh=lambda snapshot: counts.append(snapshot.n_reviews))
    model.learn_many(texts, ratings)
    scheduled_count = sum(count % get_auto_interval(count - 1) == 0 for count in counts)
    return len(counts) - scheduled_count, scheduled_count


def measure_vowpal_wabbit_error(texts, ratings):
    """Return the macro MAE at the best learning rate."""
    with create_temporary_directory() as directory:
        vowpal_wabbit, errors = baselines.VowpalWabbit(texts, ratings, directory), []
        for learning_rate in (0.125, 0.25, 0.5, 1, 2, 4, 8):
            vowpal_wabbit.run(learning_rate=learning_rate)
            probabilities = vowpal_wabbit.read_probabilities()
            predicted = baselines.predict_ratings(probabilities, ratings, "macro")
            errors.append(compute_macro_mae(ratings, predicted))
    return min(errors)


if __name__ == "__main__":
    options = parse_arguments(__doc__, corpus_names=CORPORA, run_count=3)
    corpora = list(load_corpora(options))
    ages = [age for age in AGES if age <= (options.reviews or age)]

    title = 'Mentions until selected, by model age: "auto" / a refresh after each mention'
    print_table_header(title, "corpus", "k", *(f"{age:,}" for age in ages))
    for name, texts, ratings in corpora:
        for k in BUDGETS:
            model, cells = sfs.ReviewRater(k=k), []
            for age in ages:
                learn_range(model, texts, ratings, model.n_reviews, age)
                cells.append(format_delay(model, texts, ratings))
            print_row(name, f"{k:,}", *cells)

    title = "Refreshes on the unchanged stream: triggered / scheduled"
    print_table_header(title, "corpus", *(f"k={k:,}" for k in BUDGETS))
    for name, texts, ratings in corpora:
        print_row(name, *("{} / {}".format(*count_refreshes(texts, ratings, k)) for k in BUDGETS))

    title = "Macro MAE on the simulated stream: stream_fs / tuned Vowpal Wabbit"
    print_table_header(title, "reviews", *(f"seed {seed}" for seed in range(options.runs)))
    for review_count in (options.reviews,) if options.reviews else (20_000, 100_000):
        cells = []
        for seed in range(options.runs):
            texts, ratings = zip(*sfs.simulated_reviews(review_count, seed), strict=True)
            predicted = sfs.ReviewRater().predict_then_learn_many(texts, ratings)
            error = compute_macro_mae(ratings, predicted)
            cells.append(format_error_pair(error, measure_vowpal_wabbit_error(texts, ratings)))
        print_row(f"{review_count:,}", *cells)
