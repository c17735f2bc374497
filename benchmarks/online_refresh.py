"""Measure the error and time of online refresh, a frozen selection and batch retraining."""

import time

import baselines
import numpy as np
from harness import compute_macro_mae, load_corpora, parse_arguments, print_row, print_table_header
from matplotlib.figure import Figure
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import stream_fs as sfs

# Each strategy is timed per step of STEP_SIZE reviews. The first step is excluded from the error.
STEP_SIZE = 5_000
RETRAIN_INTERVAL_STEPS = 2
K = 10_000


def predict_online(texts, ratings, step_size, freeze_terms=False):
    """Yield the predictions for each step's reviews."""
    model = sfs.ReviewRater(k=K)
    for start in range(0, len(texts), step_size):
        step_slice = slice(start, start + step_size)
        yield model.predict_then_learn_many(texts[step_slice], ratings[step_slice])
        if freeze_terms and not start:
            model.selector.refresh()
            model.refresh_every = None


def predict_with_frozen_terms(texts, ratings, step_size):
    return predict_online(texts, ratings, step_size, freeze_terms=True)


def predict_with_retraining(texts, ratings, step_size):
    yield [3] * step_size
    tokenized_texts = list(map(baselines.tokenize, texts[:step_size]))
    for start in range(step_size, len(texts), step_size):
        if (start // step_size - 1) % RETRAIN_INTERVAL_STEPS == 0:
            vectorizer = TfidfVectorizer(
                ngram_range=(1, 2), min_df=2, sublinear_tf=True, token_pattern=r"\S+"
            )
            X = vectorizer.fit_transform(tokenized_texts)
            # With balanced class weights, the unweighted median equals the macro decision rule.
            learner = LogisticRegression(C=3, class_weight="balanced", max_iter=300)
            model = make_pipeline(SelectKBest(chi2, k=min(K, X.shape[1])), learner)
            model.fit(X, ratings[:start])
        tokenized_texts += map(baselines.tokenize, texts[start : start + step_size])
        yield baselines.predict_ratings(
            model.predict_proba(vectorizer.transform(tokenized_texts[start:])), None, "micro"
        )


def time_steps(steps):
    """Return all predictions, and the seconds spent by the end of each step."""
    predicted, seconds, start = [], [], time.perf_counter()
    for step_predictions in steps:
        predicted += list(step_predictions)
        seconds.append(time.perf_counter() - start)
    return predicted, seconds


STRATEGIES = {
    "refreshed online": predict_online,
    "terms frozen": predict_with_frozen_terms,
    "retrained in batch": predict_with_retraining,
}

if __name__ == "__main__":
    options = parse_arguments(__doc__, corpus_names=("hotels", "tablets", "films_zh"))
    streams = {name: stream for name, *stream in load_corpora(options)}
    figure = Figure((4 * len(streams) + 0.5, 6), dpi=90, layout="constrained")
    panels = figure.subplots(2, len(streams), sharex="col", squeeze=False)
    print_table_header("Macro MAE after the first step, and total seconds", "corpus", *STRATEGIES)
    for (name, (texts, ratings)), (error_axes, time_axes) in zip(
        streams.items(), panels.T, strict=True
    ):
        step_size, cells = min(STEP_SIZE, len(texts) // 4), []
        step_ends = np.arange(1, len(texts) // step_size + 1) * step_size
        for strategy, predict_steps in STRATEGIES.items():
            predicted, seconds = time_steps(predict_steps(texts, ratings, step_size))
            error = compute_macro_mae(ratings[step_size:], predicted[step_size:])
            cells.append(f"{error:.3f} in {seconds[-1]:.1f} s")
            curve = [
                compute_macro_mae(ratings[end - step_size : end], predicted[end - step_size : end])
                for end in step_ends[1:]
            ]
            error_axes.plot(step_ends[1:], curve, label=strategy)
            time_axes.plot(step_ends[1:], seconds[1 : len(step_ends)])
        print_row(name, *cells)
        error_axes.set(title=name)
        time_axes.set(xlabel="reviews, in date order", yscale="log")
        time_axes.xaxis.set_major_formatter("{x:,.0f}")
        time_axes.yaxis.set_major_formatter("{x:g}")
        time_axes.locator_params("x", nbins=4)
    panels[0, 0].set_ylabel(f"macro MAE over the last {step_size:,}")
    panels[1, 0].set_ylabel("cumulative seconds")
    figure.legend(
        handles=error_axes.get_lines(), loc="outside upper center", ncols=3, frameon=False
    )
    if options.plots:
        figure.savefig(options.plots / "online-refresh.png")
