"""Format counts and values for messages."""

from collections import Counter
from collections.abc import Iterable
from datetime import timedelta

from stream_fs.errors import quote_value


def format_count(count: int, noun: str) -> str:
    """Return `count` followed by `noun`, in the plural unless `count` is 1."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_values(values: Iterable[object]) -> str:
    """Return user-supplied `values`, quoted and separated by commas."""
    return ", ".join(map(quote_value, values))


def format_skip_reasons(skipped: Counter[str]) -> str:
    """Return the number of skipped rows for each reason."""
    return ", ".join(f"{count:,} with {reason}" for reason, count in skipped.items())


def format_duplicates(duplicate_count: int) -> str:
    """Return the message that reports skipped duplicates."""
    return f"Skipped {format_count(duplicate_count, 'duplicate')}."


def format_setting(value: object) -> str:
    """Return a parameter's value as an option takes it."""
    if isinstance(value, timedelta):
        return f"{value / timedelta(days=1):g}d"
    return "none" if value is None else str(value)


def format_skipped(skipped: Counter[str]) -> str:
    """Return the message that reports skipped rows."""
    return f"Skipped {format_count(skipped.total(), 'row')}: {format_skip_reasons(skipped)}."
