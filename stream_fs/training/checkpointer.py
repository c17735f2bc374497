"""Make a run's progress durable: first the lines of its outputs, then the model."""

import time
from dataclasses import dataclass, field
from pathlib import Path

from stream_fs.checkpoint import write_model
from stream_fs.errors import StreamFSError
from stream_fs.estimators.rater import ReviewRater
from stream_fs.estimators.source_offsets import SourceOffsets
from stream_fs.io.formatting import format_count
from stream_fs.io.reviews import MessageCallback
from stream_fs.io.source import Source
from stream_fs.io.writers import JsonLinesWriter
from stream_fs.storage.permissions import Permissions
from stream_fs.training.pending import PendingFile
from stream_fs.training.signals import StopHandler

_MIN_RETRY_SECONDS, _MAX_RETRY_SECONDS = 0.25, 8.0
_SLEEP_SECONDS = 0.05


@dataclass(kw_only=True)
class Checkpointer:
    """Writes the outputs and the checkpoints of one run. The caller holds the model's write lock.

    Attributes
    ----------
    every, seconds
        A checkpoint is due after this many reviews or, if anything has changed, seconds.
    live_source
        The live source, once it is being read. A failed write is then retried.
    output_error
        The failure of an output that made this object request a stop.
    """

    rater: ReviewRater
    path: Path
    permissions: Permissions
    every: int
    seconds: float
    writers: dict[str, JsonLinesWriter]
    stop_handler: StopHandler
    on_message: MessageCallback
    live_source: Source | None = field(default=None, init=False)
    output_error: StreamFSError | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        self.pending_file = PendingFile(self.path, self.writers)
        self._warned_signal_count: int | None = None
        self._record_checkpoint()

    def mark_changed(self) -> None:
        """Make the next checkpoint write the model even if it has learned nothing."""
        self._saved_offsets: SourceOffsets | None = None

    def commit(self, is_final: bool = False) -> None:
        """Write the outputs, and a checkpoint if one is due. Return when more can be consumed."""
        delay, last_error = _MIN_RETRY_SECONDS, None
        while True:
            try:
                self._write_outputs(is_final)
                break
            except StreamFSError as error:
                if not self._can_retry():
                    raise
                if str(error) != last_error:
                    self.on_message(f"Paused, and retrying until this succeeds: {error}.")
                last_error = str(error)
                self._wait_for_retry(delay)
                delay = min(2 * delay, _MAX_RETRY_SECONDS)
        if last_error and not self.stop_handler.is_stop_requested():
            self.on_message("The write succeeded. Continuing.")

    def report_pending_lines(self) -> None:
        for name, writer in self.writers.items():
            if line_count := writer.pending_lines.count(b"\n"):
                self.on_message(
                    f"Saved {format_count(line_count, 'unwritten line')} for {writer.name} in "
                    f"{self.pending_file.path}. The next run with --{name} writes them first."
                )

    def _write_outputs(self, is_final: bool) -> None:
        """Flush the writers, and wait for stalled readers. Checkpoints continue meanwhile."""
        writers, is_waiting = self.writers.values(), True
        while is_waiting:
            for writer in writers:
                writer.flush()
            stalled = [each for each in writers if each.pending_lines and not each.error]
            failed = [each for each in writers if each.error]
            is_waiting = bool(stalled) and not self.stop_handler.is_grace_period_over()
            if is_final or failed or self._is_due():
                self._save_checkpoint(is_final)
            elif not stalled:
                self.pending_file.save_if_changed()
            for writer in failed:
                self._handle_failure(writer, is_final)
            if is_waiting:
                time.sleep(_SLEEP_SECONDS)

    def _handle_failure(self, writer: JsonLinesWriter, is_final: bool) -> None:
        """Raise to retry or to end a run over files; otherwise let the live source end cleanly."""
        assert writer.error is not None
        if self.live_source:
            if writer.is_disk_full and not self.stop_handler.is_stop_requested():
                raise writer.error
        elif not is_final:
            raise writer.error
        self.output_error = writer.error
        self.stop_handler.request_stop()

    def _is_due(self) -> bool:
        return (
            self.rater.n_reviews - self._saved_review_count >= self.every
            or time.monotonic() - self._saved_time >= self.seconds
        )

    def _save_checkpoint(self, is_final: bool) -> None:
        rater = self.rater
        is_changed = (
            rater.n_reviews != self._saved_review_count
            or rater.selector.source_offsets != self._saved_offsets
        )
        # A run without any review probably had the wrong options, and its messages are read again.
        is_needed = not is_final or rater.n_reviews or self._saved_offsets is None
        for writer in self.writers.values():
            writer.sync_file()
        self.pending_file.save_if_changed()
        if is_changed and is_needed:
            has_sample = rater.engine.table is not None and rater.engine.table.sample is not None
            limit = self.permissions.limit_for_whole_reviews() if has_sample else self.permissions
            write_model(rater, self.path, limit)
            self._record_checkpoint()

    def _record_checkpoint(self) -> None:
        self._saved_review_count, self._saved_time = self.rater.n_reviews, time.monotonic()
        self._saved_offsets = self.rater.selector.source_offsets

    def _can_retry(self) -> bool:
        """After a signal, only a source that cannot be read again justifies waiting."""
        signal_count = self.stop_handler.signal_count
        if self.live_source is None or (signal_count and self.live_source.can_replay):
            return False
        if signal_count and self._warned_signal_count is None:
            self._warned_signal_count = signal_count
            reviews = format_count(self.rater.n_reviews - self._saved_review_count, "review")
            self.on_message(f"Stopping once the model is saved. Another signal discards {reviews}.")
        return signal_count == (self._warned_signal_count or 0)

    def _wait_for_retry(self, seconds: float) -> None:
        deadline, signal_count = time.monotonic() + seconds, self.stop_handler.signal_count
        while time.monotonic() < deadline and self.stop_handler.signal_count == signal_count:
            time.sleep(_SLEEP_SECONDS)
