"""`stream-fs learn`."""

import gzip
import json
import re
from pathlib import Path

import pytest
from marks import mark_slow_except
from review_files import format_csv, format_reviews, write_reviews

import stream_fs as sfs
from stream_fs.scores import METHODS

pytestmark = pytest.mark.usefixtures("working_directory")


@pytest.fixture
def baseline_summary(run_cli):
    return json.loads(run_cli("learn reviews.csv --model m.sfs --json")[0])


def test_model_equals_library_model_for_any_batch_size(run_cli, texts, ratings):
    summary = json.loads(
        run_cli("learn reviews.csv --model m.sfs --k 40 --checkpoint-every 77 --json")[0]
    )
    model = sfs.ReviewRater(k=40)
    model.learn_many(texts, ratings)
    model.selector.refresh()
    loaded = sfs.load("m.sfs")
    model.selector.source_offsets = loaded.selector.source_offsets
    model.engine.keys = loaded.engine.keys
    sfs.save(model, "library.sfs")
    assert Path("m.sfs").read_bytes() == Path("library.sfs").read_bytes()
    expected = {
        "reviews": 600,
        "macro_mae": model.evaluation.macro_mae,
        "micro_mae": model.evaluation.micro_mae,
        "skipped": 0,
        "selected": 40,
        "vocabulary": model.selector.n_terms,
    }
    assert expected.items() <= summary.items()


def test_prints_error_and_terms(run_cli):
    stdout, stderr = run_cli("learn reviews.csv --model m.sfs")
    model = sfs.load("m.sfs")
    assert f"macro MAE  {model.evaluation.macro_mae:.3f}" in stdout
    assert re.search(rf" 1 +{model.selector.snapshot.terms[0]} ", stdout)
    assert re.fullmatch(r"Reading .*\nLearned 600 reviews in .* s and saved m.sfs.\n", stderr)


HEADER = ("text", "rating")
SERIALIZERS = {
    "gzipped": lambda reviews: gzip.compress(format_csv([HEADER, *reviews]).encode()),
    "byte order mark": lambda reviews: format_csv([HEADER, *reviews]).encode("utf-8-sig"),
    "semicolons": lambda reviews: format_csv(
        [HEADER, *((text, f"{rating},0") for text, rating in reviews)], delimiter=";"
    ).encode(),
    "tabs": lambda reviews: format_csv(
        [HEADER, *reviews], delimiter="\t", lineterminator="\r"
    ).encode(),
    "title": lambda reviews: format_csv(
        [["Reviews, March"], [], [" Text", "RATING "], *reviews, ["", ""]]
    ).encode(),
    "other columns": lambda reviews: format_csv(
        [("", "rating", "text"), *((0, rating / 1, text) for text, rating in reviews)]
    ).encode(),
    "line breaks": lambda reviews: format_csv(
        [HEADER, *((text.replace(". ", ".\n"), rating) for text, rating in reviews)]
    ).encode(),
    "json lines": lambda reviews: format_reviews(reviews).encode(),
    "json with strings": lambda reviews: (
        "\n" + format_reviews([(text, f" {rating} ") for text, rating in reviews], "Text") + "\n"
    ).encode(),
    "exponents": lambda reviews: format_csv(
        [HEADER, *((text, f"{rating:.2E}") for text, rating in reviews)]
    ).encode(),
    "gzipped json": lambda reviews: gzip.compress(format_reviews(reviews).encode()),
}


@pytest.mark.parametrize("serialize", SERIALIZERS.values(), ids=SERIALIZERS)
def test_each_serialization_gives_same_model(serialize, run_cli, baseline_summary, reviews):
    Path("export").write_bytes(serialize(reviews))
    summary = json.loads(run_cli("learn export --model other.sfs --json")[0])
    assert summary == baseline_summary | {"columns": summary["columns"]}
    assert summary["columns"]["rating"].strip().lower() == "rating"


def test_explicit_columns_scale_and_encoding(run_cli):
    rows = [("Titel", "Inhalt", "Note"), ("Größe", "passt", "GUT"), ("Größe", "falsch", "schlecht")]
    Path("de.csv").write_text(format_csv(rows), encoding="cp1252", newline="")
    options = "--text Titel --text Inhalt --rating Note --scale schlecht,gut --encoding cp1252"
    stdout, _ = run_cli(f"learn de.csv --model m.sfs {options}")
    selector = sfs.load("m.sfs").selector
    assert (selector.counts("grösse"), selector.counts("passt"), selector.n_terms) == (
        (1, 1),
        (0, 1),
        3,
    )
    assert "grösse" in stdout


