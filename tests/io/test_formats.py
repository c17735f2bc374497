"""Every supported file format yields the same reviews."""

import csv
import gzip
import json
import tracemalloc
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from review_files import (
    create_workbook,
    create_zip,
    format_csv,
    format_json_lines,
    read_content,
    write_to_bytes,
)
from river import evaluate

import stream_fs as sfs
from stream_fs.io import spool

pytestmark = pytest.mark.usefixtures("working_directory")
REVIEWS = [
    (f'{text}\nTrès "schön"; a|b, don’t' if i % 7 == 3 else text, rating)
    for i, (text, rating) in enumerate(sfs.simulated_reviews(60))
]
HEADER = ("text", "rating")
ROWS = [HEADER, *REVIEWS]
OBJECTS = [{"text": text, "rating": rating} for text, rating in REVIEWS]
NESTED_OBJECTS = [
    {"id": 7, "review": {"body": text, "stars": rating}, "reply": {"body": text * 2}}
    for text, rating in REVIEWS
]


def create_workbook_with_date(serial_number):
    workbook = openpyxl.Workbook()
    for row in [(*HEADER, "date"), ("Fine", 4, 45_000), ("Poor", 1, serial_number)]:
        workbook.active.append(row)
    workbook.active["C3"].number_format = "yyyy-mm-dd"
    return write_to_bytes(workbook.save)


FILE_CONTENTS = {
    "title": format_csv([["Reviews, March"], ["Exported", "2024-03-01"], [], *ROWS, ["", ""]]),
    "title and unknown names": format_csv(
        [["Reviews"], ["Urteil", "Wert"], *REVIEWS], delimiter=";"
    ),
    "title and no header": format_csv([["March"], *REVIEWS]),
    "sep line": "sep=;\r\n" + format_csv(ROWS, delimiter=";"),
    "all quoted": format_csv(ROWS, quoting=csv.QUOTE_ALL, lineterminator="\n"),
    "backslashes": format_csv(ROWS, doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL),
    "numbered columns": pd.DataFrame(REVIEWS).to_csv(index=False),
    "index and no header": pd.DataFrame(REVIEWS).to_csv(header=False),
    "decimal commas": format_csv(
        [(text, f"{rating},0") for text, rating in REVIEWS], delimiter=";"
    ),
    "array": json.dumps(OBJECTS),
    "indented array": json.dumps(OBJECTS, indent=2, ensure_ascii=False).encode("utf-16"),
    "wrapped array": json.dumps({"tags": [{"a": 1}] * 99, "data": {"reviews": OBJECTS}}),
    "wrapped and nested": json.dumps({"title": "Mine", "items": NESTED_OBJECTS}, indent=1),
    "pandas columns": pd.DataFrame(OBJECTS).to_json(),
    "pandas index": pd.DataFrame(OBJECTS).to_json(orient="index"),
    "pandas split": pd.DataFrame(OBJECTS).to_json(orient="split"),
    "pandas table": pd.DataFrame(OBJECTS).to_json(orient="table"),
    "object of columns": json.dumps(pd.DataFrame(OBJECTS).to_dict("list")),
    "indented objects": format_json_lines(OBJECTS, indent=2),
    "nested": format_json_lines(NESTED_OBJECTS),
    "with lists": format_json_lines(record | {"photos": [{"text": "a"}]} for record in OBJECTS),
    "parquet": pd.DataFrame(OBJECTS).to_parquet(),
    "nested parquet": pd.DataFrame(NESTED_OBJECTS).to_parquet(),
    "workbook": create_workbook(
        Notes=[["Made by us"]], Data=[["March"], [], *([None, *row] for row in ROWS)]
    ),
    "workbook and no header": create_workbook(Data=REVIEWS),
}


