"""Print results, messages and progress, with control characters in user text escaped."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich import box, progress
from rich.console import Console
from rich.table import Table

from stream_fs.display.escaping import escape_controls
lazy from stream_fs.io.formats.directory import list_parts


def create_console() -> Console:
    """Return a console for results, which interprets no markup in the text that it prints."""
    return Console(markup=False, emoji=False, highlight=False)


def create_table() -> Table:
    return Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)


def print_message(message: str) -> None:
    """Print `message` to standard error."""
    if sys.stderr is not None:  # `print` would use standard output instead
        print(escape_controls(message), file=sys.stderr)


def write_output(text: str) -> None:
    """Write results: to a terminal in its own encoding, and to a file or pipe in UTF-8."""
    if sys.stdout.isatty():
        sys.stdout.write(escape_controls(text.replace("\r\n", "\n")))
    else:
        sys.stdout.buffer.write(text.encode("utf-8", "backslashreplace"))
    sys.stdout.flush()


class ProgressBar:
    """Shows the fraction of the files' bytes read, and then that of their reviews processed."""

    def __init__(self, display: progress.Progress, total_bytes: int) -> None:
        self._display = display
        self._task = display.add_task("", total=total_bytes or None, reviews=0)
        self._completed_bytes = self._review_count = 0
        self._tracks_reviews = False

    def track_rows[T](
        self, rows: Iterable[T], get_bytes_read: Callable[[], int], interval: int = 1_000
    ) -> Iterator[T]:
        """Yield the rows of one file, and track its byte offset every `interval` rows."""
        for index, row in enumerate(rows):
            if index % interval == 0:
                self._display.update(self._task, completed=self._completed_bytes + get_bytes_read())
            yield row
        self._completed_bytes += get_bytes_read()

    def start_reviews(self, review_count: int) -> None:
        self._display.reset(self._task, total=review_count, reviews=self._review_count)
        self._tracks_reviews = True

    def add_reviews(self, review_count: int) -> None:
        self._review_count += review_count
        advance = review_count * self._tracks_reviews
        self._display.update(self._task, advance=advance, reviews=self._review_count)


@contextmanager
def open_progress_bar(paths: Sequence[Path], is_enabled: bool = True) -> Iterator[ProgressBar]:
    """Open a progress bar, which is drawn only if standard error is a terminal."""
    total_bytes = sum(part.stat().st_size for path in paths for part in list_parts(path))
    with progress.Progress(
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.fields[reviews]:,} reviews"),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not (is_enabled and sys.stderr.isatty()),
    ) as display:
        yield ProgressBar(display, total_bytes)