def test_continues_existing_model(run_cli, baseline_summary, reviews):
    Path("a").write_text(format_reviews(reviews[:250]))
    Path("b").write_text(format_reviews(reviews[250:400]))
    Path("c").write_text(format_reviews(reviews[400:]))
    run_cli("learn a --model parts.sfs")
    stdout, stderr = run_cli("learn b c --model parts.sfs --scale 1-5 --json")
    assert json.loads(stdout) == baseline_summary
    assert "Continuing parts.sfs, which has learned 250 reviews" in stderr


def test_blank_rows_are_skipped_and_counted(run_cli):
    Path("gaps").write_text(
        format_reviews([("a", 1), (" ", 2), (None, 2), ("b", None), ("!", 5)]) + '{"text": "c"}'
    )
    stdout, stderr = run_cli("learn gaps --model m.sfs --json")
    assert (json.loads(stdout)["reviews"], json.loads(stdout)["skipped"]) == (2, 4)
    assert "Skipped 4 rows: 2 with no text, 2 with no rating." in stderr


INVALID_FILES = [
    (b'text,rating\n"a\nb",5\nc,9\n', "line 4: the rating 9 is not on the scale 1, 2, 3, 4, 5"),
    (b"text,rating\na,great\n", "line 2: the rating 'great'"),
    (b'{"text": "a", "rating": Infinity}', "line 1: the rating 'inf'"),
    (b'{"text": "a", "rating": true}', "line 1: the rating 'True'"),
    (b'{"text": [7], "rating": 1}', "line 1: a text must be a string"),
    (b'{"text": "a", "rating": 1}\n{"text": \n', "line 2: not a line of JSON"),
    (b'{"text": "a", "rating": 1}\n5\n', "line 2: expected a JSON object"),
    (b'{"id": "a", "rating": 1}', "cannot infer the text column; the columns are 'id', 'rating'"),
    (b"text,text,rating\na,b,5\n", "any of 'text' (number 1), 'text' (number 2)"),
    (b"rating,text\n5,good, really\n", "line 2: 3 cells where the table has 2"),
    (b"text,rating\nbroken\nline,5\n", "line 2: 1 cell where"),
    (b'rating,text\n5,"open, and\n4,next\n', "line 2: the quotes are unbalanced"),
    (b'rating,text\n4,first\n5,"cut off in the mid', "line 3: the quotes are unbalanced"),
    (b"text,rating\n" + "é,5\n".encode() * 30_000 + b"\xe9,5", "--encoding"),
    (b"text,rating\n,5\n", "no row has both a text and a rating (1 with no text)"),
    (gzip.compress(b"text,rating\n" + b"a,5\n" * 2_000)[:-6], "corrupt compressed file"),
    (b"PK\x03\x04", "corrupt compressed file"),
    (b"\n", "is empty"),
]


@pytest.mark.parametrize(
    ("content", "expected_message"), INVALID_FILES, ids=range(len(INVALID_FILES))
)
def test_invalid_file_is_reported_and_model_is_unchanged(
    content, expected_message, run_cli, baseline_summary
):
    Path("invalid").write_bytes(content)
    before = Path("m.sfs").read_bytes()
    stdout, stderr = run_cli("learn invalid --model m.sfs", expected_status=1)
    assert expected_message in stderr
    assert (stdout, Path("m.sfs").read_bytes()) == ("", before)


@pytest.mark.parametrize(
    ("command", "status", "expected_message"),
    [
        ("learn reviews.csv --model new.sfs --method best", 2, "unknown method 'best'"),
        ("learn reviews.csv --model m.sfs --k 0", 2, "k must be an integer"),
        ("learn reviews.csv --model new.sfs --k many", 2, "Invalid value"),
        ("learn reviews.csv --model new.sfs --scale 5", 2, "--scale must be like"),
        (
            "learn reviews.csv --model m.sfs --scale 1-10",
            2,
            "was created with --scale (1, 2, 3, 4, 5)",
        ),
        ("learn reviews.csv --model m.sfs --ngrams 1", 2, "was created with --ngrams 2"),
        ("learn reviews.csv --model new.sfs --encoding hex", 2, "unknown --encoding"),
        ("learn reviews.csv absent.csv --model new.sfs", 1, "absent.csv: No such file"),
        ("learn reviews.csv --model absent/new.sfs", 1, "cannot save"),
        ("learn reviews.csv --model reviews.csv", 1, "is not a stream_fs model"),
        ("predict reviews.csv --model new.sfs", 1, "cannot load new.sfs"),
    ],
)
def test_invalid_option_is_reported_and_files_are_unchanged(
    command, status, expected_message, run_cli, baseline_summary
):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert expected_message in run_cli(command, status)[1]
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ("--changes reviews.csv", "cannot also be an output"),
        ("--predictions p", "--predictions needs a live source"),
        ("--until-end", "--until-end needs a kafka:// source"),
        ("- reviews.csv", "only the last source can be live"),
        ("--half-life soon", "--half-life must be a duration"),
    ],
)
def test_inapplicable_option_is_rejected(options, expected_message, run_cli):
    assert (
        expected_message
        in run_cli(f"learn reviews.csv {options} --model m.sfs", expected_status=2)[1]
    )
    assert not Path("m.sfs").exists()


