"""The dates in files."""

import json
import subprocess
import sys
import time
from datetime import UTC, date, datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from pyarrow import parquet
from review_files import create_workbook, format_csv, format_json_lines, write_to_bytes

from stream_fs.errors import InputError, SettingError, SourceError
from stream_fs.io.cells import encode_cells
from stream_fs.io.date_column import DateColumn
from stream_fs.io.files import open_table
from stream_fs.io.inference.dates import DateParser
from stream_fs.io.options import ReadOptions
from stream_fs.io.reviews import ReviewParser, SkippedRows
from stream_fs.io.table import RowError
from stream_fs.scale import FIVE_STARS, Scale

pytestmark = pytest.mark.usefixtures("working_directory")


def format_timestamp(timestamp):
    if np.isnan(timestamp):
        return None
    text = datetime.fromtimestamp(timestamp, UTC).replace(tzinfo=None).isoformat(" ")
    return text.removesuffix(" 00:00:00")


def format_dates(values):
    return format_csv([("text", "rating", "date"), *(("Fine", 4, value) for value in values)])


def read_dates(content, rejects=None, dates=None, **options):
    """Return the reviews' dates, which are also appended to `dates`, and the date problem."""
    if content is not None:
        Path("f").write_bytes(content if isinstance(content, bytes) else content.encode())
    options, dates = ReadOptions(scale=Scale(FIVE_STARS), **options), [] if dates is None else dates
    with open_table(Path("f"), options) as table:
        parser = ReviewParser(table, options, bool)
        for run in parser.parse_reviews(SkippedRows(rejects)):
            assert len(run.timestamps) == len(run.texts)
            dates += map(format_timestamp, run.timestamps)
    return dates, parser.date_problem


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("2024-03-04", "2024-03-04"),
        ("20240304", "2024-03-04"),
        ("2024-03-04T10:00:00Z", "2024-03-04 10:00:00"),
        ("2024-03-04T10:00:00.250000+01:00", "2024-03-04 09:00:00.250000"),
        ("2024-03-04 10:00:00 UTC", "2024-03-04 10:00:00"),
        ("0001-01-02", "0001-01-02"),
        ("1709546400", "2024-03-04 10:00:00"),
        ("1709546400500.0", "2024-03-04 10:00:00.500000"),
        ("1709546400000000000", "2024-03-04 10:00:00"),
        ("10 December 2023", "2023-12-10"),
        ("03 16, 2004", "2004-03-16"),
        ("03.03.2024", "2024-03-03"),
        ("2024/03/04", "2024-03-04"),
        ("9/27/25 12:28 AM", "2025-09-27 00:28:00"),
        ("Stayed in January 2025", "2025-01-01"),
        ("Reviewed in the United States on March 3, 2024", "2024-03-03"),
        ("Rezension aus Deutschland vom 5. März 2024", "2024-03-05"),
        ("Commenté en France le 5 mars 2024", "2024-03-05"),
        ("5 Mart 2024", "2024-03-05"),
        ("2024年3月4日 下午3:05", "2024-03-04 15:05:00"),
        ("Sat Sep 27 16:12:04 -0700 2025", "2025-09-27 23:12:04"),
        ("2024/03/04 5:06:07 PM GMT+1", "2024-03-04 16:06:07"),
    ],
)
def test_format_is_parsed(value, expected):
    content = format_dates([value, "", value])
    assert read_dates(content, requires_dates=True) == ([expected, None, expected], None)
    assert format_timestamp(DateParser().parse_date(value).timestamp) == expected


@pytest.mark.parametrize(
    "value",
    [
        *("3 months ago", "1 year 2 months 3 days ago", "yesterday", "March 3", "10:30", "0"),
        *("2024-13-01", "31/02/2024", "0000-00-00 00:00:00", "Foo 5, 2024", "202403041030"),
        *("2200-01-01", "9999-12-31", "9000000000", "inf"),
    ],
)
def test_invalid_date_stops_only_if_required(value):
    dates, problem = read_dates(format_dates([value]))
    assert dates == [None]
    assert f"line 2: the date {value!r}" in problem
    assert "--date-format" in problem
    with pytest.raises(SourceError, match=f"no row has a valid date: the date '{value}'.*--date-"):
        read_dates(None, rejects=[], requires_dates=True)


