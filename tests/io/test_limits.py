"""Input past a limit is refused, and large input below it is read in bounded memory."""

import json
import zipfile
from compression import zstd
from datetime import datetime
from io import BytesIO
from itertools import chain, product, repeat
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet
from resource_limits import requires_resource_limits, run_limited_code, run_limited_command
from review_files import (
    create_workbook,
    create_zip,
    format_json_lines,
    read_content,
    read_json_lines,
)

import stream_fs as sfs
from stream_fs.io import records, spool
from stream_fs.io.formats import delimited, json_columns
from stream_fs.io.formats.json_records import parse_json_object

pytestmark = pytest.mark.usefixtures("working_directory")
REVIEWS = list(sfs.simulated_reviews(12))
OBJECTS = [{"text": text, "rating": rating} for text, rating in REVIEWS]
MEMBERS = json.dumps(OBJECTS)[1:-1]
LONG_TEXT = "works well and arrived quickly " * 29_000
LARGE_COUNT = 400
COUNT_REVIEWS = """
try:
    print(sum(len(texts) for texts, _ in sfs.read_reviews("f", keep_duplicates=True).batches()))
except sfs.SourceError as error:
    print(error)
"""


def format_deep_record(depth):
    return '{"text": "Deep", "rating": 3, "x": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}"


def write_compressed(pieces, path="f"):
    with zstd.open(path, "wt", level=1) as file:
        file.writelines(pieces)


def test_depth_limit_is_exact():
    assert parse_json_object(format_deep_record(records.MAX_DEPTH))["text"] == "Deep"
    for depth in (records.MAX_DEPTH + 1, 30_000, 1_000_000):
        with pytest.raises(sfs.InputError, match="at most 100 levels"):
            parse_json_object(format_deep_record(depth))


DEEP_LAYOUTS = {
    "lines": lambda deep: (
        f"{format_json_lines(OBJECTS[:5])}{deep}\n{format_json_lines(OBJECTS[5:])}"
    ),
    "array": lambda deep: f"[{MEMBERS}, {deep}]",
    "wrapped": lambda deep: f'{{"data": {{"reviews": [{deep}, {MEMBERS}]}}}}',
    "keyed": lambda deep: f'{json.dumps(dict(enumerate(OBJECTS)))[:-1]}, "99": {deep}}}',
}


@pytest.mark.parametrize(
    ("layout", "depth"),
    [
        *product(DEEP_LAYOUTS, [101, 30_000]),
        pytest.param("wrapped", 200_000, marks=pytest.mark.slow),
    ],
)
def test_deep_record_is_one_rejected_row(layout, depth, run_cli):
    Path("f").write_text(DEEP_LAYOUTS[layout](format_deep_record(depth)))
    assert "at most 100 levels" in run_cli("learn f --model m", expected_status=1)[1]
    run_cli("learn f --model m --rejects rejects")
    assert [reject["reason"] for reject in read_json_lines("rejects")] == [records.TOO_DEEP_MESSAGE]
    assert sfs.load("m").selector.n_reviews == len(REVIEWS)


@pytest.mark.parametrize(
    "format_records",
    [json.dumps, format_json_lines, lambda objects: json.dumps({"data": dict(enumerate(objects))})],
)
def test_review_with_large_list_is_not_divided(format_records):
    objects = [
        {"text": text, "embedding": ["0.1" * 300] * 1_500, "rating": rating}
        for text, rating in REVIEWS[:3]
    ]
    assert read_content(format_records(objects)) == REVIEWS[:3]


def test_columns_are_joined_by_row_label(monkeypatch):
    document = {"text": {"7": "Fine", "3": "Poor", "5": "Good"}, "rating": {"7": 3, "5": 4, "3": 1}}
    assert read_content(json.dumps(document)) == [("Fine", 3), ("Poor", 1), ("Good", 4)]
    monkeypatch.setattr(json_columns, "_MAX_UNALIGNED_BYTES", 10)
    with pytest.raises(sfs.SourceError, match="must have the same row labels"):
        read_content(json.dumps(document))


@pytest.mark.parametrize("layout", ["labels", "lists", "split"])
def test_column_document_of_many_parts_keeps_order(layout):
    expected = REVIEWS * 1_000
    columns = dict(zip(["text", "rating"], zip(*expected, strict=True), strict=True))
    document = {
        "labels": {name: dict(enumerate(cells)) for name, cells in columns.items()},
        "lists": columns,
        "split": {"columns": list(columns), "index": list(range(len(expected))), "data": expected},
    }[layout]
    assert read_content(json.dumps(document)) == expected


