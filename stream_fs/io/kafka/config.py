"""The configuration of a Kafka client, which may contain secrets."""

import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from stream_fs.errors import SettingError

# Counting each message exactly once depends on these.
_REQUIRED_PROPERTIES = {
    "enable.auto.commit": "false",
    "enable.auto.offset.store": "false",
    "auto.offset.reset": "error",
    "isolation.level": "read_committed",
    "enable.partition.eof": "true",
}
_DEFAULT_PROPERTIES = {
    "group.id": "stream-fs",
    "allow.auto.create.topics": "false",
    # These bound the prefetched messages. A fetch is measured before it is decompressed.
    "queued.max.messages.kbytes": "4096",
    "max.partition.fetch.bytes": "131072",
    "fetch.wait.max.ms": "100",
    "fetch.queue.backoff.ms": "10",
}


class KafkaConfig:
    """The `name=value` lines of the librdkafka properties file at `path`, if there is one."""

    def __init__(self, path: Path | None) -> None:
        self._properties: dict[str, str] = {}
        text = "" if path is None else path.read_text("utf-8-sig", "replace")
        for line_number, line in enumerate(map(str.strip, text.splitlines()), 1):
            if not line or line.startswith(("#", "!")):
                continue
            if not (match := re.fullmatch(r"([a-z0-9._]+)\s*=\s*(.*)", line)):
                raise SettingError(f"{path}, line {line_number}: expected name=value")
            name, value = match.groups()
            required_value = _REQUIRED_PROPERTIES.get(name.removeprefix("topic."))
            if required_value not in (None, value.lower()):
                raise SettingError(
                    f"{path}, line {line_number}: {name} must be {required_value}, so that each "
                    "message counts once"
                )
            self._properties[name] = value

    def build_client_config(self, brokers: str, on_error: Callable[[Any], None]) -> dict[str, Any]:
        """Return all properties. The client's log is discarded, because it can contain them."""
        null_logger = logging.Logger("kafka", logging.CRITICAL + 1)
        overrides = {"bootstrap.servers": brokers, "error_cb": on_error, "logger": null_logger}
        return _DEFAULT_PROPERTIES | self._properties | _REQUIRED_PROPERTIES | overrides

    def redact_values(self, message: str) -> str:
        """Return the client's `message` with every value from the properties file masked."""
        for value in sorted(filter(None, self._properties.values()), key=len, reverse=True):
            message = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "***", message)
        return message
