"""Measure eviction and decay: memory and speed on a long simulated stream, and error on corpora."""

import multiprocessing
import time
from pathlib import Path

import numpy as np
import psutil
from harness import compute_macro_mae, load_corpora, parse_arguments, print_row, print_table_header
from matplotlib.figure import Figure

import stream_fs as sfs

BATCH_SIZE = 10_000
HALF_LIVES = (None, 20_000, 5_000, 1_000)
WINDOW_SIZE = 10_000


def generate_batches(total_count):
    """Yield batches of simulated reviews, each extended by three Zipf-distributed words."""
    rng = np.random.default_rng(0)
    texts, ratings = zip(*sfs.simulated_reviews(min(total_count, BATCH_SIZE)), strict=True)
    for _ in range(0, total_count, BATCH_SIZE):
        word_ids = rng.zipf(1.1, (len(texts), 3)).tolist()
        yield (
            [
                f"{text} w{a:x} w{b:x} w{c:x}"
                for text, (a, b, c) in zip(texts, word_ids, strict=True)
            ],
            ratings,
        )


def report_long_stream(total_count):
    """Report throughput and memory. Run it in a separate process to isolate the RSS measurement."""
    warmup_batch = next(generate_batches(BATCH_SIZE))
    sfs.ReviewRater(max_terms=1_000).learn_many(*warmup_batch)
    process = psutil.Process()
    model, initial_rss = sfs.ReviewRater(), process.memory_info().rss
    columns = "reviews", "terms evicted", "reviews per second", "bytes per term", "max_missed"
    print_table_header("A simulated stream with the default max_terms", *columns)
    seconds = review_count = peak_rss_increase = 0
    for texts, ratings in generate_batches(total_count):
        start = time.perf_counter()
        model.learn_many(texts, ratings)
        seconds, review_count = seconds + time.perf_counter() - start, review_count + len(texts)
        peak_rss_increase = max(peak_rss_increase, process.memory_info().rss - initial_rss)
        if review_count >= total_count / 10:
            selector, bytes_per_term = model.selector, peak_rss_increase / model.max_terms
            cells = (
                selector.n_reviews,
                selector.n_evicted,
                review_count / seconds,
                bytes_per_term,
                selector.max_missed,
            )
            print_row(*(f"{cell:,.0f}" for cell in cells))
            seconds = review_count = peak_rss_increase = 0
    status_path = Path("/proc/self/status")
    if status_path.exists():
        peak_rss = int(status_path.read_text().split("VmHWM:")[1].split()[0]) * 1024
        bytes_per_term = (peak_rss - initial_rss) / model.max_terms
        print(
            f"\nPeak: {bytes_per_term:.0f} bytes per term, "
            f"above an initial RSS of {initial_rss / 1e6:.0f} MB.",
            flush=True,
        )


def report_vocabulary_limits(name, texts, ratings):
    columns = "max_terms", "top-2,000 overlap", "macro MAE", "max_missed"
    print_table_header(f"{name} by vocabulary limit", *columns)
    exact_terms = None
    for max_terms in (None, 1_000_000, 100_000, 30_000):
        model = sfs.ReviewRater(max_terms=max_terms)
        model.learn_many(texts, ratings)
        top_terms = set(model.selector.refresh().terms[:2_000])
        exact_terms = exact_terms or top_terms
        print_row(
            f"{max_terms:,}" if max_terms else f"none ({model.selector.n_terms:,} terms)",
            f"{len(top_terms & exact_terms) / len(exact_terms):.1%}",
            f"{model.evaluation.macro_mae:.4f}",
            f"{model.selector.max_missed:.0f}",
        )


def report_decay(streams, plot_directory):
    texts, ratings = ([value for stream in streams.values() for value in stream[i]] for i in (0, 1))
    ratings = np.array(ratings)
    corpus_offsets = np.cumsum([len(stream[0]) for stream in streams.values()])[:-1]
    window_columns = [f"first {WINDOW_SIZE:,} of {name}" for name in list(streams)[1:]]
    print_table_header(
        f"Macro MAE on {', then '.join(streams)}",
        "half_life",
        *window_columns,
        "whole stream",
        "time",
    )
    figure = Figure((9, 6.5), dpi=90, layout="constrained")
    error_axes, turnover_axes = figure.subplots(2, sharex=True)
    no_decay_seconds = None
    for half_life in HALF_LIVES:
        turnover = []
        model = sfs.ReviewRater(
            half_life=half_life,
            on_refresh=lambda snapshot, turnover=turnover: turnover.append(
                (snapshot.n_reviews, len(snapshot.added))
            ),
        )
        start = time.perf_counter()
        predicted = model.predict_then_learn_many(texts, ratings)
        seconds = time.perf_counter() - start
        no_decay_seconds, predicted = no_decay_seconds or seconds, np.array(predicted)

        def compute_window_error(start, size, predicted=predicted):
            return compute_macro_mae(ratings[start : start + size], predicted[start : start + size])

        errors = [
            *(compute_window_error(start, WINDOW_SIZE) for start in corpus_offsets),
            compute_window_error(0, len(texts)),
        ]
        label = f"{half_life:,}" if half_life else "none"
        print_row(
            label, *(f"{error:.3f}" for error in errors), f"{seconds / no_decay_seconds:.1f}×"
        )
        if half_life in (None, 5_000):
            window_ends = range(WINDOW_SIZE // 2, len(texts), 1_000)
            curve = [
                compute_window_error(end - WINDOW_SIZE // 2, WINDOW_SIZE // 2)
                for end in window_ends
            ]
            error_axes.plot(window_ends, curve, label=f"half_life: {label}")
            review_counts, added_counts = np.array(turnover).T
            turnover_axes.stairs(
                added_counts / np.diff(review_counts, prepend=0) * 1_000,
                [0, *review_counts],
                baseline=None,
                linewidth=1.5,
            )
    error_axes.set(ylabel=f"macro MAE over the last {WINDOW_SIZE // 2:,}")
    turnover_axes.set(xlabel="reviews", ylabel="terms added per 1,000 reviews", yscale="log")
    for name, start in zip(streams, [0, *corpus_offsets], strict=True):
        error_axes.text(start, 1.02, name, transform=error_axes.get_xaxis_transform())
        for axes in (error_axes, turnover_axes):
            axes.axvline(start, color="grey", linewidth=0.8)
    error_axes.legend(frameon=False)
    if plot_directory:
        figure.savefig(plot_directory / "decay.png")


if __name__ == "__main__":
    options = parse_arguments(__doc__, corpus_names=("clothing", "tablets", "hotels"))
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(report_long_stream, [options.reviews or 10_000_000])
    streams = {name: stream for name, *stream in load_corpora(options)}
    name = list(streams)[-1]
    report_vocabulary_limits(name, *streams[name])
    report_decay(streams, options.plots)