def test_batch_limit_keeps_rows_and_line_numbers(monkeypatch):
    monkeypatch.setattr(delimited, "_MAX_BATCH_ROWS", 3)
    content = "text,rating\n" + '"two\nlines",4\n' * 9
    assert read_content(content) == [("two\nlines", 4)] * 9
    with pytest.raises(sfs.SourceError, match="line 20: 3 cells"):
        read_content(content + "a,b,c")


def test_spooled_rejects_keep_their_order(monkeypatch, run_cli):
    monkeypatch.setattr(spool, "MAX_BUFFERED_CHARACTERS", 300)
    Path("f").write_text("".join(f"{json.dumps(each)}\né {i}\n" for i, each in enumerate(OBJECTS)))
    run_cli("learn f --model m --rejects rejects")
    assert [each["message"] for each in read_json_lines("rejects")] == [f"é {i}" for i in range(12)]


@pytest.mark.slow
def test_column_limit_is_exact():
    def format_table(width):
        return f"text,rating{',' * (width - 2)}\nFine,4\n"

    assert read_content(format_table(records.MAX_COLUMN_COUNT)) == [("Fine", 4)]
    with pytest.raises(sfs.SourceError, match="more than 20,000 columns"):
        read_content(format_table(records.MAX_COLUMN_COUNT + 1))


def edit_workbook(content, old, new):
    with zipfile.ZipFile(BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in member for member in members.values())
    return create_zip(**{name: member.replace(old, new) for name, member in members.items()})


@requires_resource_limits
@pytest.mark.parametrize("cell", ["XFD1048576", pytest.param("Z1048576", marks=pytest.mark.slow)])
def test_workbook_with_far_cell_reads_like_clean_one(cell, capfd):
    rows = [
        [None, f"{text}_x000D_end", rating, datetime(2024, 3, rating)] for text, rating in REVIEWS
    ]
    rows = [[None, "text", "rating", "date"], *rows, [None, "#REF!", 3]]
    clean = create_workbook(A=rows)
    stray_row = f'<row r="1048576"><c r="{cell}"><v>1</v></c></row></sheetData>'
    results = []
    for content in (
        clean,
        edit_workbook(clean, b"</row></sheetData>", f"</row>{stray_row}".encode()),
    ):
        Path("f").write_bytes(content)
        [batch] = sfs.read_reviews("f", text="1").keyword_batches()
        results.append((batch["X"], batch["y"], batch["t"].tolist()))
    assert results[0] == results[1]
    assert (len(results[0][0]), capfd.readouterr().err) == (len(REVIEWS), "")


def test_false_dimension_is_ignored():
    content = create_workbook(A=[("text", "rating"), *REVIEWS])
    assert read_content(edit_workbook(content, b"A1:B13", b"A1:XFD1048576")) == REVIEWS


@requires_resource_limits
@pytest.mark.slow
def test_workbook_that_exceeds_memory_limit_is_refused():
    with zipfile.ZipFile(BytesIO(create_workbook(A=REVIEWS))) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile("f", "w", zipfile.ZIP_DEFLATED) as archive:
        content_type = (
            b'<Override PartName="/xl/sharedStrings.xml" ContentType="application/vnd.'
            b'openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"/></Types>'
        )
        members.pop("xl/sharedStrings.xml", None)
        for name, content in members.items():
            archive.writestr(name, content.replace(b"</Types>", content_type))
        with archive.open("xl/sharedStrings.xml", "w") as member:
            member.write(b'<sst xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">')
            member.writelines(repeat(b"<si><t>" + b"a" * 30_000 + b"</t></si>", 15_000))
            member.write(b"</sst>")
    assert "cannot be loaded within" in run_limited_code(COUNT_REVIEWS)[0]


# What precedes 100 MB of a repeated string, that string, what follows it, and the expected output.
HUGE_VALUES = {
    "string": (f'[{MEMBERS}, {{"text": "', "a ", '"}]', "a string must be under"),
    "key": (f'[{MEMBERS}, {{"', "ab", '": 1}]', "a string must be under"),
    "number": (f'[{MEMBERS}, {{"x": 1.', "11", "}]", "a number must be under"),
    "column": ('{"rating": [1], "text": ["', "a ", '"]}', "a string must be under"),
    "brackets": ("", "[[", "", "at most 100 levels"),
    "whitespace": (f"[{MEMBERS}", " \n", "]", "12\n"),
    "blank lines": (format_json_lines(OBJECTS), "\n\n", "", "12\n"),
    "line": ("text,rating\nFine,4\n", "a ", ",1\n", "line 3: a line must be under"),
    "cell": ('text,rating\nFine,4\n"', "a\n", '",1\n', "line 3: the quotes are unbalanced"),
    "row": ("text,rating\nFine,4\n", '"' + "a" * 995 + '\nb",', "1\n", "a row must be under"),
}


