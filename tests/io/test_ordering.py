"""Files are learned oldest first, and shuffled if they are sorted by rating."""

import json
from pathlib import Path

import numpy as np
import pytest
from review_files import format_csv, format_reviews

import stream_fs as sfs
from stream_fs.io import ordering

pytestmark = pytest.mark.usefixtures("working_directory")


@pytest.fixture
def baseline_summary(run_cli):
    return json.loads(run_cli("learn reviews.csv --model m.sfs --json")[0])


def test_sorted_files_are_shuffled_deterministically(run_cli, baseline_summary, reviews):
    for rating in range(1, 6):
        Path(str(rating)).write_text(
            format_reviews(review for review in reviews if review[1] == rating)
        )
    stdout, stderr = run_cli("learn 5 4 3 2 1 --model sorted.sfs --json")
    assert "shuffled" in stderr
    assert json.loads(stdout)["macro_mae"] == pytest.approx(baseline_summary["macro_mae"], abs=0.1)
    model, baseline = sfs.load("sorted.sfs"), sfs.load("m.sfs")
    assert model.selector.counts("it") == baseline.selector.counts("it")
    extremes = ["Useless, terrible", "Excellent, perfect"]
    assert model.predict_many(extremes) == pytest.approx([1, 5], abs=1)
    assert run_cli("learn 5 4 3 2 1 --model again.sfs --json")[0] == stdout
    assert "shuffled" not in run_cli("learn 5 4 3 2 1 --model kept.sfs --keep-order")[1]


@pytest.mark.parametrize("probabilities", [[0.2] * 5, [0.02, 0.01, 0.02, 0.05, 0.9]], ids=str)
@pytest.mark.parametrize(
    "sorted_rows", [slice(None), slice(10_000, None), slice(9_000, 12_000)], ids=str
)
def test_sorted_part_is_detected_anywhere(probabilities, sorted_rows):
    class_indices = np.random.default_rng(0).choice(5, 20_000, p=probabilities)
    assert not ordering.is_sorted_by_rating(class_indices)
    class_indices[:300] = 0
    assert not ordering.is_sorted_by_rating(class_indices)
    class_indices[sorted_rows].sort()
    assert ordering.is_sorted_by_rating(class_indices)


def write_dated_file(path, rows):
    Path(path).write_text(format_csv([("text", "rating", "date"), *rows]))


DATED_ROWS = [
    ("newest", 5, "2024-03-15"),
    ("undated", 2, ""),
    ("tie one", 1, "2024-03-08"),
    ("tie two", 4, "2024-03-08"),
    ("oldest", 3, "2024-03-01"),
]


def test_dated_file_is_read_oldest_first():
    write_dated_file("f", DATED_ROWS)
    expected = ["oldest", "tie one", "tie two", "newest", "undated"]
    assert [text for text, _ in sfs.read_reviews("f")] == expected
    for options in ({"keep_order": True}, {"date": "none"}):
        assert list(sfs.read_reviews("f", **options)) == [row[:2] for row in DATED_ROWS]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--half-life 1", (1 / 16, 1 / 2)),
        ("--half-life 1 --keep-order", (1, 1 / 16)),
        ("--half-life 7d", (1 / 4, 1)),
        ("--half-life 1w --keep-order", (1 / 4, 1)),
    ],
)
def test_half_life_weighs_dated_file(options, expected, run_cli):
    write_dated_file("f", DATED_ROWS)
    run_cli(f"learn f --model m.sfs {options}")
    counts = sfs.load("m.sfs").selector.counts
    assert (sum(counts("oldest")), sum(counts("newest"))) == pytest.approx(expected)


def test_ambiguous_dates_stop_only_duration(run_cli):
    write_dated_file("f", [("late", 5, "03/04/2024"), ("early", 1, "02/05/2023")])
    assert "--date-format" in run_cli("learn f --half-life 30d", expected_status=1)[1]
    assert "--date" in run_cli("learn reviews.csv --half-life 30d", expected_status=1)[1]
    assert "Keeping the order of f" in run_cli("learn f")[1]
    assert [text for text, _ in sfs.read_reviews("f")] == ["late", "early"]
    assert [text for text, _ in sfs.read_reviews("f", date_format="%d/%m/%Y")] == ["early", "late"]


def test_ratings_sorted_within_days_are_shuffled_within_days(reviews):
    rows = [(*review, f"2024-03-0{index // 200 + 1}") for index, review in enumerate(reviews)]
    write_dated_file("f", sorted(rows, key=lambda row: row[1]))
    [batch] = sfs.read_reviews("f", keep_duplicates=True).keyword_batches()
    assert (np.diff(batch["t"]) >= 0).all()
    assert not ordering.is_sorted_by_rating(np.array(batch["y"]))
