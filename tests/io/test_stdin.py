"""Standard input as a live source."""

import json
import signal
import sys
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import Mock

import pytest
from processes import open_process, requires_signals, wait_until
from resource_limits import requires_resource_limits, run_limited_code
from review_files import read_json_lines
from standard_streams import format_message

import stream_fs as sfs
from stream_fs.io import records
from stream_fs.io.options import ReadOptions
from stream_fs.io.source import ReadContext
from stream_fs.io.stdin import StdinSource
from stream_fs.scale import Scale

pytestmark = pytest.mark.usefixtures("working_directory")

UNUSED_ROLES = dict.fromkeys(("id", "date", "group"))


@pytest.fixture
def run_with_stdin(run_cli, monkeypatch):
    def run_command(content, arguments, expected_status=0):
        Path("input").write_bytes(content if isinstance(content, bytes) else content.encode())
        with Path("input").open() as stdin:
            monkeypatch.setattr(sys, "stdin", stdin)
            return run_cli(arguments, expected_status)

    return run_command


def test_csv_is_live_source_of_ids_and_dates(monkeypatch):
    Path("input").write_text(
        "review_id,date,text,rating\n1,13/02/2024,Fine,4\n2,01/02/2024,Bad,1\n"
    )
    options = ReadOptions(scale=Scale((1, 4)), requires_dates=True)
    context = ReadContext(options, bool, bool, lambda _: nullcontext(Mock()))
    with Path("input").open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        batches = list(StdinSource().read_batches(None, context))
    [reviews] = [batch.reviews for batch in batches if len(batch.reviews)]
    assert (reviews.review_ids, reviews.timestamps.tolist()) == (["1"], [1_707_782_400])
    [reject] = [reject for batch in batches for reject in batch.rejects]
    assert "'01/02/2024' is ambiguous" in reject["reason"]


def test_json_and_csv_give_same_model_as_file(run_cli, run_with_stdin, reviews):
    expected = run_cli("learn reviews.csv --model file.sfs --json")[0]
    quoted = "".join(
        '{};"{}"\r\n'.format(rating, text.replace(". ", ".\n")) for text, rating in reviews
    )
    contents = (
        "".join(format_message(*review) for review in reviews),
        "\ufeffRating;Text\r\n" + quoted,
    )
    for index, content in enumerate(contents):
        stdout, _ = run_with_stdin(content, f"learn - --model {index}.sfs --json")
        assert stdout.lower() == expected


@pytest.mark.parametrize("closing_text", ["no quote", 'a cord of 32"', '"quoted, later"'])
@pytest.mark.parametrize("row_count", [1, 3, 3_000])
def test_unclosed_quote_costs_one_row(closing_text, row_count, run_with_stdin):
    rows = "Fine,4\nPoor,2\n" * row_count
    content = f'text,rating\n"Open, never closed,3\n{rows}{closing_text},5\nLast,1\n'
    summary = json.loads(run_with_stdin(content, "learn - --model m.sfs --json")[0])
    assert (summary["reviews"], summary["rejected"]) == (2 * row_count + 2, 1)
    assert read_json_lines("m.sfs.rejects.jsonl")[0]["origin"] == {"line": 2}


def test_messages_drop_missing_values_and_stated_ratings(run_with_stdin):
    content = "".join(
        [
            format_message("Sturdy", 4.6, title="Five Stars"),
            format_message("N/A", 99),
            format_message("Unrated", "NaN"),
        ]
    )
    stdout, stderr = run_with_stdin(content, "learn - --model m.sfs --round-ratings --json")
    summary, selector = json.loads(stdout), sfs.load("m.sfs").selector
    assert summary["skipped_by_reason"] == {"no text": 1, "no rating": 1}
    assert summary["columns"] == {"text": ["title", "text"], "rating": "rating"} | UNUSED_ROLES
    assert (selector.n_terms, selector.counts("sturdy")) == (1, (0, 0, 0, 0, 1))
    assert "only state the rating, such as 'Five Stars'" in stderr


@pytest.mark.parametrize(
    ("fields", "expected_text"),
    [
        ({"liked": True, "positive": 3, "likes": 7}, ["comment"]),
        ({"headers": [{"key": "a"}], "header": {"source": "web"}}, ["comment"]),
        ({"rate": 0.92, "nps": 9}, ["comment"]),
        ({"pros": "Light", "negative_review": "Loud"}, ["comment", "pros", "negative_review"]),
    ],
)
def test_message_field_with_ambiguous_name_has_no_role(fields, expected_text, run_with_stdin):
    content = json.dumps({"comment": "Sturdy", "stars": 5, **fields}) + "\n"
    summary = json.loads(run_with_stdin(content, "learn - --model m.sfs --json")[0])
    assert summary["columns"] == {"text": expected_text, "rating": "stars"} | UNUSED_ROLES


INVALID_MESSAGES = {
    b"hello": "neither a JSON object nor a CSV header",
    b'{"text": ': "not a line of JSON",
    b"[1]": "expected a JSON object",
    b'{"text": "a", "rating": 9}': "not on the scale",
    b'{"text": {}, "rating": 1}': "must be a string",
    b'{"text": "caf\xe9", "rating": 1}': "invalid in its encoding",
    b'{"rating": 1, "text": "' + b"x" * 10_001 + b'"}': "a term can have at most",
}