def test_reports_columns_and_derives_model_path(run_cli):
    Path("shop.csv").write_text(
        "Titel;Inhalt;Sterne\nSchön;Größe passt gut;5\n;!;1\n;!;1\n", "cp1252"
    )
    stdout, stderr = run_cli("learn shop.csv --json")
    assert "shop.csv (Windows-1252): text from 'Titel' and 'Inhalt', rating from 'Sterne'" in stderr
    assert json.loads(stdout)["reviews"] == 3
    assert sfs.load("shop.sfs").selector.counts("schön") == (0, 0, 0, 0, 1)


@pytest.mark.parametrize("method", mark_slow_except(METHODS, ["learned", "dvs"]))
def test_accepts_every_method(method, run_cli):
    for _ in range(2):
        stdout, _ = run_cli(f"learn reviews.csv --model m.sfs --method {method} --k 12")
    assert f"{method} picked 12 of" in stdout


def test_custom_positions_and_tuned_exponent(run_cli):
    command = (
        "learn reviews.csv --model m.sfs --method rr-ac-idf --a auto --scale 1=0,2=1,3=4,4=8,5=9"
    )
    stdout, _ = run_cli(command)
    model = sfs.load("m.sfs")
    assert (model.scale, model.a) == ({1: 0, 2: 1, 3: 4, 4: 8, 5: 9}, "auto")
    assert f"chose a = {model.selector.tuning.exponents[0]}." in stdout
    assert "cannot change to" in run_cli(command.replace("5=9", "5=20"), 2)[1]


def test_summary_shows_recent_error_rising(run_cli):
    reviews = list(sfs.simulated_reviews(12_000))
    write_reviews("f", [*reviews[:6_000] * 2, *((text, 6 - y) for text, y in reviews[:3_000])])
    stdout, _ = run_cli("learn f --keep-duplicates")
    summary = json.loads(run_cli("learn f --keep-duplicates --json")[0])
    assert summary["rolling_macro_mae"] == sfs.load("f.sfs").rolling_evaluation.macro_mae
    assert summary["rolling_macro_mae"] > 1.5 * summary["macro_mae"]
    assert f"latest 3,000:\n  macro MAE  {summary['rolling_macro_mae']:.3f}" in stdout


def test_no_error_is_reported_for_sorted_stream(run_cli):
    write_reviews("f", sorted(sfs.simulated_reviews(3_000), key=lambda review: review[1]))
    assert "No error is reported" in run_cli("learn f --keep-order")[0]
    summary = json.loads(run_cli("learn f --json")[0])
    assert summary["macro_mae"] is summary["rolling_macro_mae"] is None
    run_cli("report --model f.sfs -o report.html")
    assert "No error figure" in Path("report.html").read_text()
    _, stderr = run_cli("compare f --keep-order --method df --k 9", expected_status=1)
    assert "omit --keep-order" in stderr


def test_decayed_weights_are_not_labelled_as_reviews(run_cli):
    outputs = [
        run_cli("learn reviews.csv --half-life 100")[0],
        run_cli("terms --model reviews.sfs")[0],
    ]
    assert all(re.search(r"term +weight ", output) for output in outputs)
    assert ",weight_1," in run_cli("terms --model reviews.sfs --csv")[0]
    run_cli("report --model reviews.sfs -o report.html")
    assert "<th>term</th><th>weight</th>" in Path("report.html").read_text()


def test_late_reviews_are_not_totalled_as_reviews(run_cli, reviews):
    rows = [(*review, 1_700_000_000 - 4_003 * index) for index, review in enumerate(reviews)]
    Path("f").write_text(format_csv([("text", "rating", "date"), *rows]))
    run_cli("learn f --half-life 2d --keep-order")
    assert sfs.load("f.sfs").evaluation.confusion.sum() < 100
    run_cli("report --model f.sfs -o report.html")
    assert "<th>reviews</th>" not in Path("report.html").read_text()