@pytest.mark.parametrize("file_format", FILE_CONTENTS)
@pytest.mark.parametrize("compression", ["plain", "gzip", "zip"])
def test_each_format_gives_same_reviews(file_format, compression):
    content = (
        FILE_CONTENTS[file_format]
        if isinstance(FILE_CONTENTS[file_format], bytes)
        else FILE_CONTENTS[file_format].encode()
    )
    extras = {"__MACOSX/._r": "x", "README.txt": "Ours"}
    compressed = {
        "plain": content,
        "gzip": gzip.compress(content),
        "zip": create_zip(r=content, **extras),
    }
    assert read_content(compressed[compression]) == REVIEWS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("rows", [ROWS, REVIEWS], ids=["header", "none"])
def test_each_encoding_and_separator_is_detected(encoding, separator, rows):
    assert read_content(format_csv(rows, delimiter=separator).encode(encoding)) == REVIEWS


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_encoding_is_detected_from_late_non_ascii_character(encoding):
    reviews = [("Plain words", 1), ("More of them", 5)] * 20_000 + [("Un café très bon", 4)]
    assert read_content(format_csv([HEADER, *reviews]).encode(encoding))[-1] == reviews[-1]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Отличный товар, рекомендую всем", "cp1251"), ("这部电影非常好看，推荐大家", "gbk")],
)
def test_non_latin_code_pages_are_detected(text, encoding):
    assert read_content(format_csv([HEADER, (text, 5)]).encode(encoding)) == [(text, 5)]


def test_tsv_with_unescaped_quotes_is_parsed():
    reviews = [('"Great" they said', 1), ('A 7" screen', 4), ('"Open', 3), ("Plain", 5)]
    assert (
        read_content("".join(f"{text}\t{rating}\n" for text, rating in [HEADER, *reviews]))
        == reviews
    )


def test_single_record_is_not_parsed_as_wrapper():
    record = {"text": "Fine", "rating": 3, "photos": [{"url": "a"}, {"url": "b"}]}
    assert (
        read_content(json.dumps(record))
        == read_content(json.dumps(record, indent=1))
        == [("Fine", 3)]
    )


INVALID_FILES = {
    "specify the files to read": create_zip(a="x", b="y"),
    "specify one with --sheet": create_workbook(A=ROWS, B=ROWS),
    "corrupt Parquet": FILE_CONTENTS["parquet"][:-50],
    "corrupt compressed file": FILE_CONTENTS["workbook"][:-50],
    "not a readable workbook": create_zip(**{"[Content_Types].xml": "x"}),
    "not valid JSON on line 1, after": FILE_CONTENTS["array"][:-9],
    "record 2: expected a JSON object": json.dumps([OBJECTS[0], 7]),
    "row 5: the rating 7": create_workbook(A=[[], ["Title"], HEADER, ("a", 1), ("b", 7)]),
    "row 2: the rating 7": pd.DataFrame({"text": ["a", "b"], "rating": [1, 7]}).to_parquet(),
    "an SQLite database; export the table as CSV": b"SQLite format 3\0" + bytes(99),
    "an Avro file; export it as JSON Lines": b"Obj\x01\x04\x14avro.codec" + bytes(99),
    "a PDF document; export": gzip.compress(b"%PDF-1.7\n%\xe2\xe3\n1 0 obj"),
    "an Arrow .Feather. file": write_to_bytes(pd.DataFrame(OBJECTS).to_feather),
    "an ORC file": write_to_bytes(pd.DataFrame(OBJECTS).to_orc),
    "a Python pickle": write_to_bytes(pd.DataFrame(OBJECTS).to_pickle),
    "a model file; pass it with --model": create_zip(**{"model.json": "", "state/a.npy": ""}),
    "an HTML page": pd.DataFrame(OBJECTS).to_html(),
    "an XML document": '<?xml version="1.0"?>\n<reviews/>',
    "a word processor's document": create_zip(**{"word/document.xml": "", "docProps": ""}),
    "row 3: a cell that is formatted as a date": create_workbook_with_date(-1e15),
    "line 1: it has bytes that are invalid": json.dumps(OBJECTS * 20, ensure_ascii=False).encode()[
        :-1
    ]
    + b', "\xff"]',
    "not text": bytes(range(256)) * 9,
    "is empty": "[]",
    "mixes UTF-8 with other bytes": format_csv(ROWS).encode() + b"caf\xe9,5",
    "a comment or a code fence": "// ours\n" + FILE_CONTENTS["array"],
    "record 1: expected a JSON object": json.dumps(REVIEWS),
}


