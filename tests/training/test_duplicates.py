"""Overlapping exports give each review once."""

import json
import random
import sys
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from review_files import format_csv, format_json_lines, write_reviews

import stream_fs as sfs
from stream_fs.engine.deduplication import KeyStore
from stream_fs.estimators.source_offsets import RunOffset, SourceOffsets
from stream_fs.io import spool

pytestmark = pytest.mark.usefixtures("working_directory")
MODEL_PATH = Path("m.sfs")
SHORT_REVIEWS = [("good", 5)] * 4 + [("bad", 1), ("nice app", 5), ("ok", 3), ("slow", 2)]
COLUMNS = {"id": ("review_id", "date"), "time": ("date",), "neither": ()}


@pytest.fixture
def learn_summary(run_cli):
    return lambda arguments: json.loads(run_cli(f"learn {arguments} --model m.sfs --json")[0])


@pytest.fixture(scope="module")
def records(reviews):
    """Simulated reviews in date order. Half are short look-alikes, and the long ones differ."""
    rng, result = random.Random(0), []
    for index, (text, rating) in enumerate(reviews):
        text, rating = rng.choice(SHORT_REVIEWS) if index % 2 else (f"{text} So n{index}", rating)
        date = datetime(2024, 3, 1) + timedelta(seconds=4_003 * index)
        review_id = f"gp:{rng.getrandbits(48):x}"
        result.append({"review_id": review_id, "text": text, "rating": rating, "date": f"{date}"})
    return result


def write_export(path, records, columns):
    """Write a CSV file that runs newest first."""
    header = ["text", "rating", *columns]
    rows = ([record[name] for name in header] for record in reversed(records))
    Path(path).write_text(format_csv([header, *rows]))


def remove_keys():
    """Give the model the state in which release 0.3.0 would have left it."""
    model = sfs.load(MODEL_PATH)
    model.engine.keys, offsets = KeyStore(), model.selector.source_offsets
    model.engine.keys.has_all_ids = False
    files = tuple(replace(file, key_digest=None) for file in offsets.files)
    model.selector.source_offsets = SourceOffsets(files)
    sfs.save(model, MODEL_PATH)


@pytest.mark.parametrize("columns", COLUMNS.values(), ids=COLUMNS)
@pytest.mark.parametrize("starts", [(0, 100, 200, 300), (300, 0, 200, 100)], ids=str)
def test_overlapping_exports_count_once(columns, starts, learn_summary, records):
    duplicate_count = 0
    for start in starts:
        write_export("export.csv", records[start : start + 300], columns)
        summary = learn_summary("export.csv")
        duplicate_count += summary["duplicate_count"]
    assert (summary["reviews"], duplicate_count) == (600, 600)
    expected = sum(record["text"] == "bad" for record in records)
    assert sfs.load(MODEL_PATH).selector.counts("bad") == (expected, 0, 0, 0, 0)


@pytest.mark.parametrize("columns", COLUMNS.values(), ids=COLUMNS)
def test_overlapping_exports_in_one_run_keep_date_order(columns, run_cli, records):
    for start in range(4):
        write_export(str(start), records[50 * start : 50 * start + 450], columns)
    _, stderr = run_cli("learn 2 0 3 1 --model m.sfs")
    assert "Skipped 1,200 duplicates" in stderr
    assert "shuffled" not in stderr


@pytest.mark.parametrize("first", COLUMNS)
@pytest.mark.parametrize("second", COLUMNS)
def test_exports_with_different_columns_are_compared(first, second, learn_summary, records):
    write_export("a", records[:400], COLUMNS[first])
    write_export("b", records[200:], COLUMNS[second])
    assert [learn_summary(name)["reviews"] for name in "ab"] == [400, 600]


@pytest.mark.parametrize("columns", [("review_id",), ("date",)], ids=str)
def test_equal_texts_with_other_ids_or_times_are_kept(columns, learn_summary, records):
    same = [record | {"text": "One text of more than six words", "rating": 5} for record in records]
    write_export("a", same[:20], columns)
    write_export("b", same[20:40], columns)
    assert [learn_summary(name)["reviews"] for name in "aba"] == [20, 40, 40]


