"""Inference of the text and rating columns."""

import json
from pathlib import Path

import pandas as pd
import pytest
from review_files import format_csv, read_content

import stream_fs as sfs

pytestmark = pytest.mark.usefixtures("working_directory")
TEXTS, RATINGS = map(list, zip(*sfs.simulated_reviews(40), strict=True))
COLUMN_VALUES = {
    "text": TEXTS,
    "second text": TEXTS[::-1],
    "rating": RATINGS,
    "other text": [f"Thank you, guest number {i}, for writing to us. " * 9 for i in range(40)],
    "boilerplate": ["Thank you for writing to us, we are glad to hear from you. " * 9] * 40,
    "short": [f"Word{'s' * (i % 9)} of mine" for i in range(40)],
    "votes": [i * 7 % 5 + 1 for i in range(40)],
    "ten-point": [i * 7 % 10 + 1 for i in range(40)],
    "index": list(range(1, 41)),
    "url": [f"https://example.org/reviews/{'long/' * 40}{i}" for i in range(40)],
    "date": ["2024-03-01 10:00:00"] * 40,
    "blank": [""] * 40,
    "product": [f"Acme Kettle Model {'ABCD'[i // 10]}" for i in range(40)],
    "product rating": [[4, 5, 3, 4][i // 10] for i in range(40)],
    "average": [3 + i * 7 % 20 / 10 for i in range(40)],
    "count": [4_000 + 37 * i for i in range(40)],
    "draft": [3, *[None] * 39],
    "flag": [i % 3 - 1 for i in range(40)],
    "name": [
        f"{'ABCDEFGH'[i % 8]}nonymous {'STUVW'[i % 5]}ample{'son' * (i // 8)}" for i in range(40)
    ],
    "address": [
        f"{i} rue de la Gare, {'ABCDEFGH'[i % 8]}ville {'STUVW'[i % 5]}ur" for i in range(40)
    ],
    "age": [f"{i % 11 + 2} months ago or so" for i in range(40)],
    "headline": [" ".join(text.split()[:3]) for text in reversed(TEXTS)],
}


def infer_column_names(columns, row_count=40):
    pd.DataFrame({name: COLUMN_VALUES[kind] for name, kind in columns.items()})[:row_count].to_csv(
        "f", index=False
    )
    reviews = sfs.read_reviews("f")
    return [*reviews.text, reviews.rating]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (
            {
                "replyContent": "other text",
                "content": "text",
                "thumbsUpCount": "votes",
                "score": "rating",
            },
            "content score",
        ),
        (
            {
                "Owner response": "other text",
                "Urteil": "text",
                "helpful": "votes",
                "Wert": "rating",
            },
            "Urteil Wert",
        ),
        (
            {"": "index", "a": "url", "b": "text", "c": "rating", "d": "boilerplate", "e": "date"},
            "b c",
        ),
        (
            {
                "review_body": "text",
                "review_headline": "short",
                "product_title": "short",
                "star_rating": "rating",
                "total_votes": "votes",
            },
            "review_headline review_body star_rating",
        ),
        (
            {
                "summary": "short",
                "reviewText": "text",
                "overall": "rating",
                "reviewerName": "short",
            },
            "summary reviewText overall",
        ),
        (
            {"Antworttext": "other text", "Bewertungstext": "text", "Bewertung": "rating"},
            "Bewertungstext Bewertung",
        ),
        (
            {
                "Review": "text",
                "Note": "other text",
                "Service rating": "votes",
                "User rating": "rating",
            },
            "Review User rating",
        ),
        (
            {"comment": "blank", "review": "text", "average_rating": "votes", "stars": "rating"},
            "review stars",
        ),
        (
            {
                "product_description": "other text",
                "feedback": "text",
                "product_rating": "votes",
                "Stars": "rating",
            },
            "feedback Stars",
        ),
        ({"title": "text", "rating": "rating"}, "title rating"),
        ({"text": "text", "rating": "average", "stars": "rating"}, "text stars"),
        ({"text": "text", "rating": "blank", "score": "rating"}, "text score"),
        ({"text": "text", "rating": "flag", "rating_star": "rating"}, "text rating_star"),
        ({"text": "text", "ratings": "count", "stars": "rating"}, "text stars"),
        ({"text": "text", "score": "draft", "stars": "rating"}, "text stars"),
        ({"text": "text", "rating": "votes", "review_rating": "rating"}, "text review_rating"),
        (
            {"name": "product", "rating": "product rating", "text": "text", "stars": "rating"},
            "text stars",
        ),
        ({"text": "text", "rating_count": "votes", "starCount": "rating"}, "text starCount"),
        ({"title": "product", "text": "text", "stars": "rating"}, "text stars"),
        (
            {"cons": "other text", "Headline": "headline", "pros": "text", "rating": "rating"},
            "Headline cons pros rating",
        ),
        (
            {"Kommentar": "text", "Vorteile": "short", "Nachteile": "headline", "Note": "rating"},
            "Kommentar Vorteile Nachteile Note",
        ),
        (
            {"Wer": "name", "Wo": "address", "Wann": "age", "Was": "text", "Wie": "rating"},
            "Was Wie",
        ),
        ({"제목": "headline", "리뷰내용": "text", "별점": "rating"}, "제목 리뷰내용 별점"),
        ({"评论": "text", "评分": "rating", "x": "votes"}, "评论 评分"),
    ],
)
def test_columns_are_inferred(columns, expected):
    assert " ".join(infer_column_names(columns)) == expected


