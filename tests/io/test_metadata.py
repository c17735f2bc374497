"""The choice of the id, date and group columns, and their values in files and messages."""

import json
import random
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from review_files import format_json_lines

from stream_fs.errors import InputError
from stream_fs.io.files import open_table
from stream_fs.io.inference.columns import infer_columns
from stream_fs.io.messages import parse_batches, parse_json_message
from stream_fs.io.options import ReadOptions
from stream_fs.io.reviews import ReviewParser, SkippedRows
from stream_fs.io.source import ReadContext
from stream_fs.io.table import ColumnSample
from stream_fs.scale import FIVE_STARS, Scale

pytestmark = pytest.mark.usefixtures("working_directory")

ROW_COUNT = 40
KEYS = [f"k{index:x}z" for index in range(ROW_COUNT)]
DATES = ["2024-03-04"] * ROW_COUNT
TEXTS = [f"It broke after {index} days" for index in range(ROW_COUNT)]


def create_options(**options):
    return ReadOptions(scale=Scale(FIVE_STARS), **options)


def infer_mapping(columns, texts=TEXTS, text_name="text", **options):
    columns = {text_name: texts, "rating": [1, 5] * (ROW_COUNT // 2), **columns}
    samples = [ColumnSample(name, i, values) for i, (name, values) in enumerate(columns.items())]
    return infer_columns(samples, create_options(**options))


def read_runs(content, **options):
    Path("f").write_bytes(content if isinstance(content, bytes) else content.encode())
    with open_table(Path("f"), options := create_options(**options)) as table:
        return list(ReviewParser(table, options, bool).parse_reviews(SkippedRows()))


def parse_messages(*fields, on_message=bool, **options):
    context = ReadContext(
        create_options(**options), bool, on_message, lambda _: nullcontext(Mock())
    )
    lines = [json.dumps({"text": "Fine", "rating": 4} | extra) for extra in fields]
    [batch] = parse_batches([([parse_json_message({}, line) for line in lines], None)], context)
    return batch


@pytest.mark.parametrize(
    "name",
    [
        *("review_id", "reviewId", "ReviewID", "REVIEWID", "review.id", "customer_review_id"),
        *("Bewertungs-ID", "ID de l'avis", "ID отзыва", "评论ID", "리뷰번호", "comment_id"),
        *("id", "_id.$oid", "node.id", "id.label", "uuid"),
    ],
)
def test_id_name_is_inferred(name):
    assert infer_mapping({"user_id": KEYS, name: KEYS}).id.name == name


@pytest.mark.parametrize(
    "name",
    [
        *("user_id", "reviewer_id", "Book Id", "Clothing ID", "asin", "Unnamed: 0", "item_id"),
        *("review.user.id", "review_author_id", "parent_review_id", "num_ratings", "uid"),
    ],
)
def test_other_id_is_not_inferred(name):
    assert infer_mapping({name: KEYS}).id is None


@pytest.mark.parametrize(
    ("values", "is_bare_id", "is_review_id"),
    [
        (range(ROW_COUNT), False, False),
        (range(5_040, 5_000, -1), False, True),
        ([float(number) for number in range(1, ROW_COUNT + 1)], False, False),
        (range(5_000, 5_200, 5), False, True),
        (random.Random(0).sample(range(500_000), ROW_COUNT), False, True),
        (range(3_000_000, 3_040_000, 1_000), True, True),
        (range(10**10, 10**10 + ROW_COUNT), True, True),
        (KEYS[:38] + KEYS[:2], True, True),
        (KEYS[:35] + KEYS[:1] * 5, False, True),
        (KEYS[:4] * 10, False, False),
        ([None] * ROW_COUNT, False, False),
    ],
)
def test_id_needs_evidence_from_values(values, is_bare_id, is_review_id):
    assert bool(infer_mapping({"id": list(values)}).id) == is_bare_id
    assert bool(infer_mapping({"review_id": list(values)}).id) == is_review_id


def test_repeated_rows_keep_id():
    assert infer_mapping({"id": KEYS[:4] * 10}, TEXTS[:4] * 10).id.name == "id"


def test_comment_is_reply_if_text_is_review():
    mapping = infer_mapping({"comment_id": KEYS, "comment_date": DATES}, text_name="review")
    assert (mapping.id, mapping.date) == (None, None)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("reply_date|Date of stay|scraped_at|user.created_at|release_date|last_review_date", None),
        ("repliedAt|at", "at"),
        ("updated_at|created_at", "created_at"),
        ("review_updated_at|date", "date"),
        ("crawl_date|Last Modified", "Last Modified"),
        ("dateAdded|reviews.dateAdded|reviews.date", "reviews.date"),
        ("Antwortdatum|Erstellungsdatum", "Erstellungsdatum"),
        ("Date de réponse|Date de l'avis", "Date de l'avis"),
        ("返信日|投稿日", "投稿日"),
        ("3", "3"),
        ("3|4", None),
    ],
)
def test_date_name_is_inferred(names, expected):
    assert infer_mapping(dict.fromkeys(names.split("|"), DATES)).to_dict()["date"] == expected