def test_edit_is_learned(learn_summary, records):
    write_export("f", records[:20], COLUMNS["id"])
    learn_summary("f")
    write_export("f", [records[0] | {"text": "Edited"}, *records[1:20]], COLUMNS["id"])
    assert learn_summary("f")["reviews"] == 21


@pytest.mark.parametrize("period", [1, 2, 3, 4])
@pytest.mark.parametrize("date", ["", "2024-03-01", "2024-03-01T00:00:00+01:00"])
def test_short_look_alikes_are_kept(period, date, learn_summary):
    rows = [(text, rating, date) for text, rating in SHORT_REVIEWS[-period:]] * 30
    Path("f").write_text(format_csv([("text", "rating", "date"), *rows]))
    assert learn_summary("f")["reviews"] == len(rows)
    Path("f").write_text(format_csv([("text", "rating", "date"), ("new", 4, date), *rows]))
    assert learn_summary("f")["reviews"] == len(rows) + 1


@pytest.mark.parametrize(("run_length", "duplicate_count"), [(4, 0), (5, 5), (6, 6)])
def test_short_reviews_are_known_in_run_of_five(run_length, duplicate_count, learn_summary):
    short = [(f"word{index}", index % 5 + 1) for index in range(20)]
    write_reviews("a", short)
    write_reviews("b", [("first", 1), *short[7 : 7 + run_length], ("last", 1)])
    assert [learn_summary(name)["duplicate_count"] for name in "ab"] == [0, duplicate_count]


def test_half_written_file_is_completed(learn_summary, records):
    write_export("f", records, COLUMNS["id"])
    content = Path("f").read_text()
    Path("f").write_text("".join(content.splitlines(keepends=True)[:201]))
    assert learn_summary("f")["reviews"] == 200
    Path("f").write_text(content)
    assert learn_summary("f")["reviews"] == 600


def test_reader_and_compare_skip_repeats_inside_file(run_cli, records):
    write_export("f", records[:100] * 3, ())
    reviews = sfs.read_reviews("f")
    assert (len(list(reviews)), reviews.duplicate_count) == (100, 200)
    assert len(list(sfs.read_reviews("f", keep_duplicates=True))) == 300
    for option, expected in (("", 100), ("--keep-duplicates", 300)):
        stdout, _ = run_cli(f"compare f --method df --k 5 --no-plot --json {option}")
        assert json.loads(stdout)["reviews"] == expected


def test_reader_passes_all_columns_to_model(records, monkeypatch):
    monkeypatch.setattr(spool, "MAX_BUFFERED_CHARACTERS", 100)
    write_export("f", records, COLUMNS["id"])
    reviews, model = sfs.read_reviews("f", group="rating"), sfs.ReviewRater()
    assert (reviews.id, reviews.date, reviews.group) == ("review_id", "date", "rating")
    [batch] = reviews.keyword_batches()
    assert batch["X"] == [record["text"] for record in records]
    assert batch["review_id"] == [record["review_id"] for record in records]
    assert batch["group"] == [str(record["rating"]) for record in records]
    model.learn_many(**batch)
    model.learn_many(**batch)
    assert model.n_reviews == 600


@pytest.mark.parametrize(
    ("columns", "option", "expected"),
    [("id", "", 40), ("time", "", 40), ("neither", "", 60), ("id", "--keep-duplicates", 80)],
)
def test_live_messages_count_once(columns, option, expected, learn_summary, records, monkeypatch):
    names = ("text", "rating", *COLUMNS[columns])
    messages = [{name: record[name] for name in names} for record in records[:40]]
    Path("input").write_text(format_json_lines(messages * 2))
    with Path("input").open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        summary = learn_summary(f"- {option}")
    assert (summary["reviews"], summary["duplicate_count"]) == (expected, 80 - expected)


