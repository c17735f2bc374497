"""The private file in which a run leaves unfinished input and output to the next run."""

import json
from pathlib import Path

from stream_fs.errors import ModelFileError
from stream_fs.io.records import JsonObject
from stream_fs.io.writers import JsonLinesWriter
from stream_fs.storage.atomic import replace_file
from stream_fs.storage.lock import acquire_write_lock
from stream_fs.storage.permissions import OWNER_ONLY


class PendingFile:
    """`MODEL.pending.json`, which exists only while it has content.

    Opening it queues each output's stored lines in `writers`. Those of other outputs stay stored.

    Attributes
    ----------
    source_state
        What a source needs to continue, as in `ReadContext.source_state`.
    """

    def __init__(self, model_path: Path, writers: dict[str, JsonLinesWriter]) -> None:
        self.path, self._writers = Path(f"{model_path}.pending.json"), writers
        with acquire_write_lock(self.path):  # removes the temporary file of a killed run
            self._content = self.path.read_bytes() if self.path.exists() else b""
        try:
            document = json.loads(self._content or "{}")
            self.source_state: JsonObject = dict(document.get("sources", {}))
            self._other_lines = dict(document.get("outputs", {}))
            for name, writer in writers.items():
                writer.pending_lines += self._other_lines.pop(name, "").encode()
        except ValueError, TypeError, AttributeError:
            raise ModelFileError(f"{self.path} is damaged; move it away to continue") from None

    def save_if_changed(self) -> None:
        outputs = self._other_lines | {
            name: writer.pending_lines.decode()
            for name, writer in self._writers.items()
            if writer.pending_lines
        }
        document = {"sources": self.source_state, "outputs": outputs}
        content = json.dumps(document).encode() if any(document.values()) else b""
        if content == self._content:
            return
        if content:
            with replace_file(self.path, OWNER_ONLY) as file:
                file.write(content)
        else:
            self.path.unlink(missing_ok=True)
        self._content = content
