"""The report: one self-contained HTML page without scripts."""

import io
from datetime import timedelta
from typing import Any

import jinja2
import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from stream_fs.analysis.profiles import (
    ensure_snapshot,
    format_total,
    get_count_name,
    group_by_rating,
)
from stream_fs.display.escaping import escape_controls
from stream_fs.estimators.rater import ReviewRater
from stream_fs.evaluation import compute_error_sums

_TERMS_PER_RATING = 10
# The error over fewer reviews than this is too noisy to plot.
_MIN_WINDOW_SIZE = 100

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("stream_fs.analysis", ""),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "escape_controls": lambda value: escape_controls(str(value)),
    "format_integer": "{:,.0f}".format,
}


def render_report(rater: ReviewRater, model_name: str) -> str:
    """Return the HTML report on `rater`."""
    selector, evaluation, scale = rater.selector, rater.evaluation, rater.evaluation.scale
    snapshot, confusion = ensure_snapshot(selector), evaluation.confusion
    total, class_totals = confusion.sum() or 1, confusion.sum(axis=1)
    is_within_one = np.abs(np.subtract.outer(*[np.arange(len(scale))] * 2)) <= 1
    baseline = evaluation.get_constant_baseline()
    baseline_class = int(baseline.confusion.sum(axis=0).argmax())
    row_fractions = confusion / np.maximum(class_totals, 1e-300)[:, None]
    return _TEMPLATES.get_template("report.html").render(
        model_name=model_name,
        selector=selector,
        count_name=get_count_name(selector),
        # Under a duration, a review that arrives late is evaluated with its decayed weight.
        total_name="weight" if isinstance(rater.half_life, timedelta) else "reviews",
        format_total=format_total,
        scale=scale,
        snapshot=snapshot,
        is_valid=evaluation.is_valid,
        error=evaluation.macro_mae,
        baseline_error=baseline.macro_mae,
        baseline_rating=scale.ratings[baseline_class],
        accuracy=confusion.trace() / total,
        within_one_accuracy=confusion[is_within_one].sum() / total,
        error_plot=_render_error_plot(compute_window_errors(rater, baseline_class)),
        confusion=zip(scale.ratings, class_totals, row_fractions, strict=True),
        groups=group_by_rating(selector, _TERMS_PER_RATING),
        changes=rater.engine.selections[0].history.changes[::-1],
    )


def compute_window_errors(
    rater: ReviewRater, baseline_class: int
) -> list[tuple[int, float, float]]:
    """Return each window's end, the model's macro MAE in it, and that of `baseline_class`."""
    scale, review_count = rater.evaluation.scale, rater.selector.n_reviews
    final_sums = compute_error_sums(rater.evaluation.confusion, scale)
    min_size = max(min(_MIN_WINDOW_SIZE, review_count // 4), review_count // 40)
    windows, start, start_sums = [], 0, np.zeros((2, len(scale)))
    for end, end_sums in (
        rater.engine.selections[0].history.errors | {review_count: final_sums}
    ).items():
        class_totals, distances = end_sums - start_sums
        is_present = class_totals > 0
        is_large_enough = min(end - start, 2 * (review_count - end)) >= min_size
        if is_present.any() and (end == review_count or is_large_enough):
            model_error = (distances[is_present] / class_totals[is_present]).mean()
            baseline_error = scale.distances[is_present, baseline_class].mean()
            windows.append((end, float(model_error), float(baseline_error)))
            start, start_sums = end, end_sums
    return windows


def _render_error_plot(windows: list[tuple[int, float, float]]) -> str:
    """Return the plot as SVG. It contains no user text, so the template does not escape it."""
    if not windows:
        return ""
    ends, errors, baseline = zip(*windows, strict=True)
    figure = Figure((9, 3), layout="constrained")
    axes: Any = figure.subplots()
    axes.plot(ends, baseline, "--", color="#777777", marker=".", label="always the same guess")
    axes.plot(ends, errors, color="#1f5fa8", marker=".", linewidth=2, label="the model")
    y_limit = 1.25 * max(*errors, *baseline, 0.1)
    axes.set(xlabel="reviews", ylabel="error", xlim=0, ylim=(0, y_limit))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    axes.legend(frameon=False, ncols=2, loc="upper right")
    svg = io.StringIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "stream_fs"}):
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    return "<svg" + svg.getvalue().partition("<svg")[2]