def test_invalid_messages_are_written_with_reasons(run_with_stdin):
    content = b"\n".join(
        [*INVALID_MESSAGES, format_message("", 1).encode(), format_message("Good", 5).encode()]
    )
    stdout, stderr = run_with_stdin(content, "learn - --model m.sfs --json")
    assert {"reviews": 1, "skipped": 1, "rejected": 7}.items() <= json.loads(stdout).items()
    assert "Wrote 7 invalid rows to m.sfs.rejects.jsonl" in stderr
    for line_number, (raw_message, reject) in enumerate(
        zip(INVALID_MESSAGES, read_json_lines("m.sfs.rejects.jsonl"), strict=True), 1
    ):
        assert reject["message"].encode("utf-8", "surrogateescape") == raw_message
        assert reject["origin"] == {"line": line_number}
        assert INVALID_MESSAGES[raw_message] in reject["reason"]


def test_malformed_rows_and_overlong_lines_are_rejected(run_with_stdin, monkeypatch):
    monkeypatch.setattr(records, "MAX_LINE_LENGTH", 50)
    Path("r").write_text('{"truncated": ')
    run_with_stdin(
        f'text,rating\na,b,5\n{"x" * 120},1\nGood,5\n"open, too,1\n',
        "learn - --model m.sfs --rejects r",
    )
    rejects = [json.loads(line) for line in Path("r").read_text().splitlines()[1:]]
    assert [reject["origin"]["line"] for reject in rejects] == [2, 3, 3, 3, 5]
    assert sfs.load("m.sfs").selector.n_reviews == 1


def test_input_without_reviews_fails(run_with_stdin):
    assert (
        "no message had both"
        in run_with_stdin("a,b\n1,2\n", "learn - --model m.sfs", expected_status=1)[1]
    )
    assert (
        "gzipped"
        in run_with_stdin(b"\x1f\x8b\x08\n", "learn - --model m.sfs", expected_status=1)[1]
    )
    assert not Path("m.sfs").exists()


def test_unrated_review_is_predicted_from_preceding_reviews(run_with_stdin, reviews):
    model, expected, content = sfs.ReviewRater(), [], ""
    for index, (text, rating) in enumerate(reviews):
        content += format_message(text, rating if index % 3 else None, id=index)
        if index % 3:
            model.learn_one(text, rating)
        else:
            expected.append((index, model.predict_one(text), {"line": index + 1}))
    stdout, _ = run_with_stdin(content, "learn - --model m.sfs --predictions p --json")
    assert [
        (record["id"], record["predicted"], record["origin"]) for record in read_json_lines("p")
    ] == expected
    assert json.loads(stdout)["reviews"] == 400
    assert "200 with no rating" in run_with_stdin(content, "learn - --model other.sfs")[1]


def test_predict_reads_standard_input(run_cli, run_with_stdin):
    run_cli("learn reviews.csv --model m.sfs")
    expected = run_cli("predict reviews.csv --model m.sfs")[0]
    assert (
        run_with_stdin(Path("reviews.csv").read_bytes(), "predict - --model m.sfs")[0] == expected
    )
    stdout, stderr = run_with_stdin(
        format_message("good") + "{\n", "predict - --model m.sfs", expected_status=1
    )
    assert ("predicted" in json.loads(stdout), "line 2: not a line of JSON" in stderr) == (
        True,
        True,
    )


@pytest.mark.slow
@requires_signals
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_single_review_is_predicted_and_signal_saves(signal_number):
    with open_process("learn reviews.csv - --model m.sfs --predictions -") as process:
        process.stdin.write(format_message("Wobbly", 1) + format_message("Excellent, perfect"))
        assert json.loads(process.stdout.readline())["predicted"] >= 4
        assert not Path("m.sfs").exists()
        process.send_signal(signal_number)
        assert (process.wait(30), process.stdout.read()) == (0, "")
    assert sfs.load("m.sfs").selector.counts("wobbly") == (1, 0, 0, 0, 0)


@pytest.mark.slow
def test_rows_after_unclosed_quote_are_answered_while_pipe_is_open():
    with open_process("learn reviews.csv - --model m.sfs --predictions -") as process:
        process.stdin.write('text,rating\n"Open,3\nFine,4\nExcellent,\n')
        assert json.loads(process.stdout.readline())["origin"] == {"line": 4}


@pytest.mark.slow
def test_idle_stream_is_saved_after_checkpoint_seconds():
    with open_process("learn - --model m.sfs --checkpoint-seconds 0.5") as process:
        process.stdin.write(format_message("Wobbly", 1))
        wait_until(Path("m.sfs").exists)
    assert sfs.load("m.sfs").selector.n_reviews == 1


@pytest.mark.slow
@requires_resource_limits
@pytest.mark.parametrize(
    ("repeated_part", "review_count"),
    [
        ('"good " * 180_000 + ",5\\n"', 502),
        ('"x" * 900_000', 1),
        ('"x" * 900_000 + \'","\\n\'', 1),
    ],
    ids=["long reviews", "endless line", "endless row"],
)
def test_large_input_takes_bounded_memory(repeated_part, review_count):
    opening = '"' * (review_count == 1)
    writer = (
        f"print('text,rating\\nFirst,1\\n{opening}', end='')\n"
        f"for _ in range(500): print({repeated_part}, end='')\n"
        f"print('{opening}\\nLast,4')"
    )
    command = "learn - --model m.sfs --keep-duplicates --rejects /dev/null --json"
    stdout, _ = run_limited_code(
        "import subprocess, sys\nfrom stream_fs import cli\n"
        f"sys.stdin = subprocess.Popen([sys.executable, '-c', {writer!r}], stdout=-1).stdout\n"
        f"cli.main({command.split()})"
    )
    assert json.loads(stdout)["reviews"] == max(review_count, 2)