def test_future_limit_is_one_day():
    dates, problem = read_dates(format_dates(int(time.time()) + 3_600 * n for n in (23, 25)))
    assert [value is None for value in dates] == [False, True]
    assert "more than a day in the future" in problem


@pytest.mark.parametrize("value", ["soon", ["a"], {"a": 1}, "\udc80"])
def test_single_invalid_date_is_invalid_row(value):
    dates = ["2024-03-04", "2024-03-05", value, None]
    content = format_json_lines({"text": "Fine", "rating": 4, "date": date} for date in dates)
    assert read_dates(content)[0] == [*dates[:2], None, None]
    with pytest.raises(RowError, match=r"line 3: .*--date-format"):
        read_dates(None, requires_dates=True)
    assert read_dates(None, rejects := [], requires_dates=True) == ([*dates[:2], None], None)
    assert [json.loads(reject)["origin"]["line"] for reject in rejects] == [3]


def test_invalid_bytes_in_date_keep_review():
    content = format_dates(["X", "2024-03-04"]).encode().replace(b"X", b"\xff")
    assert read_dates(content, encoding="utf-8")[0] == [None, "2024-03-04"]


def test_date_of_skipped_row_is_ignored():
    content = format_dates(["2024-03-04", "NA"]) * 2 + ",4,soon\n"
    assert read_dates(content, requires_dates=True) == (["2024-03-04", None] * 2, None)


@pytest.mark.parametrize(
    ("last_value", "expected"), [("13/02/2024", "2024-02-01"), ("02/13/2024", "2024-01-02")]
)
def test_late_row_decides_order(last_value, expected):
    values = ["01/02/2024"] * 2_500 + [last_value]
    content = format_json_lines({"text": "Fine", "rating": 4, "date": date} for date in values)
    assert read_dates(content) == ([expected] * 2_500 + ["2024-02-13"], None)


def test_file_never_mixes_orders():
    dates, problem = read_dates(format_dates(["02/13/2024", "14/02/2024", "15/02/2024"]))
    assert dates == [None, "2024-02-14", "2024-02-15"]
    assert "file's order, DMY" in problem
    assert read_dates(format_dates(["02/13/2024", "14/02/2024"]))[0] == [None, None]


def test_ambiguous_order_stops_before_first_review():
    values = ["2024-03-03"] * 2_500 + ["01/02/2024"]
    content = format_json_lines({"text": "Fine", "rating": 4, "date": date} for date in values)
    with pytest.raises(SourceError, match=r"'01/02/2024' is ambiguous.*--date-format"):
        read_dates(content, rejects=[], dates=(dates := []), requires_dates=True)
    assert dates == []
    dates, problem = read_dates(None)
    assert dates[-2:] == ["2024-03-03", None]
    assert "ambiguous" in problem
    assert read_dates(None, date_format="%d/%m/%Y")[0][-2:] == ["2024-03-03", "2024-02-01"]


def test_date_format_replaces_detection():
    dates, problem = read_dates(format_dates(["2024-02-01", "2024-01-13"]), date_format="%Y-%d-%m")
    assert dates == ["2024-01-02", None]
    assert "does not match '%Y-%d-%m'" in problem


@pytest.mark.parametrize("date_format", ["", "dd/mm/yyyy", "%Q", "%d/%m", "%Y %Y", "%Y%", 5])
def test_invalid_date_format_is_setting_error(date_format):
    with pytest.raises(SettingError, match="date_format must be"):
        ReadOptions(date_format=date_format)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("text,rating\nFine,4\n", {}),
        (format_dates(["2024-03-04"]), {"date_column": "None"}),
        (format_dates([""]), {"date_column": "date"}),
    ],
)
def test_required_dates_are_missing(content, options):
    with pytest.raises(SourceError, match="--date COLUMN"):
        read_dates(content, requires_dates=True, **options)


def test_file_without_rows_needs_no_dates():
    assert read_dates(format_dates([]), requires_dates=True) == ([], None)


