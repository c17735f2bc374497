"""The `stream-fs` command: argument parsing and printing only.

Commands import the estimators lazily, so that help and usage errors need neither numba nor river.
"""

import gc
import io
import sys
from typing import Annotated
lazy from importlib import metadata

import typer

from stream_fs.cli import compare, demo, learn, models, predict, report, terms, unlearn
from stream_fs.cli.terminal import print_message
from stream_fs.errors import SettingError, StreamFSError

_GC_THRESHOLD = 100_000

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for _name, _function, _example in (
    ("demo", demo.run_demo, "--seed 1"),
    ("learn", learn.learn_reviews, "reviews.csv --model reviews.sfs"),
    ("unlearn", unlearn.unlearn_reviews, "deleted.csv --model reviews.sfs"),
    ("predict", predict.predict_ratings, "new.csv --model reviews.sfs"),
    ("terms", terms.list_terms, "--model reviews.sfs --top 5"),
    ("report", report.write_report, "--model reviews.sfs -o report.html"),
    ("compare", compare.compare_methods, "reviews.csv --k 300,2000"),
    ("merge", models.merge_models, "east.sfs west.sfs -o all.sfs"),
    ("export", models.export_model, "--model reviews.sfs -o small.sfs"),
):
    app.command(_name, epilog=f"Example: stream-fs {_name} {_example}")(_function)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(metadata.version("stream-fs"))
        raise typer.Exit


@app.callback()
def _parse_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Keep the best terms for predicting star ratings up to date while reviews stream in."""


def main(arguments: list[str] | None = None) -> None:
    """Run a command. The exit status is 1 for invalid data or files, 2 for an invalid option."""
    if arguments is None:  # a process of its own
        # Importing numba and river allocates many long-lived objects, which need few collections.
        gc.set_threshold(_GC_THRESHOLD)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="stream-fs")
    except StreamFSError as error:
        print_message(f"Error: {error}")
        sys.exit(2 if isinstance(error, SettingError) else 1)
    except OSError as error:
        print_message(f"Error: {error.filename or 'cannot write the output'}: {error.strerror}")
        sys.exit(1)
