"""Parse one date as an export writes it. The local time zone has no effect on the result."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
lazy import dateparser

from stream_fs.containers.metadata import get_max_timestamp
from stream_fs.errors import InputError, SettingError, quote_value
from stream_fs.io.cells import INVALID_CELL
from stream_fs.io.inference import vocabulary

type DateOrder = Literal["DMY", "MDY"]

DATE_ORDERS: tuple[DateOrder, ...] = ("DMY", "MDY")
_DAY_SECONDS = 86_400
# The years 1990 to 2286. Other numbers, such as 0 or 202403041030, are no Unix times.
_MIN_UNIX_SECONDS, _MAX_UNIX_SECONDS = 631_152_000, 10**10
_MAX_DATE_LENGTH = 120
_CACHE_SIZE = 1 << 16
# Eight digits are an ISO 8601 date.
_NUMBER_REGEX = re.compile(r"(?!\d{8}$)[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?")
_CLOCK_REGEX = re.compile(r"(?<![\d:+-])([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?!\d)")
_MIDNIGHT_REGEX = re.compile(r"(?i)0?0:00[:.0]*+(?!\d)|12:00[:.0]*\s*a\.?\s?m\b")
# dateparser reads an offset only at the end, unlike in "Sep 27 16:12:04 -0700 2025".
_OFFSET_BEFORE_YEAR_REGEX = re.compile(r"( [-+]\d{4})( \d{4})$")
# The text from the first number on, and the word before it, which may be a month.
_PHRASE_REGEX = re.compile(r"(?s)([^\s\d]+\s*)?(\d.*)")


class AmbiguousDateError(InputError):
    """A date is valid both with the day first and with the month first."""


class ParsedDate(NamedTuple):
    """Unix seconds, and whether the date as written has a time other than 00:00:00."""

    timestamp: float
    has_time_of_day: bool


def validate_date_format(date_format: str) -> None:
    """Raise `SettingError` unless `strptime` can read a year with `date_format`."""
    example = datetime(2001, 2, 3, tzinfo=UTC)
    with suppress(ValueError, TypeError, re.PatternError):
        if datetime.strptime(example.strftime(date_format), date_format).year == example.year:
            return
    raise SettingError(
        "date_format must be a strptime format with a year, such as '%d/%m/%Y'; got "
        f"{quote_value(date_format)}"
    )


def convert_unix_times(numbers: Any) -> Any:
    """Convert seconds, or milli-, micro- or nanoseconds, to seconds; NaN if out of range."""
    exponents = np.searchsorted(_MAX_UNIX_SECONDS * np.array([1, 1e3, 1e6]), numbers, "right")
    seconds = numbers / np.array([1, 1e3, 1e6, 1e9])[exponents]
    return np.where((seconds >= _MIN_UNIX_SECONDS) & (seconds < _MAX_UNIX_SECONDS), seconds, np.nan)


def parse_standard_date(value: str) -> ParsedDate | None:
    """Parse ISO 8601 or a Unix time; return None for any other value."""
    if _NUMBER_REGEX.fullmatch(value):
        seconds = float(convert_unix_times(float(value)))
        return ParsedDate(seconds, seconds % _DAY_SECONDS > 0) if seconds > 0 else None
    try:
        return _convert_datetime(datetime.fromisoformat(value.removesuffix(" UTC")))
    except ValueError:
        return None


def _convert_datetime(value: datetime) -> ParsedDate:
    aware = value if value.tzinfo else value.replace(tzinfo=UTC)
    return ParsedDate(aware.timestamp(), value.time() != datetime.min.time())


class DateParser:
    """Parses the dates of one source.

    Parameters
    ----------
    date_format
        A `strptime` format, which replaces the detection of all but ISO 8601 and Unix times.
    find_order
        Returns the source's day/month order, or None if it is unknown. It is called at the first
        date that depends on the order. Without it, each date may have either order.
    max_failure_count
        dateparser takes milliseconds to refuse a value, so it is not called again once its
        failures exceed its successes by this number.
    """

    def __init__(
        self,
        date_format: str | None = None,
        find_order: Callable[[], DateOrder | None] | None = None,
        max_failure_count: float = np.inf,
    ) -> None:
        self._date_format, self._find_order = date_format, find_order
        self._order: DateOrder | None = None
        self._remaining_failure_count = max_failure_count
        self._parse_phrase = lru_cache(_CACHE_SIZE)(self._parse_uncached_phrase)

    @property
    def can_be_ambiguous(self) -> bool:
        return self._date_format is None and self._order is None

    def parse_date(self, value: str) -> ParsedDate:
        """Parse a non-blank value, or raise `InputError` with the cause and the option to use."""
        dates = self.parse_by_order(value)
        candidates = set(dates.values())
        if len(candidates) > 1 and self._find_order is None:
            candidates.discard(None)
        elif len(candidates) > 1 and self._find_order and (order := self._find_order()):
            self._order, candidates = order, {dates[order]}
        if len(candidates) > 1:
            raise AmbiguousDateError(
                f"the date {quote_value(value)} is ambiguous, because the day or the month may "
                "come first; specify the order with --date-format, such as '%d/%m/%Y' or '%m/%d/%Y'"
            )
        date = candidates.pop()
        if date is None or date.timestamp > get_max_timestamp():
            raise InputError(
                f"{self._describe_invalid_date(value, date)}; correct it, or specify the format "
                "with --date-format"
            )
        return date

    def parse_by_order(self, value: str) -> dict[DateOrder, ParsedDate | None]:
        """Return the date that `value` is under each day/month order that the source may have."""
        orders = (self._order,) if self._order else DATE_ORDERS
        if self._date_format is not None:
            return dict.fromkeys(orders, self._parse_with_format(value, self._date_format))
        if (date := parse_standard_date(value)) or _NUMBER_REGEX.fullmatch(value):
            return dict.fromkeys(orders, date)
        return {order: self._parse_text(value, order) for order in orders}

    @staticmethod
    def _parse_with_format(value: str, date_format: str) -> ParsedDate | None:
        try:
            return _convert_datetime(datetime.strptime(value, date_format))
        except ValueError:
            # A workbook's date cells arrive as ISO 8601, whatever format they are displayed in.
            return None if date_format.startswith("%Y-%d") else parse_standard_date(value)

    def _parse_text(self, value: str, order: DateOrder) -> ParsedDate | None:
        if len(value) > _MAX_DATE_LENGTH:
            return None
        clock, offset = _CLOCK_REGEX.search(value), 0.0
        numbers = re.findall(r"\d+", _CLOCK_REGEX.sub("", value, 1))
        if len(numbers) < 2 and max(map(len, numbers), default=0) < 4:
            return None  # no year, as in "3 months ago"
        if clock:
            # The times of one day share cache entries: 1:00, 12:00 and 13:00 represent the three
            # ranges of hours that AM and PM affect differently.
            hour = int(clock[1])
            base_hour = min(hour, 13) if hour >= 12 else 1
            offset = 3_600 * (hour - base_hour) + 60 * int(clock[2]) + float(clock[3] or 0)
            value = f"{value[: clock.start()]}{base_hour:02}:00{value[clock.end() :]}"
        # Without this requirement, "5 Mart 2024" is May 2024 in the time zone MART.
        requires_day = len(numbers) > 1 and value.lower() != value.upper()
        timestamp = self._parse_phrase(value, order if len(numbers) > 2 else "MDY", requires_day)
        if timestamp is None:
            return None
        if clock:
            is_midnight = _MIDNIGHT_REGEX.match(clock.string, clock.start())
            return ParsedDate(timestamp + offset, not is_midnight)
        return ParsedDate(timestamp, timestamp % _DAY_SECONDS > 0)

    def _parse_uncached_phrase(
        self, value: str, order: DateOrder, requires_day: bool
    ) -> float | None:
        """Parse the date at the end of `value`.

        dateparser's IGNORE_SURROUNDING_TEXT can drop the day along with the leading words.
        """
        value = _OFFSET_BEFORE_YEAR_REGEX.sub(r"\2\1", value)
        if self._remaining_failure_count <= 0 or not (match := _PHRASE_REGEX.search(value)):
            return None
        for phrase in dict.fromkeys((match[0], match[2])):
            with suppress(ValueError, OverflowError):
                if date := _create_text_parser(order, requires_day).get_date_data(phrase).date_obj:
                    self._remaining_failure_count += 1
                    return float(date.timestamp())
        self._remaining_failure_count -= 1
        return None

    def _describe_invalid_date(self, value: str, date: ParsedDate | None) -> str:
        if value == INVALID_CELL:
            return "the date is neither a string nor a number"
        subject = f"the date {quote_value(value)}"
        if date:
            return f"{subject} is more than a day in the future"
        if self._date_format is not None:
            return f"{subject} does not match {quote_value(self._date_format)}"
        suffix = f" in the file's order, {self._order}" if self._order else ""
        return f"{subject} cannot be parsed as an absolute date{suffix}"


@cache
def _create_text_parser(order: DateOrder, requires_day: bool) -> Any:
    settings = {
        "DATE_ORDER": order,
        "STRICT_DATE_ORDER": "all",
        "PARSERS": ["absolute-time"],
        "REQUIRE_PARTS": ["year", "month", *["day"] * requires_day],
        "PREFER_DAY_OF_MONTH": "first",
        "RELATIVE_BASE": datetime(2000, 1, 1),
        "TIMEZONE": "UTC",
        "RETURN_AS_TIMEZONE_AWARE": True,
    }
    languages = vocabulary.LANGUAGES.split()
    return dateparser.DateDataParser(languages, use_given_order=True, settings=settings)