@requires_resource_limits
@pytest.mark.slow
@pytest.mark.parametrize("kind", HUGE_VALUES)
def test_huge_value_is_refused_or_skipped(kind):
    prefix, unit, suffix, expected = HUGE_VALUES[kind]
    write_compressed([prefix, *repeat(unit * (1_000_000 // len(unit)), 100), suffix])
    assert expected in run_limited_code(COUNT_REVIEWS)[0]


def write_large_file(layout):
    """Write `LARGE_COUNT` reviews of 900 KB each."""
    record, count = json.dumps({"text": LONG_TEXT, "rating": 4}), LARGE_COUNT
    if layout == "parquet":
        texts = pa.DictionaryArray.from_arrays([0] * count, [LONG_TEXT])
        parquet.write_table(
            pa.table({"text": texts, "rating": [4] * count}), "f", store_schema=False
        )
    elif layout == "directory":
        Path("f").mkdir()
        for index in range(count // 5):
            write_compressed(repeat(record + "\n", 5), f"f/{index}")
    else:
        prefix, item, suffix = {
            "csv": ("text,rating\n", f"{LONG_TEXT},4\n", f"{LONG_TEXT},4\n"),
            "lines": ("", f"{record}\n", record),
            "array": ("[", f"{record},", f"{record}]"),
            "columns": (
                '{"text": [',
                f'"{LONG_TEXT}",',
                f'"{LONG_TEXT}"], "rating": {[4] * count}}}',
            ),
        }[layout]
        write_compressed(chain([prefix], repeat(item, count - 1), [suffix]))


@requires_resource_limits
@pytest.mark.slow
@pytest.mark.parametrize("layout", ["csv", "lines", "array", "columns", "parquet", "directory"])
def test_large_reviews_are_read_in_bounded_memory(layout):
    write_large_file(layout)
    assert run_limited_code(COUNT_REVIEWS)[0] == f"{LARGE_COUNT}\n"


@requires_resource_limits
@pytest.mark.slow
def test_large_rejects_are_spooled():
    write_compressed(chain([format_json_lines(OBJECTS)], repeat(f"{LONG_TEXT}\n", LARGE_COUNT)))
    run_limited_command("learn f --model m --rejects rejects")
    with Path("rejects").open("rb") as lines:
        assert sum(1 for _ in lines) == LARGE_COUNT
    Path("rejects").unlink()


@requires_resource_limits
@pytest.mark.slow
def test_predict_bounds_large_unused_column(run_cli):
    run_cli("learn reviews.csv")
    write_compressed(repeat(json.dumps({"text": "Fine", "url": LONG_TEXT}) + "\n", LARGE_COUNT))
    code = (
        "import sys; from stream_fs import cli; sys.stdout = open('output', 'w');"
        "cli.main('predict f --model reviews.sfs'.split())"
    )
    run_limited_code(code)
    with Path("output").open("rb") as lines:
        assert sum(b'"predicted"' in line for line in lines) == LARGE_COUNT
    Path("output").unlink()


def test_parquet_dictionaries_of_any_nesting_are_inspected():
    texts = [f"{index} {LONG_TEXT[:20_000]}end" for index in range(3)]
    columns = {
        "text": pa.array(texts, pa.large_string()),
        "rating": [1, 2, 3],
        "list": [[], texts, None],
        "struct": [None, {"a": texts, "b": 1}, {"a": texts, "b": 2}],
        "map": pa.array([[(text, text)] for text in texts], pa.map_(pa.string(), pa.string())),
        "json": pa.array(list(map(json.dumps, texts)), pa.json_()),
        "category": pa.array(texts).dictionary_encode(),
        "view": pa.array(texts, pa.string_view()),
        "fixed": pa.array([[text] for text in texts], pa.list_(pa.string(), 1)),
    }
    for store_schema in (True, False):
        parquet.write_table(pa.table(columns), "f", store_schema=store_schema)
        reviews = sfs.read_reviews("f", text="text", keep_order=True)
        assert list(reviews) == list(zip(texts, [1, 2, 3], strict=True))
