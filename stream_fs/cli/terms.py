"""`stream-fs terms`, and the table of terms that `learn` also prints."""

import json
from typing import Annotated

import typer
from rich.table import Table

import stream_fs as sfs
from stream_fs.cli import options
from stream_fs.cli.permissions import get_permissions, restrict_stdout
from stream_fs.cli.terminal import create_console, create_table, write_output
from stream_fs.display.escaping import escape_controls, format_csv_lines
from stream_fs.errors import SettingError
from stream_fs.io.formatting import format_count
lazy from stream_fs.analysis.profiles import (
    TermProfile,
    compute_profiles,
    ensure_snapshot,
    format_total,
    get_count_name,
    group_by_rating,
)
lazy from stream_fs.scale import Scale
lazy from stream_fs.training.models import load_rater

DEFAULT_RANKED_COUNT = 20
_BAR_CHARACTERS = "\N{NBSP}▁▂▃▄▅▆▇█"
_CSV_FIELDS = ("term", "rating", "strength", "mean", "ranking", "score")


def list_terms(
    model: options.Model,
    top: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="The number of terms to list.",
            show_default="8 per rating; 20 if ranked; all as CSV or JSON",
        ),
    ] = None,
    ranked: Annotated[
        bool, typer.Option("--ranked", help="One list in selection order, with the scores.")
    ] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, in selection order.")] = False,
    as_json: options.Json = False,
) -> None:
    """List a model's selected terms, grouped by the rating that each indicates."""
    if as_csv and as_json:
        raise SettingError("pass --csv or --json, not both")
    restrict_stdout(get_permissions([model]))
    selector = load_rater(model).selector
    if as_json:
        print(json.dumps([profile._asdict() for profile in compute_profiles(selector, top)]))
    elif as_csv:
        header = [
            *_CSV_FIELDS,
            *(f"{get_count_name(selector)}_{rating}" for rating in selector.scale),
        ]
        rows = [
            [*(getattr(profile, name) for name in _CSV_FIELDS), *profile.counts]
            for profile in compute_profiles(selector, top)
        ]
        write_output(format_csv_lines([header, *rows]))
    elif ranked:
        print_ranked_terms(selector, top or DEFAULT_RANKED_COUNT)
    else:
        _print_terms_by_rating(selector, top or 8)


def _print_selection_summary(selector: sfs.TermSelector) -> bool:
    """Print the size of the selection, and return whether it is non-empty."""
    snapshot, console = ensure_snapshot(selector), create_console()
    console.print(
        f"{snapshot.method} picked {len(snapshot):,} of {format_count(selector.n_terms, 'term')}, "
        f"at review {snapshot.n_reviews:,}.\n"
    )
    if not snapshot.terms:
        console.print("Picking needs more reviews: terms that recur, and more than one rating.")
    return bool(snapshot.terms)


def _create_term_table(
    selector: sfs.TermSelector, first_heading: str, *statistic_headings: str
) -> Table:
    table = create_table()
    table.add_column(first_heading, justify="right", overflow="fold")
    table.add_column("term", overflow="fold", style="bold")
    for heading in (get_count_name(selector), *statistic_headings):
        table.add_column(heading, justify="right")
    return table


def _print_terms_by_rating(selector: sfs.TermSelector, limit: int) -> None:
    if not _print_selection_summary(selector):
        return
    scale, console = selector.config.scale, create_console()
    has_bars = scale.ordered and len(scale) <= 21 and not console.options.ascii_only
    first_heading = "rating" if scale.ordered else "label"
    table = _create_term_table(selector, first_heading, "in this group", *["spread"] * has_bars)
    for rating, group in group_by_rating(selector, limit).items():
        if rating is None and table.rows:
            break
        if group and table.rows:
            table.add_row()
        for index, (term, _, _, counts, *_, shares) in enumerate(group):
            bars = (_BAR_CHARACTERS[round(8 * share / (max(shares) or 1))] for share in shares)
            table.add_row(
                "" if index or rating is None else escape_controls(str(rating)),
                escape_controls(term),
                format_total(selector, counts),
                ""
                if rating is None
                else f"{counts[scale.get_class_index(rating)] / sum(counts):.0%}",
                *["".join(bars)] * has_bars,
            )
    console.print(table)
    if has_bars:
        bounds = escape_controls(f"{scale.ratings[0]} to {scale.ratings[-1]}")
        console.print(f"\nThe spread shows how common a term is in each rating, from {bounds}.")


def print_ranked_terms(selector: sfs.TermSelector, limit: int) -> None:
    """Print the first `limit` selected terms as a table."""
    if not _print_selection_summary(selector):
        return
    scale, console = selector.config.scale, create_console()
    rating_heading = "mean rating" if scale.ordered else "most often"
    table = _create_term_table(selector, "#", rating_heading, "ranking", "score")
    for rank, profile in enumerate(compute_profiles(selector, limit), 1):
        table.add_row(
            str(rank),
            escape_controls(profile.term),
            format_total(selector, profile.counts),
            _format_mean_or_mode(profile, scale),
            escape_controls(profile.ranking),
            f"{profile.score:#.3g}",
        )
    console.print(table)
    if ensure_snapshot(selector).method == "rr-igor":
        console.print("\nThe ranking a|b holds the terms that tell ratings up to a from the rest.")


def _format_mean_or_mode(profile: TermProfile, scale: Scale) -> str:
    """Return a term's mean rating or, if `scale` has no order, its most frequent class."""
    if profile.mean is not None:
        return f"{profile.mean:.2f}"
    if not (max_count := max(profile.counts)):
        return ""
    return escape_controls(str(scale.ratings[profile.counts.index(max_count)]))
