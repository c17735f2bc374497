"""Small invented files, each with a fault that real exports have."""

import csv
import json
from pathlib import Path

import pytest

import stream_fs as sfs

pytestmark = pytest.mark.usefixtures("working_directory")
DIRECTORY = Path(__file__).parents[1] / "fixtures" / "hard_files"
with (DIRECTORY / "EXPECTED.tsv").open(encoding="utf-8") as table:
    CASES = {row["file"]: row for row in csv.DictReader(table, delimiter="\t")}
# A stray quote is read as text here, so its row is learned too.
for name in ("open_quote.csv", "open_quote_closed_later.csv"):
    CASES[name]["reviews"] = "20"
EXPECTED_ERRORS = {
    "takeout_address_only.json": "cannot infer the text column",
    "sqlite_table.db": "an SQLite database; export the table as CSV",
}
# The terms that a model must have, and those that it must not.
EXPECTED_TERMS = {
    "amazon_star_titles.tsv": (["wonderful"], ["five", "stars", "star"]),
    "predefined_titles.csv": (["kettle"], ["middling", "splendid"]),
    "mac_roman.csv": (["don't", "café", "naïve"], []),
    "nul_before_accents.csv": (["déçu"], []),
    "r_na_text.csv": (["kettle"], ["na"]),
    "apify_null_rating.json": (["wonderful"], ["corner"]),
    "turkish_dotted_i.csv": (["iyi ürün", "çok iyi"], ["i\N{COMBINING DOT ABOVE}yi"]),
    "arabic_tatweel.csv": (["ممتاز"], ["ممتـاز", "ممتــاز"]),
    "emoticons.csv": ([":)", ":("], []),
    "escaped_markup.csv": (["doesn't"], ["br", "quot", "39"]),
    "bbcode_and_links.csv": (["superb"], ["b", "h1", "https", "com"]),
}


@pytest.fixture
def learn_file(run_cli):
    def run_command(name, options, expected_status=0):
        Path(name).symlink_to(DIRECTORY / name)
        return run_cli(f"learn {name} --model m.sfs --json {options}", expected_status)

    return run_command


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name]["reviews"] != "error"])
def test_file_gives_expected_reviews(name, learn_file):
    case = CASES[name]
    summary = json.loads(learn_file(name, case["options"])[0])
    assert summary["reviews"] + summary["duplicate_count"] == int(case["reviews"])
    assert summary["columns"]["text"] == case["text"].split("+")
    assert summary["columns"]["rating"] == case["rating"]
    selector = sfs.load("m.sfs").selector
    present, absent = EXPECTED_TERMS.get(name, ([], []))
    assert [term for term in present + absent if any(selector.counts(term))] == present


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name]["reviews"] == "error"])
def test_file_gives_expected_error(name, learn_file):
    assert EXPECTED_ERRORS[name] in learn_file(name, "", expected_status=1)[1]
    assert not Path("m.sfs").exists()


@pytest.mark.parametrize(
    ("name", "options", "expected_message"),
    [
        ("booking_tenths.csv", "--scale 1-10", "pass --round-ratings"),
        ("booking_tenths.csv", "", "--scale 1-10 --round-ratings"),
        ("nps_zero.csv", "", "--scale 0-10"),
        ("cp1252_late_stray_byte.csv", "", "line 1201: it has bytes that are invalid"),
    ],
)
def test_error_without_option_names_remedy(name, options, expected_message, learn_file):
    assert expected_message in learn_file(name, options, expected_status=1)[1]


@pytest.mark.parametrize(
    ("name", "row_count"),
    [
        ("apify_null_rating.json", 20),
        ("cp1252_late_stray_byte.csv", 1_200),
        ("goodreads_zero_unrated.csv", 36),
        ("na_rating.csv", 20),
        ("r_na_text.csv", 20),
        ("short_row_no_review.csv", 21),
        ("takeout_questions.json", 20),
    ],
)
def test_each_row_is_accounted_for(name, row_count, learn_file):
    summary = json.loads(learn_file(name, CASES[name]["options"])[0])
    skipped_count = sum(summary["skipped_by_reason"].values())
    review_count = summary["reviews"] + summary["duplicate_count"]
    assert review_count + skipped_count + summary["rejected"] == row_count


@pytest.mark.parametrize(
    ("name", "expected"),
    [("repeated_reviews.csv", 15), ("placeholder_text.csv", 7), ("json_lists_by_app.json", 0)],
)
def test_repeats_without_ids_are_duplicates(name, expected, learn_file):
    assert json.loads(learn_file(name, "")[0])["duplicate_count"] == expected
