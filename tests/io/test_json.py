"""Reviews nested in JSON."""

import json
from pathlib import Path

import pytest
from review_files import format_json_lines, read_content

import stream_fs as sfs

pytestmark = pytest.mark.usefixtures("working_directory")
REVIEWS = list(sfs.simulated_reviews(12))
OBJECTS = [{"text": text, "rating": rating} for text, rating in REVIEWS]
PRODUCT = {"title": "Acme Kettle", "description": "A kettle of steel for the home.", "rating": 4}
ASPECTS = [{"text": aspect, "rating": 1} for aspect in ("Food", "Service", "Noise")]


def wrap_in_edges(nodes):
    return {"edges": [{"node": node} for node in nodes]}


def key_by_id(objects):
    return {f"-Nx{'abcdefghijkl'[index]}Q": value for index, value in enumerate(objects)}


DOCUMENTS = {
    "lists at two depths": {"new": OBJECTS[:1], "old": {"2025": OBJECTS[1:5], "2026": OBJECTS[5:]}},
    "list of lists": [OBJECTS[:5], [], OBJECTS[5:]],
    "beside the product": {"product": PRODUCT, "related": [PRODUCT] * 30, "reviews": OBJECTS},
    "within products": [PRODUCT | {"reviews": part} for part in (OBJECTS[:4], [], OBJECTS[4:])],
    "within one product": PRODUCT | {"comments": OBJECTS},
    "lists within reviews": [review | {"aspects": ASPECTS} for review in OBJECTS],
    "replies within reviews": {"data": [review | {"replies": ASPECTS} for review in OBJECTS]},
    "keyed by id": key_by_id(OBJECTS),
    "keyed twice": {"reviews": key_by_id([key_by_id(OBJECTS[:7]), key_by_id(OBJECTS[7:])])},
    "edges": wrap_in_edges(
        PRODUCT | {"reviews": wrap_in_edges(part)} for part in (OBJECTS[:4], OBJECTS[4:])
    ),
    "app store feed": {
        "feed": {
            "title": {"label": "Customer Reviews"},
            "entry": [
                {
                    "im:rating": {"label": str(rating)},
                    "content": {"label": text},
                    "id": {"label": "7"},
                }
                for text, rating in REVIEWS
            ],
        }
    },
    "typed values": [
        {"reviewText": {"S": text}, "rating": {"$numberInt": str(rating)}}
        for text, rating in REVIEWS
    ],
    "after long metadata": {"apps": [PRODUCT] * 30_000, "reviews": OBJECTS},
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_every_review_is_found(name):
    Path("f").write_text(json.dumps(DOCUMENTS[name]))
    reviews = sfs.read_reviews("f", keep_order=True)
    assert (list(reviews), reviews.skipped) == (REVIEWS, {})


def test_reviews_without_ratings_are_found_for_predict(run_cli):
    document = {"summary": {"score": 4}, "data": key_by_id([{"text": text} for text, _ in REVIEWS])}
    Path("f").write_text(json.dumps(document))
    run_cli("learn reviews.csv")
    rows = json.loads(run_cli("predict f --model reviews.sfs")[0])
    assert [row["text"] for row in rows] == [text for text, _ in REVIEWS]


def test_each_line_may_be_a_page_of_reviews():
    pages = [{"page": 1, "reviews": OBJECTS[:5]}, {"page": 2, "reviews": OBJECTS[5:]}]
    assert read_content(format_json_lines(pages)) == REVIEWS


def test_large_document_keeps_order_and_long_texts():
    long_review = {"text": "é " * 400_000 + "end", "rating": 2}
    lists = {"a": OBJECTS, "b": [*OBJECTS * 2_000, long_review], "c": OBJECTS * 900, "d": OBJECTS}
    expected = [tuple(review.values()) for part in lists.values() for review in part]
    assert read_content(json.dumps({"apps": lists})) == expected


def test_members_without_fields_are_counted():
    Path("f").write_text(
        json.dumps({"a": [*OBJECTS, {"id": 1}], "b": [{"rating": 5}], "c": [{"x": 1}]})
    )
    reviews = sfs.read_reviews("f")
    assert (len(list(reviews)), reviews.skipped) == (12, {"no text": 2})


def test_other_field_does_not_replace_absent_text():
    records = [review | {"comment": "Thank you"} for review in OBJECTS]
    assert read_content(json.dumps([*records, {"comment": "Thank you", "rating": 5}])) == REVIEWS


@pytest.mark.parametrize("text_name", ["text", "content"])
def test_list_with_other_field_names_is_read(text_name):
    other_store = [{text_name: text, "score": rating} for text, rating in REVIEWS]
    Path("f").write_text(json.dumps({"ios": OBJECTS, "android": other_store}))
    assert list(sfs.read_reviews("f", keep_duplicates=True)) == REVIEWS * 2


@pytest.mark.parametrize("format_records", [json.dumps, format_json_lines])
def test_values_that_python_writes_are_read(format_records):
    records = [
        {"text": "Cut \ud83d", "rating": 1, "id": 10**40, "price": float("inf")},
        {"text": ["First", "second"], "rating": 2.0},
        {"text": float("nan"), "rating": 3},
    ]
    assert read_content(format_records(records)) == [("Cut \ufffd", 1), ("First\nsecond", 2)]


def test_syntax_error_has_line_number():
    content = json.dumps(OBJECTS * 3_000, indent=0)[:-2] + ',\n{"text": "a" "rating": 1}]'
    with pytest.raises(sfs.SourceError, match=r"on line 144002, .* expected ',' or '}'"):
        read_content(content)


@pytest.mark.parametrize(
    "damaged_lines", [['{"text": "Cut", "rating": '], ['{"tags": ['], ['{"text": "C', '{"text"']]
)
def test_json_lines_may_start_with_damaged_lines(damaged_lines, run_cli):
    Path("f").write_text("\n".join([*damaged_lines, *map(json.dumps, OBJECTS)]))
    summary = json.loads(run_cli("learn f --rejects r --json")[0])
    assert (summary["reviews"], summary["rejected"]) == (len(OBJECTS), len(damaged_lines))
