"""`stream-fs predict`."""

import json
import sys
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

import stream_fs as sfs
from stream_fs.cli import options
from stream_fs.cli.permissions import get_permissions, restrict_stdout
from stream_fs.cli.terminal import open_progress_bar, print_message, write_output
from stream_fs.display.escaping import format_csv_lines
from stream_fs.errors import InputError, SettingError, SourceError
from stream_fs.io.formatting import format_count
from stream_fs.io.records import JsonObject, make_unique_name
lazy from stream_fs.io.files import open_table
lazy from stream_fs.io.messages import MessageParser
lazy from stream_fs.io.options import ReadOptions
lazy from stream_fs.io.reviews import ReviewParser
lazy from stream_fs.io.source import ReadContext
lazy from stream_fs.io.stdin import StdinReader
lazy from stream_fs.reviews import split_pairs
lazy from stream_fs.training.models import load_predictor


class _OutputFormat(NamedTuple):
    """CSV if there is a `separator`, and otherwise a JSON array or JSON Lines."""

    separator: str | None
    header: list[str] | None = None
    is_array: bool = False


# The output format, the texts, and the rows that contain them.
type _RowBatches = Iterator[tuple[_OutputFormat, list[str], list[Any]]]


def predict_ratings(
    source: Annotated[
        Path, typer.Argument(metavar="SOURCE", help="A file of reviews, or - for standard input.")
    ],
    model: options.Model,
    text: options.TextColumns = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add each rating's probability.")
    ] = False,
    explain: Annotated[
        int, typer.Option(min=0, metavar="N", help="Add the N terms that contribute most.")
    ] = 0,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
) -> None:
    """Print the source's rows with a predicted rating added. The model does not change."""
    if source.parts[:1] == ("kafka:",):
        raise SettingError("to predict a topic's unrated reviews, use learn with --predictions")
    predictor = load_predictor(model)
    # Only the explanations reveal the model's terms, and those are words of the source.
    restrict_stdout(get_permissions([source]).limit_for_whole_reviews())
    read_options = ReadOptions(
        text_columns=tuple(text or ()),
        encoding=encoding,
        sheet=sheet,
        scale=predictor.config.scale,
        requires_rating=False,
    )
    open_progress = partial(open_progress_bar, is_enabled=not sys.stdout.isatty())
    context = ReadContext(
        read_options, predictor.engine.tokenizer.validate_text, print_message, open_progress
    )
    batches = _read_stdin(context) if str(source) == "-" else _read_file(source, context)
    printer, blank_count = _PredictionPrinter(predictor, probabilities, explain), 0
    for output_format, texts, rows in batches:
        printer.print_rows(output_format, texts, rows)
        blank_count += texts.count("")
    printer.close_array()
    if blank_count:
        print_message(f"No prediction for {format_count(blank_count, 'row')} with no text.")


def _read_file(path: Path, context: ReadContext) -> _RowBatches:
    with open_table(path, context.options) as table, context.open_progress([path]) as progress:
        parser = ReviewParser(table, context.options, print_message, context.validate_text)
        output_format = _OutputFormat(table.separator, table.header, table.is_array)
        yield output_format, [], []
        pairs = progress.track_rows(parser.parse_texts(), table.get_bytes_read)
        for texts, rows in split_pairs(pairs):
            yield output_format, texts, rows
            progress.add_reviews(len(texts))


def _read_stdin(context: ReadContext) -> _RowBatches:
    reader, parser = StdinReader(context), MessageParser(context)
    for messages in reader.read_messages():
        output_format = _OutputFormat(reader.separator, reader.header)
        texts: list[str] = []
        rows: list[Any] = []
        for message in messages:
            record: Any = message.record
            try:
                texts.append(parser.parse_review(message)[0])
            except InputError as error:
                yield output_format, texts, rows
                line_number = message.origin["line"]
                raise SourceError(f"standard input, line {line_number}: {error}") from None
            rows.append(record)
        yield output_format, texts, rows
    parser.report_missing_text()


class _PredictionPrinter:
    """Prints rows, each with its prediction appended."""

    def __init__(
        self, model: sfs.ReviewRater | sfs.Predictor, has_probabilities: bool, term_count: int
    ) -> None:
        self._model, self._has_probabilities = model, has_probabilities
        self._term_count = term_count
        self._is_header_written = self._is_array = self._is_array_started = False
        probability_names = [f"probability_{rating}" for rating in model.scale] * has_probabilities
        self._column_names = ["predicted", *probability_names, *["terms"] * bool(term_count)]

    def print_rows(self, output_format: _OutputFormat, texts: list[str], rows: list[Any]) -> None:
        pairs = zip(rows, self._predict_fields(texts), strict=True)
        separator, header, self._is_array = output_format
        if separator is not None:
            lines = [
                [*(row.values() if isinstance(row, dict) else row), *self._format_cells(fields)]
                for row, fields in pairs
            ]
            if header is not None and not self._is_header_written:
                added_names = (make_unique_name(name, header) for name in self._column_names)
                lines, self._is_header_written = [[*header, *added_names], *lines], True
            write_output(format_csv_lines(lines, separator))
            return
        objects = [
            json.dumps(
                row | {make_unique_name(name, row): value for name, value in fields.items()},
                ensure_ascii=False,
            )
            for row, fields in pairs
        ]
        if not self._is_array:
            write_output("".join(line + "\n" for line in objects))
        elif objects:
            write_output((",\n" if self._is_array_started else "[\n") + ",\n".join(objects))
            self._is_array_started = True

    def close_array(self) -> None:
        if self._is_array:
            write_output("\n]\n" if self._is_array_started else "[]\n")

    def _predict_fields(self, texts: list[str]) -> Iterator[JsonObject]:
        columns: JsonObject = {"predicted": self._model.predict_many(texts)}
        if self._has_probabilities:
            columns["probabilities"] = [
                {rating: round(probability, 6) for rating, probability in distribution.items()}
                for distribution in self._model.predict_proba_many(texts)
            ]
        if self._term_count:
            columns["terms"] = [
                {term: round(value, 3) for term, value in islice(terms.items(), self._term_count)}
                for terms in map(self._model.explain_one, texts)
            ]
        for text, *values in zip(texts, *columns.values(), strict=True):
            yield dict(zip(columns, values, strict=True)) if text else dict.fromkeys(columns)

    def _format_cells(self, fields: JsonObject) -> list[Any]:
        if fields["predicted"] is None:
            return [None] * len(self._column_names)
        contributions = ", ".join(
            f"{term} ({value:+.2f})" for term, value in fields.get("terms", {}).items()
        )
        probabilities = fields.get("probabilities", {}).values()
        return [fields["predicted"], *probabilities, *[contributions] * bool(self._term_count)]
