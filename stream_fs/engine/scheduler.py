"""The review counts at which periodic tasks run.

A task is due when the review count is a multiple of its interval. Intervals depend on the count
alone, so the size of a batch changes no result.
"""

import sys
from collections.abc import Callable, Iterable
from typing import NamedTuple

_MIN_AUTO_INTERVAL = 32
_MAX_AUTO_INTERVAL = 16_384


class Task(NamedTuple):
    interval: int
    run: Callable[[], object]


def get_auto_interval(review_count: int, half_life: float | None = None) -> int:
    """Return the interval of `refresh_every="auto"`: two refreshes each time the stream doubles.

    Under decay, the interval stops growing at that of a model as old as `half_life`.

    >>> [get_auto_interval(count) for count in (0, 1_024, 1_000_000)]
    [32, 512, 16384]
    >>> get_auto_interval(1_000_000, half_life=5_000)
    2048
    """
    age = min(review_count, int(half_life or review_count))
    return min(max((1 << age.bit_length()) // 4, _MIN_AUTO_INTERVAL), _MAX_AUTO_INTERVAL)


def get_decay_interval(half_life: float) -> int:
    """Return the interval at which learners decay: the final interval of "auto"."""
    return get_auto_interval(int(half_life))


def get_next_event(tasks: Iterable[Task], review_count: int) -> int:
    """Return the first count after `review_count` at which a task is due."""
    due_counts = ((review_count // task.interval + 1) * task.interval for task in tasks)
    return min(due_counts, default=sys.maxsize)
