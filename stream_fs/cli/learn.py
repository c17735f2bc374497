"""`stream-fs learn`."""

import json
import math
import time
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from stream_fs.cli import options, terms
from stream_fs.cli.options import create_option
from stream_fs.cli.permissions import get_permissions, restrict_stdout
from stream_fs.cli.streams import guard_standard_streams
from stream_fs.cli.terminal import create_console, open_progress_bar, print_message
from stream_fs.errors import SettingError
from stream_fs.io.formatting import format_count
from stream_fs.io.table import RowError
from stream_fs.io.writers import STDOUT_PATH, JsonLinesWriter
from stream_fs.training.signals import StopHandler
lazy from stream_fs.analysis.profiles import ensure_snapshot
lazy from stream_fs.evaluation import Evaluation
lazy from stream_fs.io.kafka.config import KafkaConfig
lazy from stream_fs.io.kafka.source import KafkaSource
lazy from stream_fs.io.source import Source
lazy from stream_fs.io.stdin import StdinSource
lazy from stream_fs.learners.error_log import WINDOW_SIZE
lazy from stream_fs.training.file_identity import can_reread
lazy from stream_fs.training.file_source import FileSource
lazy from stream_fs.training.job import TrainingJob

_UNMIXED_ORDER = "most came in long runs of one rating, which are easy to predict"

_checkpoint_option = partial(typer.Option, rich_help_panel="Checkpoints")
_output_option = partial(typer.Option, metavar="FILE", rich_help_panel="JSON Lines to append to")
_kafka_option = partial(typer.Option, rich_help_panel="Kafka")
_dask_option = partial(typer.Option, rich_help_panel="Dask")


