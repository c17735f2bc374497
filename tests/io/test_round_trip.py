"""Random review tables read back from every format, and damaged files give no traceback."""

import bz2
import csv
import gzip
import json
import lzma
import random
import zipfile
from compression import zstd
from functools import partial
from unittest.mock import patch

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from marks import mark_slow_except
from review_files import create_workbook, create_zip, format_csv, format_json_lines, read_content

import stream_fs as sfs
from stream_fs.io import decoding
from stream_fs.io.formats import json_parts

HEADER = ("id", "text", "rating", "reply")


def write_csv(rows, columns=(0, 1, 2, 3), encoding="utf-8", **dialect):
    table = [[row[index] for index in columns] for row in [HEADER, *rows]]
    return format_csv(table, **dialect).encode(encoding)


def create_objects(rows):
    return [dict(zip(HEADER, row, strict=True)) for row in rows]


def write_json(wrap, rows, **options):
    return json.dumps(wrap(create_objects(rows)), **options).encode()


def group_by_product(objects):
    return [
        {"title": "Acme Kettle", "rating": 4.4, "reviews": objects[start : start + 3]}
        for start in range(0, len(objects), 3)
    ]


WRITERS = {
    **{f"delimiter {name!r}": partial(write_csv, delimiter=name) for name in ",;\t|"},
    "text first": partial(write_csv, columns=(1, 2)),
    "text last": partial(write_csv, columns=(2, 1), lineterminator="\n"),
    "all quoted": partial(write_csv, quoting=csv.QUOTE_ALL, lineterminator="\r"),
    "byte order mark": partial(write_csv, encoding="utf-8-sig", quoting=csv.QUOTE_NONNUMERIC),
    "utf-16": partial(write_csv, encoding="utf-16", delimiter="\t"),
    "json lines": lambda rows: format_json_lines(create_objects(rows), ensure_ascii=False).encode(),
    "json array": partial(write_json, list, indent=1),
    "json lists": partial(write_json, lambda rows: {"a": rows[:2], "b": {"c": rows[2:]}}),
    "json by id": partial(write_json, lambda rows: {"data": {row["id"]: row for row in rows}}),
    "json by product": partial(write_json, group_by_product, ensure_ascii=False),
    "parquet": lambda rows: pd.DataFrame(rows, columns=HEADER).to_parquet(row_group_size=4),
    "workbook": lambda rows: create_workbook(Data=[HEADER, *rows]),
}
COMPRESSORS = {
    "plain": bytes,
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": zstd.compress,
    **{
        f"zip {method}": lambda content, method=method: create_zip(method, data=content)
        for method in (
            zipfile.ZIP_DEFLATED,
            zipfile.ZIP_BZIP2,
            zipfile.ZIP_LZMA,
            zipfile.ZIP_ZSTANDARD,
        )
    },
}
# No fragment is a rating, because lines that each have one are rows after an unclosed quote.
TEXTS = st.lists(
    st.sampled_from([*"ab é,;|\t\"\n{['\\好😀", '""', "77", "x" * 70]), min_size=1, max_size=12
).map("".join)
REVIEWS = st.lists(
    st.tuples(TEXTS.map(str.strip).filter(bool), st.integers(1, 5), TEXTS), min_size=1, max_size=12
)


@pytest.mark.parametrize("writer", mark_slow_except(WRITERS, WRITERS.keys() - {"workbook"}))
@given(
    reviews=REVIEWS,
    compressor=st.sampled_from(list(COMPRESSORS)),
    block_size=st.sampled_from([257, 1 << 20]),
)
def test_random_table_reads_back(writer, reviews, compressor, block_size, tmp_path_factory):
    content = WRITERS[writer]([(f"r{index}", *review) for index, review in enumerate(reviews)])
    with (
        patch.object(decoding, "_BLOCK_SIZE", block_size if writer != "json lines" else 1 << 20),
        patch.object(json_parts, "_WINDOW_SIZE", block_size),
    ):
        path = tmp_path_factory.getbasetemp() / "table"
        actual = read_content(COMPRESSORS[compressor](content), path)
    assert actual == [(text, rating) for text, rating, _ in reviews]


@given(reviews=REVIEWS, delimiter=st.sampled_from(",;\t|"))
def test_backslash_dialect_reads_back(reviews, delimiter, tmp_path_factory):
    reviews = [('He said "no", twice', 1, ""), *reviews]
    rows = [(f"r{index}", *review) for index, review in enumerate(reviews)]
    content = write_csv(
        rows, delimiter=delimiter, doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL
    )
    actual = read_content(content, tmp_path_factory.getbasetemp() / "table")
    assert actual == [(text, rating) for text, rating, _ in reviews]


def mutate_bytes(content, rng):
    mutated = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 8])):
        index = rng.randrange(len(mutated) + 1)
        stop = rng.choice([index, index + 1, index + 1, index + 1, index + 9, len(mutated)])
        insertion = rng.choice([b"", b'"', b"\0", b"\n", b"[", b"}", b"\xff", rng.randbytes(1)])
        mutated[index:stop] = insertion
    return bytes(mutated)


@pytest.mark.usefixtures("working_directory")
@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("trial_count", [45, pytest.param(1_500, marks=pytest.mark.slow)])
def test_mutated_file_gives_reviews_or_source_error(writer, trial_count, reviews):
    rows = [
        (f"r{index}", f'{text}, "é"\n', rating, "")
        for index, (text, rating) in enumerate(reviews[:9])
    ]
    content, rng = WRITERS[writer](rows), random.Random(writer)
    outcomes = set()
    # Each workbook starts a subprocess.
    for _ in range(min(trial_count // 3, 100) if writer == "workbook" else trial_count):
        compress = rng.choice([bytes, rng.choice(list(COMPRESSORS.values()))])
        try:
            pairs = read_content(mutate_bytes(compress(content), rng))
        except sfs.SourceError as error:
            outcomes.add("error")
            assert str(error).startswith(("f", "cannot extract f"))  # noqa: PT017
        else:
            assert all(text and rating in range(1, 6) for text, rating in pairs)
    assert "error" in outcomes
