"""Run kernels on worker threads. The kernels release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from stream_fs.concurrency.signals import SignalDeferral

_PREFETCH_DEPTH = 4


def map_in_parallel[T, R](function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Apply `function` to each item, on all cores."""
    with ThreadPoolExecutor(os.process_cpu_count(), "stream_fs") as executor:
        return list(executor.map(function, items))


def map_with_prefetch[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield `function` of each item, while a second thread computes the next results.

    Signals are deferred around each use of a future. An exception inside one could leave its
    condition variable locked, and the worker blocked for ever.
    """
    futures: deque[Future[R]] = deque()

    def pop_result() -> R:
        with SignalDeferral():
            return futures.popleft().result()

    with ThreadPoolExecutor(1, "stream_fs") as executor:
        for item in items:
            with SignalDeferral():
                if len(futures) < _PREFETCH_DEPTH or futures[0].done():
                    futures.append(executor.submit(function, item))
                else:  # the worker is behind, so the caller computes this item instead of waiting
                    futures.append(Future())
                    futures[-1].set_result(function(item))
            if len(futures) > _PREFETCH_DEPTH:
                yield pop_result()
        while futures:
            yield pop_result()
