"""The Python interface to the command line's file reader."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from stream_fs.errors import SettingError
from stream_fs.io import ordering
from stream_fs.io.backlog import Backlog
from stream_fs.io.files import open_table
from stream_fs.io.options import ReadOptions
from stream_fs.io.reviews import RatedText, ReviewParser, SkippedRows
from stream_fs.reviews import BATCH_SIZE, ReviewBatch, concatenate_runs
from stream_fs.scale import FIVE_STARS, Rating, Scale, ScaleLike


class Reviews:
    """The (text, rating) pairs of a file, as returned by `read_reviews`.

    Each iteration reads the file again: all of it before the first review, unless both its order
    and its duplicates are kept.

    Parameters
    ----------
    path
        The file to read.
    options
        The scale, and the columns, encoding and sheet to read, which are inferred if not given.
    keep_order
        Whether to keep the file's order.
    keep_duplicates
        Whether to keep the file's duplicates.

    Attributes
    ----------
    text : tuple of str
        The names of the text columns, in the order in which they are joined.
    rating : str
        The name of the rating column.
    id, date, group : str or None
        The names of these columns, if they are in use.
    duplicate_count : int
        The number of duplicates skipped in the latest iteration.
    skipped : collections.Counter
        The number of rows skipped in the latest iteration, by reason, such as "no text".
    notes : list of str
        What the command line would print: the columns in use, dropped titles, and the order.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> directory = tempfile.TemporaryDirectory()
    >>> path = pathlib.Path(directory.name, "reviews.csv")
    >>> _ = path.write_text("text,rating\\nLovely,5\\n,3\\nBroke at once,1\\nFine,4\\n")
    >>> reviews = read_reviews(path)
    >>> list(reviews.batches(2))
    [(['Lovely', 'Broke at once'], [5, 1]), (['Fine'], [4])]
    >>> reviews.skipped
    Counter({'no text': 1})
    >>> directory.cleanup()
    """

    def __init__(
        self, path: Path, options: ReadOptions, keep_order: bool, keep_duplicates: bool
    ) -> None:
        self._path, self._options = path, options
        self._keep_order, self._keep_duplicates = keep_order, keep_duplicates
        self.notes: list[str] = []
        with open_table(path, options) as table:
            columns = ReviewParser(table, options, self.notes.append).mapping.to_dict()
        self.text: tuple[str, ...] = tuple(columns["text"])
        self.rating: str = columns["rating"]
        self.id: str | None = columns["id"]
        self.date: str | None = columns["date"]
        self.group: str | None = columns["group"]
        self.skipped: Counter[str] = Counter()
        self.duplicate_count = 0

    def __iter__(self) -> Iterator[RatedText]:
        return chain.from_iterable(zip(*columns, strict=True) for columns in self.batches())

    def _read_batches(self, size: int) -> Iterator[ReviewBatch]:
        if size < 1:
            raise SettingError(f"size must be 1 or more; got {size}")
        skipped_rows, scale = SkippedRows(), self._options.scale
        assert scale is not None
        self.skipped, self.notes = skipped_rows.blank_counts, []
        with open_table(self._path, self._options) as table, Backlog(scale) as backlog:
            parser = ReviewParser(table, self._options, self.notes.append)
            runs = concatenate_runs(parser.parse_reviews(skipped_rows))
            if self._keep_order and self._keep_duplicates:  # nothing depends on later rows
                for batch in (run.to_batch(scale) for run in runs):
                    yield from (batch[i : i + size] for i in range(0, len(batch), size))
                return
            file_rows = backlog.add_file(runs)
            backlog.finish()
            rows = np.arange(len(file_rows))
            if not self._keep_order:
                files = [(file_rows, not parser.date_problem)]
                rows, message = ordering.order_rows(backlog, rows, files)
                self.notes += filter(None, [parser.date_problem, message])
            if not self._keep_duplicates:
                rows = backlog.filter_duplicates(rows)
            self.duplicate_count = len(file_rows) - len(rows)
            yield from map(backlog.get_batch, backlog.split_rows(rows, size))

    def batches(self, size: int = BATCH_SIZE) -> Iterator[tuple[list[str], list[Rating]]]:
        """Iterate over the reviews in batches, as `learn_many` takes them.

        Parameters
        ----------
        size
            The maximum number of reviews in a batch. A batch of long texts ends earlier.

        Yields
        ------
        texts : list of str
            The texts of one batch.
        ratings : list
            Their ratings.
        """
        return ((batch.texts, batch.ratings) for batch in self._read_batches(size))  # type: ignore[misc]

    def keyword_batches(self, size: int = BATCH_SIZE) -> Iterator[dict[str, Any]]:
        """Iterate like `batches`, with all columns, for `model.learn_many(**batch)`.

        Yields
        ------
        dict
            `X`, `y`, and `t` in Unix seconds, `review_id` and `group`, each None without values.
        """
        for batch in self._read_batches(size):
            yield {
                "X": batch.texts,
                "y": batch.ratings,
                "t": batch.timestamps,
                "review_id": batch.review_ids,
                "group": batch.groups,
            }

    def __repr__(self) -> str:
        return f"<Reviews of {str(self._path)!r}: text {self.text}, rating {self.rating!r}>"


def read_reviews(
    path: str | os.PathLike[str],
    *,
    text: str | Iterable[str] | None = None,
    rating: str | None = None,
    scale: ScaleLike = FIVE_STARS,
    encoding: str | None = None,
    sheet: str | None = None,
    keep_order: bool = False,
    round_ratings: bool = False,
    id: str | None = None,
    date: str | None = None,
    group: str | None = None,
    date_format: str | None = None,
    keep_duplicates: bool = False,
) -> Reviews:
    """Read the reviews of a file, as `stream-fs learn` does.

    Parameters
    ----------
    path
        A CSV, TSV, JSON, JSON Lines, Parquet or xlsx file, or a directory of such parts. A file may
        be compressed with gzip, bzip2, xz, Zstandard or ZIP. The content determines the format.
    text
        The text column, or several to join. A column is given by its name in any letter case, by
        a nested field's path such as "review.body", or by its number from "1". None infers it from
        the names and the content, and joins the title, the body, and any pros and cons.
    rating
        The rating column, given like `text`. None infers it.
    scale
        The ratings in order, a mapping of ratings to positions, or `Labels` for classes without
        order. Values such as "4,0", "4 stars" and "4/5" are parsed as ratings on it.
    encoding
        The text encoding, such as "cp1252". None detects it.
    sheet
        The name of the sheet in a workbook. None selects the one sheet that contains reviews.
    keep_order
        Whether to keep the file's order. By default a dated file is read oldest first, and one that
        is sorted by rating is shuffled with a fixed seed.
    round_ratings
        Whether to read a number between two ratings, such as 9.6, as the nearer one.
    id
        The column of the review's id, given like `text`. None infers it, and "none" turns it off.
    date
        The column of the review's date, given like `id`.
    group
        A column that labels groups of reviews, such as app versions.
    date_format
        A `strptime` format such as "%d/%m/%Y", for dates that are ambiguous or unusual.
    keep_duplicates
        Whether to keep a review that repeats an earlier one of the file.

    Returns
    -------
    Reviews
        An iterable of (text, rating) pairs, as river's evaluator takes it. Rows with a blank text
        or rating are skipped and counted.

    Raises
    ------
    SourceError
        If the file cannot be parsed or its columns are ambiguous; and during iteration, with the
        row number, if a row is invalid.
    SettingError
        If `scale` or `encoding` is invalid.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> directory = tempfile.TemporaryDirectory()
    >>> path = pathlib.Path(directory.name, "reviews.csv")
    >>> _ = path.write_text("Comment;Stars\\nLovely;5 stars\\nBroke at once;1/5\\n")
    >>> reviews = read_reviews(path)
    >>> reviews.text, reviews.rating
    (('Comment',), 'Stars')
    >>> list(reviews)
    [('Lovely', 5), ('Broke at once', 1)]
    >>> directory.cleanup()
    """
    text_columns = (text,) if isinstance(text, str) else tuple(text or ())
    options = ReadOptions(
        text_columns=text_columns,
        rating_column=rating,
        id_column=id,
        date_column=date,
        group_column=group,
        date_format=date_format,
        encoding=encoding,
        sheet=sheet,
        scale=Scale(scale),
        rounds_ratings=round_ratings,
    )
    return Reviews(Path(path), options, keep_order, keep_duplicates)