@pytest.mark.parametrize(
    ("columns", "expected_message"),
    [
        (
            {"review": "text", "stars": "rating", "score": "votes"},
            "any of 'stars', 'score'; specify it with --rating",
        ),
        ({"a": "text", "b": "ten-point", "c": "votes"}, "any of 'b', 'c'"),
        (
            {"Vormittag": "text", "Abend": "second text", "rating": "rating"},
            "any of 'Vormittag', 'Abend'; specify it with --text",
        ),
        ({"review": "text", "likes": "votes"}, "cannot infer the rating column"),
        ({"review": "text", "n": "index"}, "cannot infer the rating column"),
        *(
            ({"x": kind, "rating": "rating"}, "cannot infer the text column")
            for kind in ("name", "address", "product")
        ),
        ({"reply": "other text", "rating": "rating"}, "cannot infer the text column"),
    ],
)
@pytest.mark.parametrize("row_count", [5, 40])
def test_ambiguity_error_lists_candidates_and_option(columns, expected_message, row_count):
    with pytest.raises(sfs.SourceError, match=expected_message):
        infer_column_names(columns, row_count)


@pytest.mark.parametrize(
    ("first_column", "expected"), [("headline", ("2", "3")), ("name", ("3",)), ("product", ("3",))]
)
def test_title_is_recognised_without_header(first_column, expected):
    Path("f").write_text(format_csv(zip(RATINGS, COLUMN_VALUES[first_column], TEXTS, strict=True)))
    assert sfs.read_reviews("f").text == expected


def test_number_selects_among_columns_of_one_name():
    content = "text,text,rating\na,b,5\n"
    with pytest.raises(sfs.SourceError, match="specify one by its number, 1 or 2"):
        read_content(content, text="text")
    assert read_content(content, text="2") == [("b", 5)]


def test_first_row_with_invalid_rating_is_not_a_header():
    with pytest.raises(sfs.SourceError, match="line 2: the rating 'five'"):
        read_content("text,rating\nLovely,five\nPoor,1\nFine,3\n")


def test_long_first_review_with_invalid_rating_is_not_a_header():
    rows = [("The lid snapped off during the first week, and no refund came", "#DIV/0!")]
    with pytest.raises(sfs.SourceError, match="line 1: the rating '#DIV/0!'"):
        read_content(format_csv([*rows, *zip(TEXTS, RATINGS, strict=True)]))


def test_second_header_row_is_reported():
    rows = [("Id", "How do you rate us?", "Why?"), ("", "Response", "Open-Ended Response")]
    rows += zip(range(900, 940), RATINGS, TEXTS, strict=True)
    Path("f").write_text(format_csv(rows))
    reviews = sfs.read_reviews("f")
    assert (len(list(reviews)), "(2 header rows)" in reviews.notes[0]) == (40, True)


def test_summary_has_columns_of_first_source(run_cli):
    Path("f").write_text("Title,Body,Stars\nNice one,It works,5\n")
    summary = json.loads(run_cli("learn f reviews.csv --json")[0])
    assert summary["columns"] == {"text": ["Title", "Body"], "rating": "Stars"} | dict.fromkeys(
        ("id", "date", "group")
    )


def test_data_row_with_names_of_roles_is_not_the_header():
    rows = [(text, rating, "review", "stars") for text, rating in zip(TEXTS, RATINGS, strict=True)]
    for content in (format_csv(rows), format_csv([("Urteil", "Wert", "Art", "Einheit"), *rows])):
        assert read_content(content) == [row[:2] for row in rows]


@pytest.mark.parametrize("header", [[], [("text", "rating", "day")]])
@pytest.mark.parametrize("missing_value", ["", "N/A"])
def test_first_row_without_rating_is_counted(header, missing_value):
    rows = [(text, rating, "2026-03-01") for text, rating in zip(TEXTS, RATINGS, strict=True)]
    Path("f").write_text(format_csv([*header, ("Comment", missing_value, "NA"), *rows]))
    reviews = sfs.read_reviews("f")
    assert (len(list(reviews)), reviews.skipped) == (40, {"no rating": 1})
