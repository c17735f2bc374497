"""`stream-fs unlearn`."""

from collections import Counter
from dataclasses import replace
from datetime import timedelta

import stream_fs as sfs
from stream_fs.cli import options
from stream_fs.cli.terminal import open_progress_bar, print_message
from stream_fs.io.formatting import format_count, format_skipped
lazy from stream_fs.estimators.source_offsets import SourceOffsets
lazy from stream_fs.io.source import ReadContext
lazy from stream_fs.storage.lock import acquire_write_lock
lazy from stream_fs.training.file_source import FileSource
lazy from stream_fs.training.models import load_rater


def unlearn_reviews(
    sources: options.Sources,
    model: options.Model,
    text: options.TextColumns = None,
    rating: options.RatingColumn = None,
    id_column: options.IdColumn = None,
    date: options.DateColumn = None,
    date_format: options.DateFormat = None,
    round_ratings: options.RoundRatings = False,
    keep_duplicates: options.KeepDuplicates = False,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
) -> None:
    """Subtract deleted reviews from a model. A later export does not bring them back."""
    read_options = options.create_read_options(locals())
    with acquire_write_lock(model):
        rater = load_rater(model)
        requires_dates = isinstance(rater.half_life, timedelta) and (date or "").lower() != "none"
        context = ReadContext(
            replace(read_options, scale=rater.config.scale, requires_dates=requires_dates),
            rater.engine.tokenizer.validate_text,
            print_message,
            open_progress_bar,
        )
        source = FileSource(sources, keep_order=True, keep_duplicates=keep_duplicates)
        term_count, read_count, unlearned_count = rater.selector.n_terms, 0, 0
        skipped: Counter[str] = Counter()
        for batch in source.read_batches(SourceOffsets(), context):
            unlearned_count += rater.unlearn_batch(batch.reviews)
            read_count += len(batch.reviews) + batch.duplicate_count
            skipped += batch.skipped
        if unlearned_count and rater.refresh_every is not None:
            rater.selector.refresh()
        sfs.save(rater, model)
    if skipped:
        print_message(format_skipped(skipped))
    if missing_count := read_count - unlearned_count:
        print_message(
            f"The model does not hold {format_count(missing_count, 'review')}: never learned with "
            "this text and rating, or already unlearned."
        )
    removed = format_count(term_count - rater.selector.n_terms, "term")
    print_message(
        f"Unlearned {format_count(unlearned_count, 'review')}, removed {removed} and saved {model}."
    )