def test_parsable_date_is_preferred():
    columns = {"review_date": ["3 months ago"] * ROW_COUNT, "published": [True] * ROW_COUNT}
    assert infer_mapping(columns).date.name == "review_date"
    assert infer_mapping(columns | {"timestamp": DATES}).date.name == "timestamp"


def test_options_select_and_disable_columns():
    columns = {"review_id": KEYS, "date": DATES, "version": KEYS}
    mapping = infer_mapping(columns, id_column="NONE", group_column="5")
    assert str(mapping) == (
        "text from 'text', rating from 'rating', date from 'date', group from 'version'"
    )
    assert mapping.to_dict()["id"] is None
    assert infer_mapping(columns).group is None
    assert infer_mapping(columns, requires_rating=False).optional_keys == []
    with pytest.raises(InputError, match="no column named 'day'"):
        infer_mapping(columns, date_column="day")


def test_ids_and_groups_agree_between_file_and_messages():
    values = [123, "123", 123.0, " ", None, [1], "3.10"]
    fields = [{"review_id": value, "version": value} for value in values]
    content = format_json_lines({"text": "Fine", "rating": 4} | extra for extra in fields)
    [run] = read_runs(content, id_column="review_id", group_column="version")
    for reviews in (run, parse_messages(*fields, group_column="version").reviews):
        assert reviews.review_ids == ["123", "123", "123", None, None, None, "3.10"]
        assert reviews.groups == ["123", "123", "123.0", None, None, None, "3.10"]
        assert reviews.timestamps is None


def test_columns_stay_aligned_around_skipped_and_short_rows():
    content = b"text,rating,review_id\nFine,4,a\n,4,b\nBad,1,\xff\nGood,5\nPoor,2,c\n"
    runs = read_runs(content, encoding="utf-8")
    assert [(run.texts, run.review_ids, run.groups) for run in runs] == [
        (["Fine"], ["a"], None),
        (["Bad", "Good", "Poor"], [None, None, "c"], None),
    ]


def test_message_needs_explicit_id_name():
    fields = [{"id": "a"}, {"reviewId": "b"}, {"review": {"id": "c"}}, {"user": {"id": "d"}}]
    assert parse_messages(*fields).reviews.review_ids == [None, "b", "c", None]
    assert parse_messages(*fields, id_column="id").reviews.review_ids == ["a", None, None, None]
    batch = parse_messages(fields[0])
    assert (batch.reviews.review_ids, batch.reviews.groups, batch.has_time_of_day) == (None,) * 3


def test_message_time_of_day_is_as_written():
    values = ["2024-03-04T00:00:00+01:00", "2024-03-04T01:00+01:00", "4 March 2024 12:00 AM", ""]
    batch = parse_messages(*({"created_at": value} for value in values))
    assert batch.has_time_of_day.tolist() == [False, True, False, False]
    np.testing.assert_array_equal(batch.reviews.timestamps - 1_709_510_400, [-3_600, 0, 0, np.nan])


def test_invalid_message_date_is_rejected_only_if_required():
    fields = [{"date": value} for value in ("13/02/2024", "01/02/2024", "2200-01-01", [1], None)]
    batch = parse_messages(*fields, on_message=(notes := []).append)
    np.testing.assert_array_equal(batch.reviews.timestamps, [1_707_782_400, *[np.nan] * 4])
    assert sum("--date-format" in note for note in notes) == 1
    batch = parse_messages(*fields, requires_dates=True)
    assert len(batch.reviews) == 2
    assert ["--date-format" in reject["reason"] for reject in batch.rejects] == [True] * 3
    batch = parse_messages(fields[1], date_format="%d/%m/%Y")
    assert batch.reviews.timestamps.tolist() == [1_706_745_600]