def test_workbook_date_cells():
    values = [date(2024, 3, 4), datetime(2024, 3, 4, 10, 30)]
    content = create_workbook(s=[["text", "rating", "date"], *(["Fine", 4, v] for v in values)])
    assert read_dates(content) == (["2024-03-04", "2024-03-04 10:30:00"], None)


@pytest.mark.parametrize(
    ("value", "arrow_type", "expected"),
    [
        (1_709_546_400_000_001_999, pa.timestamp("ns"), "2024-03-04 10:00:00.000001"),
        (1_709_546_400_000, pa.timestamp("ms", "Asia/Tokyo"), "2024-03-04 10:00:00"),
        (1_709_546_400, pa.int64(), "2024-03-04 10:00:00"),
        (19_786, pa.date32(), "2024-03-04"),
        (2**31 - 1, pa.date32(), None),
        (2**63 - 1, pa.timestamp("us", "UTC"), None),
    ],
)
def test_parquet_dates(value, arrow_type, expected):
    dates = pa.array([value, None], arrow_type)
    table = pa.table({"text": ["Fine"] * 2, "rating": [4, 5], "date": dates})
    content = write_to_bytes(lambda file: parquet.write_table(table, file))
    assert read_dates(content)[0] == [expected, None]


def test_partition_supplies_date():
    for day in ("2024-03-04", "2024-03-05"):
        Path(f"f/date={day}").mkdir(parents=True)
        Path(f"f/date={day}/part.csv").write_text("review_id,text,rating\nr1,Fine,4\n")
    assert read_dates(None) == (["2024-03-04", "2024-03-05"], None)


def test_result_ignores_local_zone_and_pandas_stays_unloaded():
    table = pa.table({"text": ["Fine"] * 2, "rating": [4, 5], "date": ["2024-03-04", None]})
    parquet.write_table(table, "f")
    script = """
        import os, pathlib, sys, time
        os.environ["TZ"] = "JST-9"
        getattr(time, "tzset", bool)()
        from stream_fs.io import files, options, reviews, inference
        from stream_fs.scale import Scale
        read_options = options.ReadOptions(scale=Scale((4, 5)))
        with files.open_table(pathlib.Path("f"), read_options) as table:
            parser = reviews.ReviewParser(table, read_options, bool)
            print(next(parser.parse_reviews(reviews.SkippedRows())).timestamps[0])
        print({"pandas", "dateparser"} & sys.modules.keys())
        for value in "2024-03-04", "4 March 2024":
            print(inference.dates.DateParser().parse_date(value).timestamp)
    """
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.split() == ["1709510400.0", "set()", "1709510400.0", "1709510400.0"]


ZONES = st.sampled_from([timezone(timedelta(hours=hours)) for hours in (0, -8, -3.5, 1, 5.75, 14)])
DATETIMES = st.datetimes(datetime(1991, 1, 1), datetime(2025, 1, 1), timezones=ZONES)


@seed(0)
@settings(deadline=None, max_examples=50)
@given(st.lists(DATETIMES, min_size=1, max_size=4), st.sampled_from([[], ["soon"]]))
def test_batch_and_single_parsing_agree(values, invalid_cells):
    array = encode_cells([*map(datetime.isoformat, values), *invalid_cells])[0]
    timestamps, errors = DateColumn(lambda: iter([array]), None).parse_cells(array)
    assert timestamps[: len(values)].tolist() == list(map(datetime.timestamp, values))
    assert len(errors) == len(invalid_cells)


@seed(0)
@settings(deadline=None)
@given(DATETIMES, st.sampled_from(["%B %d, %Y %I:%M:%S %p %z", "%d %b %Y %H:%M:%S %z"]))
def test_written_time_round_trips(value, date_format):
    value = value.replace(microsecond=0)
    has_time_of_day = value.strftime("%H%M%S") != "000000"
    parsed = DateParser().parse_date(value.strftime(date_format))
    assert parsed == (value.timestamp(), has_time_of_day)


def test_failure_limit_disables_text_parsing():
    parser = DateParser(max_failure_count=2)
    for value in ("foo 2001", "foo 2002", "4 March 2024"):
        with pytest.raises(InputError):
            parser.parse_date(value)
    assert parser.parse_date("2024-03-04").timestamp == 1_709_510_400