def learn_reviews(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE",
            help=f"{options.FORMATS_HELP} The last may be live: - for standard "
            "input, or kafka://host:port/topic.",
        ),
    ],
    model: Annotated[
        Path | None, create_option("FILE", "The model file.", "the first file's name, with .sfs")
    ] = None,
    text: options.TextColumns = None,
    rating: options.RatingColumn = None,
    id_column: options.IdColumn = None,
    date: options.DateColumn = None,
    date_format: options.DateFormat = None,
    group: Annotated[
        str | None, create_option("COLUMN", "A column such as the app's version.", False)
    ] = None,
    scale: options.Scale = None,
    labels: options.Labels = None,
    round_ratings: options.RoundRatings = False,
    method: Annotated[
        str | None,
        create_option("NAME", f"One of {options.METHOD_NAMES}.", "rr-igor; ig with --labels"),
    ] = None,
    k: Annotated[int | None, create_option("N", "The number of terms to select.", "10000")] = None,
    a: options.Exponent = None,
    ngrams: options.Ngrams = None,
    objective: options.Objective = None,
    emphasis: Annotated[
        bool | None,
        typer.Option(
            help="Give more weight to a review's start, end and short sentences.", show_default="on"
        ),
    ] = None,
    max_terms: options.MaxTerms = None,
    half_life: Annotated[
        str | None,
        create_option(
            "AGE",
            "Halve a review's weight at this age: a duration such as 30d, or a number of reviews.",
            "none",
        ),
    ] = None,
    keep_order: options.KeepOrder = False,
    keep_duplicates: options.KeepDuplicates = False,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    as_json: options.Json = False,
    checkpoint_every: Annotated[
        int, _checkpoint_option(min=1, metavar="N", help="Save every N reviews.")
    ] = 100_000,
    checkpoint_seconds: Annotated[
        float, _checkpoint_option(min=0, metavar="N", help="Save every N seconds, if changed.")
    ] = 30,
    relearn: Annotated[
        bool,
        _checkpoint_option(
            "--relearn", help="Learn a changed file even if its old reviews count twice."
        ),
    ] = False,
    changes: Annotated[
        Path | None,
        _output_option(help="The terms that each snapshot adds and drops; - prints them."),
    ] = None,
    predictions: Annotated[
        Path | None, _output_option(help="Live reviews without a rating, predicted; - prints them.")
    ] = None,
    rejects: Annotated[
        Path | None,
        _output_option(
            help="Invalid rows and messages, which then do not stop the run.",
            show_default="for a live source, MODEL.rejects.jsonl",
        ),
    ] = None,
    kafka_config: Annotated[
        Path | None, _kafka_option(metavar="FILE", help="Client settings, as name=value lines.")
    ] = None,
    until_end: Annotated[
        bool, _kafka_option("--until-end", help="Stop once the topic is read to its end.")
    ] = False,
    skip_expired: Annotated[
        bool, _kafka_option("--skip-expired", help="Continue if unread messages have expired.")
    ] = False,
    workers: Annotated[
        int | None, _dask_option(min=1, metavar="N", help="Learn files as N shards, in parallel.")
    ] = None,
    scheduler: Annotated[
        str | None,
        _dask_option(metavar="ADDRESS", help="Use this cluster instead of local processes."),
    ] = None,
) -> None:
    """Predict each review, then learn it. An existing model learns only the new reviews."""
    arguments, start_time = locals(), time.perf_counter()
    parameters = options.parse_parameters(
        scale, labels, a, method=method, k=k, ngrams=ngrams, objective=objective, emphasis=emphasis
    )
    parameters |= options.parse_limits(max_terms=max_terms) | options.parse_half_life(half_life)
    paths, live_url = _split_sources(sources)
    if not live_url:
        _reject_options("a live source", predictions=predictions)
    if not paths:
        _reject_options(
            "a file", relearn=relearn, sheet=sheet, workers=workers, scheduler=scheduler
        )
    live_source = _create_live_source(live_url, kafka_config, until_end, skip_expired)
    model = model or _get_default_model_path(paths)
    rejects_path = rejects or Path(f"{model}.rejects.jsonl")
    outputs = [*filter(None, (rejects_path if live_url else rejects, changes, predictions))]
    _validate_outputs(outputs, [model, *paths, *filter(None, [kafka_config])])
    uses_stdout = STDOUT_PATH in outputs
    permissions = get_permissions([model, *paths, *filter(None, [live_url])])
    review_permissions, stop_handler = permissions.limit_for_whole_reviews(), StopHandler()

    job = TrainingJob(
        model_path=model,
        parameters=parameters,
        read_options=options.create_read_options(arguments),
        checkpoint_every=checkpoint_every,
        checkpoint_seconds=checkpoint_seconds,
        permissions=permissions,
        stop_handler=stop_handler,
        rejects=JsonLinesWriter(rejects_path, review_permissions),
        changes=JsonLinesWriter(changes, permissions) if changes else None,
        predictions=JsonLinesWriter(predictions, review_permissions) if predictions else None,
        worker_count=workers,
        scheduler_address=scheduler,
        keep_duplicates=keep_duplicates,
        on_message=print_message,
        open_progress=lambda files: open_progress_bar(files, bool(files) or not uses_stdout),
    )
    on_rejects = job.write_rejects if rejects else None
    backlog = FileSource(paths, keep_order, keep_duplicates, relearn, on_rejects) if paths else None
    with stop_handler, guard_standard_streams(stop_handler):
        try:
            signal_number = job.run(backlog, live_source)
        except RowError as error:
            if rejects:
                raise
            raise RowError(f"{error}. To skip a few invalid rows, pass --rejects FILE") from None
        if job.rater.selector.n_reviews:
            seconds = time.perf_counter() - start_time
            learned_count = format_count(job.learned_count, "review")
            print_message(f"Learned {learned_count} in {seconds:.1f} s and saved {model}.")
        if signal_number:
            print_message("Interrupted. Run the same command to resume.")
            raise typer.Exit(128 + signal_number)
        if as_json or not uses_stdout:
            restrict_stdout(permissions)
            (_print_json_summary if as_json else _print_summary)(job)


def _split_sources(sources: list[str]) -> tuple[list[Path], str | None]:
    """Return the file paths, and the live source if there is one."""
    live_urls = [source for source in sources if source == "-" or source.startswith("kafka:")]
    if live_urls not in ([], sources[-1:]):
        raise SettingError("only the last source can be live, since it may never end")
    paths = list(map(Path, sources[: len(sources) - len(live_urls)]))
    return paths, live_urls[0] if live_urls else None


def _create_live_source(
    url: str | None, config_path: Path | None, until_end: bool, skip_expired: bool
) -> Source | None:
    if url is not None and url != "-":
        return KafkaSource(url, KafkaConfig(config_path), until_end, skip_expired)
    _reject_options(
        "a kafka:// source",
        kafka_config=config_path,
        until_end=until_end,
        skip_expired=skip_expired,
    )
    return StdinSource() if url else None