def test_file_and_python_share_ids(learn_summary, records):
    model = sfs.ReviewRater()
    for record in records[:50]:
        model.learn_one(record["text"], record["rating"], review_id=record["review_id"])
    sfs.save(model, MODEL_PATH)
    write_export("f", records[:80], COLUMNS["id"])
    assert learn_summary("f")["reviews"] == 80


def test_merge_keeps_keys_and_reports_overlap(run_cli, learn_summary, records):
    for name, part in (
        ("a", records[:300]),
        ("b", records[300:]),
        ("c", records[250:]),
        ("all", records),
    ):
        write_export(name, part, COLUMNS["id"])
        run_cli(f"learn {name}")
    assert "twice" not in run_cli("merge a.sfs b.sfs -o m.sfs")[1]
    assert learn_summary("all")["reviews"] == 600
    assert "about 50 of the reviews" in run_cli("merge a.sfs c.sfs -o overlap.sfs")[1]


@pytest.mark.slow
def test_sharded_run_counts_once(learn_summary, records):
    write_export("a", records[:400], COLUMNS["id"])
    write_export("b", records[200:500], COLUMNS["id"])
    write_export("c", records[100:], COLUMNS["id"])
    summary = learn_summary("a b --workers 2")
    assert (summary["reviews"], summary["duplicate_count"]) == (500, 200)
    assert learn_summary("c")["reviews"] == 600


def test_keyless_file_is_known_inside_newer_export(learn_summary, records):
    write_export("f", records[:300], ())
    learn_summary("f")
    remove_keys()
    write_export("f", records[:400], ())
    assert learn_summary("f")["reviews"] == 400
    write_export("f", records[100:], ())
    assert learn_summary("f")["reviews"] == 600


@pytest.mark.parametrize("name", ["old", "renamed"])
def test_keyless_file_that_changed_stops_run(name, learn_summary, run_cli, records):
    write_export("old", records[:301], ())
    learn_summary("old")
    remove_keys()
    before = MODEL_PATH.read_bytes()
    Path("old").copy("copy")
    write_export(name, records[100:], ())
    assert "kept no duplicate keys" in run_cli(f"learn {name} --model m.sfs", expected_status=1)[1]
    assert MODEL_PATH.read_bytes() == before
    assert learn_summary(f"{name} copy")["reviews"] == 600
    MODEL_PATH.write_bytes(before)
    assert learn_summary(f"{name} --relearn")["reviews"] == 801
    write_export(name, records[200:], ())
    assert learn_summary(name)["reviews"] == 801


def test_keyless_shuffle_is_finished_in_its_order(learn_summary, records):
    pairs = sorted(
        ((record["text"], record["rating"]) for record in records), key=lambda pair: pair[1]
    )
    write_reviews("f", pairs)
    learn_summary("f --keep-duplicates")
    [end] = sfs.load(MODEL_PATH).selector.source_offsets.files
    rng, model = random.Random(0), sfs.ReviewRater()
    model.learn_many(*zip(*sorted(pairs, key=lambda _: rng.random())[:250], strict=True))
    model.selector.source_offsets = SourceOffsets(
        run=RunOffset((replace(end, key_digest=None),), 250)
    )
    expected = sfs.load(MODEL_PATH).selector.snapshot
    sfs.save(model, MODEL_PATH)
    learn_summary("f --keep-duplicates")
    assert sfs.load(MODEL_PATH).selector.snapshot == expected


@pytest.mark.parametrize("columns", COLUMNS.values(), ids=COLUMNS)
def test_unlearned_review_does_not_return(columns, run_cli, learn_summary, records):
    write_export("f", records[:400], columns)
    write_export("deleted", records[100:110], columns)
    learn_summary("f")
    assert "Unlearned 10 reviews" in run_cli("unlearn deleted --model m.sfs")[1]
    assert "does not hold 10 reviews" in run_cli("unlearn deleted --model m.sfs")[1]
    write_export("f", records, columns)
    assert learn_summary("f")["reviews"] == 590
    selector = sfs.load(MODEL_PATH).selector
    assert (sum(selector.counts("n100")), sum(selector.counts("n110"))) == (0, 1)