@pytest.mark.parametrize("expected_message", INVALID_FILES)
def test_invalid_file_error_states_cause(expected_message):
    with pytest.raises(sfs.SourceError, match=expected_message):
        read_content(INVALID_FILES[expected_message])


@pytest.mark.parametrize("serial_number", [-1, 0, 1e7, 1e15, 1e300, -1e300, -1e9])
def test_extreme_date_cell_gives_reviews_or_source_error(serial_number):
    try:
        result = read_content(create_workbook_with_date(serial_number))
    except sfs.SourceError as error:
        result = str(error)
    assert result == [("Fine", 4), ("Poor", 1)] or "row 3: a cell that is formatted" in result


def test_unused_columns_are_not_decoded():
    content = b"text,rating,name\nFine,4,caf\xe9\n"
    assert read_content(content, encoding="utf-8") == [("Fine", 4)]


def test_options_resolve_ambiguity():
    assert read_content(create_workbook(A=ROWS, B=ROWS[:3]), sheet="B") == REVIEWS[:2]
    assert (
        read_content(FILE_CONTENTS["nested"], text="reply.body", rating="review.stars")[0][0]
        == REVIEWS[0][0] * 2
    )
    assert (
        read_content(
            format_csv((text, rating, 6 - rating) for text, rating in REVIEWS), text="1", rating="2"
        )
        == REVIEWS
    )


def test_reader_works_with_river_and_shuffles_sorted_file():
    reviews = sorted(sfs.simulated_reviews(600), key=lambda review: review[1])
    Path("sorted").write_text(format_csv([("Comment", "Stars"), ("", 1), *reviews]))
    source = sfs.read_reviews("sorted")
    error = evaluate.progressive_val_score(source, sfs.ReviewRater(), sfs.metrics.MacroMAE())
    assert error.get() > 0.3  # in sorted order, the error would be near zero
    assert (source.text, source.rating, source.skipped) == (("Comment",), "Stars", {"no text": 1})
    assert sorted(source) == sorted(reviews)
    assert [len(texts) for texts, _ in source.batches(400)] == [400, 200]


@pytest.mark.slow
@pytest.mark.parametrize("file_format", ["csv", "lines", "array"])
@pytest.mark.parametrize(("is_streamed", "max_bytes_per_review"), [(True, 5), (False, 200)])
def test_peak_memory_is_independent_of_text_size(
    file_format, is_streamed, max_bytes_per_review, monkeypatch
):
    monkeypatch.setattr(spool, "MAX_BUFFERED_CHARACTERS", 1 << 20)
    peaks = []
    for repeat_count in (1, 2_000, 6_500):  # the first run imports; the second fills every buffer
        contents = {
            "csv": format_csv([HEADER, *REVIEWS * repeat_count]),
            "lines": format_json_lines(OBJECTS * repeat_count),
        }
        Path("f").write_text(
            contents.get(file_format) or json.dumps(OBJECTS * repeat_count), "utf-8"
        )
        tracemalloc.start()
        reviews = sfs.read_reviews("f", keep_order=is_streamed, keep_duplicates=True)
        assert sum(1 for _ in reviews) == 60 * repeat_count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < max_bytes_per_review * 60 * 4_500


def test_every_real_export_gives_same_model(corpus_directory, run_cli):
    models = set()
    for path in (exports := sorted((corpus_directory / "exports").iterdir())):
        run_cli(f"learn {path} --model {path.name}.sfs")
        model = sfs.load(f"{path.name}.sfs")
        models.add((model.selector.snapshot, model.learner.table.values.tobytes()))
    assert (len(exports), len(models)) == (10, 1)
