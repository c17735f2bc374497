"""Measure the held-out error after streams that are sorted by rating, or end in a burst."""

import numpy as np
from harness import (
    CORPORA,
    compute_macro_mae,
    load_corpora,
    parse_arguments,
    print_row,
    print_table_header,
)

import stream_fs as sfs
from stream_fs.engine.scheduler import get_auto_interval
from stream_fs.engine.trigger import CHECK_INTERVAL

OTHER_CORPORA = ("snapchat", "threads", "app_fr", "dining_de", "products_pt")
STREAM_SIZES = (1_000, 5_000, 40_000)
MAX_HELD_OUT_COUNT = 4_000
BURST_SIZE = 2_000
ORDERS = ("ascending", "descending", "a quarter mixed, then ascending", "burst")


def predict_with_rater(scale, texts, ratings, held_out_texts):
    model = sfs.ReviewRater(scale=scale)
    model.learn_many(texts, ratings)
    return model.predict_many(held_out_texts)


def predict_with_pipeline(scale, texts, ratings, held_out_texts):
    """Train in batches that end at the refreshes, which gives the result of `learn_one`."""
    bag, selector = sfs.BagOfTerms(), sfs.TermSelector(scale=scale)
    classifier, start = sfs.OrdinalClassifier(scale), 0
    while start < len(texts):
        batch = slice(start, start := start + min(get_auto_interval(start), CHECK_INTERVAL))
        term_counts = bag.transform_many(texts[batch])
        classifier.learn_many(selector.transform_many(term_counts), ratings[batch])
        selector.learn_many(term_counts, ratings[batch])
    return classifier.predict_many(selector.transform_many(bag.transform_many(held_out_texts)))


def create_orders(ratings, mixed, unused):
    """Return the review indices of each of `ORDERS`.

    The burst has the lowest rating. It takes `unused` reviews first, and then repeats reviews.
    """

    def sort_indices(indices, sign=1):
        return indices[np.argsort(sign * ratings[indices], stable=True)]

    head, tail = np.split(mixed, [len(mixed) // 4])
    candidates = np.append(unused, mixed)
    burst = np.resize(candidates[ratings[candidates] == ratings.min()], BURST_SIZE)
    return (
        sort_indices(mixed),
        sort_indices(mixed, -1),
        np.append(head, sort_indices(tail)),
        np.append(mixed, burst),
    )


def iter_errors(predict, texts, ratings):
    """Yield each stream size, with the error after the mixed order and after each of `ORDERS`."""
    texts, ratings = np.array(texts, object), np.array(ratings)
    scale = np.unique(ratings).tolist()
    shuffled = np.random.default_rng(0).permutation(len(texts))
    held_out, available = np.split(shuffled, [min(MAX_HELD_OUT_COUNT, len(texts) // 3)])

    def measure_error(order):
        predicted = predict(scale, list(texts[order]), ratings[order], list(texts[held_out]))
        return compute_macro_mae(ratings[held_out], predicted)

    for size in sorted({min(size, len(available)) for size in STREAM_SIZES}):
        mixed, unused = np.split(available, [size])
        yield size, list(map(measure_error, [mixed, *create_orders(ratings, mixed, unused)]))


if __name__ == "__main__":
    options = parse_arguments(__doc__, corpus_names=(*CORPORA, *OTHER_CORPORA))
    for title, predict in (
        ("ReviewRater", predict_with_rater),
        ("Pipeline", predict_with_pipeline),
    ):
        print_table_header(f"{title}: held-out macro MAE", "corpus", "reviews", "mixed", *ORDERS)
        for name, texts, ratings in load_corpora(options):
            for size, (mixed_error, *errors) in iter_errors(predict, texts, ratings):
                cells = (f"{error:.3f} ({error / mixed_error - 1:+.0%})" for error in errors)
                print_row(name, f"{size:,}", f"{mixed_error:.3f}", *cells)