def _get_default_model_path(paths: list[Path]) -> Path:
    """Return the first file's name with .sfs, in the current directory."""
    if not paths or (paths[0].exists() and not can_reread(paths[0])):
        raise SettingError("specify the model file, as in --model reviews.sfs")
    is_compressed = paths[0].suffix.lower() in (".gz", ".bz2", ".xz", ".zst", ".zip")
    return Path(f"{Path(paths[0].stem if is_compressed else paths[0]).stem}.sfs")


def _reject_options(missing_source: str, **values: object) -> None:
    """Raise if any of the options is set, because it requires `missing_source`."""
    for name, value in values.items():
        if value:
            raise SettingError(f"--{name.replace('_', '-')} needs {missing_source}")


def _validate_outputs(outputs: list[Path], reserved_paths: list[Path]) -> None:
    for path in outputs:
        if path.resolve() in map(Path.resolve, reserved_paths):
            raise SettingError(f"{path} is the model or an input, and cannot also be an output")
        if path.is_dir():
            raise SettingError(f"{path} is a directory, and cannot be an output")
        if path != STDOUT_PATH and not path.exists():
            options.validate_writable(path)


def _print_json_summary(job: TrainingJob) -> None:
    selector, snapshot = job.rater.selector, ensure_snapshot(job.rater.selector)
    summary = {
        "reviews": selector.n_reviews,
        **job.rater.evaluation.to_dict(),
        "rolling_macro_mae": job.rater.rolling_evaluation.to_dict()["macro_mae"],
        "columns": job.columns,
        "duplicate_count": job.duplicate_count,
        "skipped": job.skipped.total(),
        "skipped_by_reason": job.skipped,
        "rejected": job.rejects.record_count,
        "selected": len(snapshot),
        "vocabulary": selector.n_terms,
        "evicted": selector.n_evicted,
        "max_missed": selector.max_missed,
        "top_terms": snapshot.terms[: terms.DEFAULT_RANKED_COUNT],
    }
    print(json.dumps(summary))


def _format_errors(evaluation: Evaluation, recent: Evaluation, review_count: int) -> str:
    """Return the lifetime's error and, if it covers fewer reviews, the recent one."""
    name, reviews = evaluation.scale.error_name, format_count(review_count, "review")
    if evaluation.is_valid:
        baseline = evaluation.get_constant_baseline().macro_mae
        text = (
            f"Error over {reviews}, each predicted before it was learned:\n"
            f"  macro {name}  {evaluation.macro_mae:.3f}  "
            f"(the best constant guess has {baseline:.3f})\n"
            f"  micro {name}  {evaluation.micro_mae:.3f}\n"
        )
        if fraction := evaluation.excluded_fraction:
            text += f"  This leaves out {fraction:.1%} that came in long runs of one rating.\n"
    else:
        text = f"No error is reported over {reviews}: {_UNMIXED_ORDER}.\n"
    if not recent.is_valid and evaluation.is_valid:
        text += f"No error is reported over the latest reviews: {_UNMIXED_ORDER}.\n"
    elif recent.is_valid and 0 < recent.confusion.sum() < evaluation.confusion.sum() * (1 - 1e-9):
        text += (
            f"Over the latest {WINDOW_SIZE:,}:\n  macro {name}  {recent.macro_mae:.3f}\n"
            f"  micro {name}  {recent.micro_mae:.3f}\n"
        )
    return text


def _print_summary(job: TrainingJob) -> None:
    rater = job.rater
    selector, evaluation, console = rater.selector, rater.evaluation, create_console()
    console.print(_format_errors(evaluation, rater.rolling_evaluation, selector.n_reviews))
    if selector.n_evicted:
        console.print(
            f"To stay within {rater.max_terms or selector.n_terms:,} terms, rare ones were "
            f"evicted. No count is short by more than {math.ceil(selector.max_missed):,}."
        )
    if rater.a == "auto" and (exponents := selector.tuning.exponents):
        console.print(f"Auxiliary learners chose a = {' and '.join(map(str, exponents))}.")
    terms.print_ranked_terms(selector, terms.DEFAULT_RANKED_COUNT)
