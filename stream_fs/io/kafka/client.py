"""Create and close Kafka clients, translate their errors, and keep their calls interruptible."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any

from stream_fs.errors import SourceError, require_extra
from stream_fs.io.kafka.config import KafkaConfig
from stream_fs.io.messages import POLL_TIMEOUT_SECONDS

# Not lazy: the ImportError of a lazy import would be raised outside this block.
with require_extra("kafka", "Reading from Kafka"):
    from confluent_kafka import KafkaError, KafkaException

_CLOSE_TIMEOUT_SECONDS = 0.5


class OutageError(SourceError):
    """The topic cannot be read now, but a retry may succeed."""


class StopRequestedError(Exception):
    """A stop was requested during a blocking call."""


class ClientFactory:
    """Creates the clients for one topic.

    Attributes
    ----------
    last_error
        The latest connection error of any client, which is the likely cause of a timeout.
    fetch_errors
        The latest fetch error of each partition, which is the likely cause if it stalls.
    """

    def __init__(self, brokers: str, topic: str, config: KafkaConfig) -> None:
        self.brokers, self.topic, self._config = brokers, topic, config
        self.last_error = "no response"
        self.fetch_errors: dict[int, str] = {}

    def create_client(self, client_type: Any) -> Any:
        try:
            return client_type(self._config.build_client_config(self.brokers, self._record_error))
        except KafkaException as error:
            raise SourceError(f"Kafka: {self._config.redact_values(error.args[0].str())}") from None

    def describe_error(self, error: Any) -> str:
        """Return the text of `error`, or raise `SourceError` if no retry can clear it."""
        text = self._config.redact_values(error.str())
        if error.fatal() or error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
            raise SourceError(f"cannot read the topic {self.topic}: {text}")
        return text

    def _record_error(self, error: Any) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:  # it would overwrite the root cause
            self.last_error = self._config.redact_values(error.str())


def call_until_stopped[T](function: Callable[[], T], is_stop_requested: Callable[[], bool]) -> T:
    """Return the result of a blocking call, or abandon it and raise `StopRequestedError`."""
    future: Future[T] = Future()

    def set_result() -> None:
        try:
            future.set_result(function())
        except Exception as error:
            future.set_exception(error)

    thread = _start_thread(set_result)
    while thread.is_alive():
        if is_stop_requested():
            raise StopRequestedError
        thread.join(POLL_TIMEOUT_SECONDS)
    return future.result()


@contextmanager
def close_in_background(client: Any) -> Iterator[None]:
    """Close `client` on exit. That can block during an outage, so the wait has a timeout."""

    def close_client() -> None:
        with suppress(KafkaException):
            client.close()

    try:
        yield
    finally:
        _start_thread(close_client).join(_CLOSE_TIMEOUT_SECONDS)


def _start_thread(function: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=function, name="stream_fs", daemon=True)
    thread.start()
    return thread
