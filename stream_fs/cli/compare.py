"""`stream-fs compare`."""

import json
import time
from collections import Counter
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text

import stream_fs as sfs
from stream_fs.cli import options
from stream_fs.cli.options import create_option
from stream_fs.cli.terminal import create_console, create_table, open_progress_bar, print_message
from stream_fs.errors import SettingError, SourceError, quote_value
from stream_fs.io.formatting import format_count, format_duplicates, format_skipped
lazy from stream_fs.analysis.plots import plot_error_by_k
lazy from stream_fs.estimators.source_offsets import SourceOffsets
lazy from stream_fs.io.source import ReadContext
lazy from stream_fs.storage.atomic import replace_file
lazy from stream_fs.training.file_source import FileSource

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def compare_methods(
    sources: options.Sources,
    method: Annotated[
        list[str] | None, create_option("NAME,...", f"From {options.METHOD_NAMES}.", "all")
    ] = None,
    k: Annotated[
        list[str] | None,
        create_option("N,...", "The numbers of terms.", "100,300,1000,3000,10000"),
    ] = None,
    plot: Annotated[
        Path | None,
        create_option("FILE", "A .png, .svg or .pdf file.", "comparison.png, or an unused name"),
    ] = None,
    no_plot: Annotated[bool, typer.Option("--no-plot", help="Draw no plot.")] = False,
    text: options.TextColumns = None,
    rating: options.RatingColumn = None,
    id_column: options.IdColumn = None,
    date: options.DateColumn = None,
    date_format: options.DateFormat = None,
    scale: options.Scale = None,
    labels: options.Labels = None,
    round_ratings: options.RoundRatings = False,
    a: options.Exponent = None,
    ngrams: options.Ngrams = None,
    objective: options.Objective = None,
    max_terms: options.MaxTerms = None,
    keep_order: options.KeepOrder = False,
    keep_duplicates: options.KeepDuplicates = False,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    as_json: options.Json = False,
) -> None:
    """Compare methods and numbers of terms in one pass. No model is saved."""
    arguments, start_time = locals(), time.perf_counter()
    plot_path = None if no_plot else _resolve_plot_path(plot)
    parameters = options.parse_parameters(scale, labels, a, ngrams=ngrams, objective=objective)
    parameters |= options.parse_limits(max_terms=max_terms)
    if k:
        parameters["k"] = list(map(options.parse_number, _split_commas(k)))
    comparison = sfs.Comparison(_split_commas(method) if method else None, **parameters)
    read_options = replace(options.create_read_options(arguments), scale=comparison.config.scale)
    validate_text = comparison.engine.tokenizer.validate_text
    context = ReadContext(read_options, validate_text, print_message, open_progress_bar)
    skipped: Counter[str] = Counter()
    source, read_count = FileSource(sources, keep_order, keep_duplicates), 0
    for batch in source.read_batches(SourceOffsets(), context):
        read_count += len(batch.reviews) + batch.duplicate_count
        comparison.learn_batch(batch.reviews)
        skipped += batch.skipped
    if skipped:
        print_message(format_skipped(skipped))
    if duplicate_count := read_count - comparison.n_reviews:
        print_message(format_duplicates(duplicate_count))
    review_count = format_count(comparison.n_reviews, "review")
    print_message(f"Compared on {review_count} in {time.perf_counter() - start_time:.1f} s.")

    curves, results = comparison.get_errors(), comparison.results
    if not all(each.is_valid for row in results.values() for each in row.values()):
        remedy = "omit --keep-order" if keep_order else "pass --date none to shuffle them"
        raise SourceError(
            f"most reviews came in long runs of one rating, so no error is meaningful; {remedy}"
        )
    metric_name = f"{comparison.config.objective} {context.scale.error_name}"
    if as_json:
        rows = [
            {"method": name, "k": budget, **evaluation.to_dict()}
            for name in curves
            for budget, evaluation in results[name].items()
        ]
        totals = {"reviews": comparison.n_reviews, "vocabulary": comparison.n_terms}
        print(json.dumps(totals | {"skipped": skipped.total(), "results": rows}))
    else:
        _print_table(curves, metric_name)
    if plot_path is not None:
        title = f"{review_count}, each predicted before it was learned"
        with replace_file(plot_path) as file:
            plot_error_by_k(curves, metric_name, title).savefig(file, format=plot_path.suffix[1:])
        print_message(f"Saved the plot as {plot_path}.")


def _split_commas(values: list[str]) -> list[str]:
    return [item.strip() for value in values for item in value.split(",")]


def _resolve_plot_path(path: Path | None) -> Path:
    """Validate `path` before any source is read. The default never overwrites a file."""
    if path is None:
        suffixes = (f"-{number}" if number > 1 else "" for number in count(1))
        candidates = (Path(f"comparison{suffix}.png") for suffix in suffixes)
        path = next(candidate for candidate in candidates if not candidate.exists())
    if path.suffix.lower() not in _PLOT_SUFFIXES:
        raise SettingError(
            f"--plot must end in {', '.join(_PLOT_SUFFIXES)}; got {quote_value(path.name)}"
        )
    options.validate_writable(path)
    return path


def _print_table(curves: dict[str, dict[int, float]], metric_name: str) -> None:
    budgets = list(next(iter(curves.values())))
    min_errors = {k: min(curve[k] for curve in curves.values()) for k in budgets}
    table, console = create_table(), create_console()
    table.add_column("method", no_wrap=True)
    for k in budgets:
        table.add_column(f"k={k:,} ", justify="right", overflow="fold")
    for name, curve in curves.items():
        cells = (
            Text(f"{error:.3f}*", "bold")
            if error == min_errors[k]
            else Text(f"{error:.3f}\N{NBSP}")
            for k, error in curve.items()
        )
        table.add_row(name, *cells)
    console.print(f"The {metric_name} with k terms, each review predicted before it was learned:\n")
    console.print(table)
    _, best_k, best_method = min(
        ((error, k, name) for name, curve in curves.items() for k, error in curve.items()),
        key=lambda result: result[:2],
    )
    console.print(
        f"\n* the best in its column. The least error has --method {best_method} --k {best_k}."
    )
