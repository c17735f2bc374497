"""A run that stops, and a later run on the same pipe, together learn each review once."""

import json
import os
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from processes import requires_signals
from review_files import format_csv, read_json_lines
from standard_streams import (
    call_after_batch,
    format_message,
    open_pipe,
    run_in_thread,
    send_sigterm,
)

import stream_fs as sfs
from stream_fs.io import stdin
from stream_fs.io.options import ReadOptions
from stream_fs.io.source import ReadContext
from stream_fs.scale import FIVE_STARS, Scale

pytestmark = [requires_signals, pytest.mark.usefixtures("working_directory")]

COMMAND = "learn - --model m.sfs --keep-duplicates --json"
PENDING_PATH = Path("m.sfs.pending.json")
ROWS = [("Très bien", 5), ('Two\nlines, "quoted"', 2), ("很好", 4), ("Last", 1)]
CONTENTS = {
    "json": "".join(
        json.dumps({"text": text, "rating": rating}, ensure_ascii=False) + "\n"
        for text, rating in ROWS
    ),
    "csv": format_csv([("store", "text", "rating"), *(("east", *row) for row in ROWS)]),
}


@pytest.fixture
def stop_after_first_batch(run_cli, monkeypatch):
    def run_until_stopped(callback=bool):
        with call_after_batch(monkeypatch, lambda: (send_sigterm(), callback())):
            return json.loads(run_cli(COMMAND)[0])

    return run_until_stopped


@pytest.mark.parametrize("is_csv", [False, True])
def test_stop_on_busy_pipe_loses_nothing(is_csv, stop_after_first_batch, run_cli, monkeypatch):
    rows = [(text.replace(". ", ".\n"), rating) for text, rating in sfs.simulated_reviews(600)] * 20
    lines = "".join(format_message(*row) for row in rows)
    content = (format_csv([("text", "rating"), *rows]) if is_csv else lines).encode()

    def write_content(pipe):
        with pipe:
            for start in range(0, len(content), 4_093):
                pipe.write(content[start : start + 4_093])

    with open_pipe(monkeypatch, "stdin") as pipe, run_in_thread(write_content, pipe):
        assert 0 < stop_after_first_batch()["reviews"] < len(rows)
        assert PENDING_PATH.exists() == is_csv
        summary = json.loads(run_cli(COMMAND)[0])
    expected = sfs.ReviewRater()
    expected.learn_many(*zip(*rows, strict=True))
    assert (summary["reviews"], summary["rejected"]) == (len(rows), 0)
    assert summary["macro_mae"] == expected.evaluation.macro_mae
    assert sorted(os.listdir()) == ["m.sfs", "reviews.csv"]  # noqa: PTH208


@pytest.mark.parametrize(
    ("consumed", "late", "following"),
    [
        (format_message("One", 5) + '{"text": "Tw', 'o", "rating": 1}\n', format_message("X", 1)),
        ('text,rating\r\nOne,5\r\n"Two\n', 'whole\nlines",1\r\n', "X,1\r\n"),
        ("text,rating\r\nOne,5\r\nTwo,1\r", "\n", "X,1\r\n"),
    ],
)
def test_stop_consumes_only_rest_of_record(
    consumed, late, following, stop_after_first_batch, monkeypatch
):
    with open_pipe(monkeypatch, "stdin") as pipe:
        pipe.write(consumed.encode())
        summary = stop_after_first_batch(lambda: pipe.write((late + following).encode()))
        assert (summary["reviews"], os.read(sys.stdin.fileno(), 999)) == (2, following.encode())


def read_records(state, encoding, is_stop_requested):
    options = ReadOptions(scale=Scale(FIVE_STARS), encoding=encoding)
    context = ReadContext(options, bool, bool, None, 2, is_stop_requested, source_state=state)
    polls = stdin.StdinReader(context).read_messages()
    return [message.record for messages in polls for message in messages]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
@pytest.mark.parametrize("format_name", CONTENTS)
def test_stops_at_any_bytes_give_same_records(format_name, encoding, monkeypatch):
    monkeypatch.setattr(stdin, "_RECORD_TIMEOUT_SECONDS", 0)
    content = CONTENTS[format_name].encode(encoding)

    @given(st.sets(st.integers(1, len(content)), min_size=1, max_size=4))
    def check_offsets(offsets):
        records, state, start = [], {}, 0
        with open_pipe(monkeypatch, "stdin") as pipe:
            for offset in sorted(offsets):
                start += pipe.write(content[start:offset])
                records += read_records(state, encoding, iter([False, True]).__next__)
                state = json.loads(json.dumps(state))
            pipe.write(content[start:])
            pipe.close()
            records += read_records(state, encoding, bool)
        assert [(each["text"], int(each["rating"])) for each in records] == ROWS
        assert not state

    check_offsets()


@pytest.mark.parametrize("is_same_pipe", [False, True])
def test_new_stream_rejects_incomplete_record_of_old_one(
    is_same_pipe, stop_after_first_batch, run_cli, monkeypatch
):
    monkeypatch.setattr(stdin, "_RECORD_TIMEOUT_SECONDS", 0)
    with open_pipe(monkeypatch, "stdin") as old_pipe:
        old_pipe.write(b"text,rating\nOne,5\nTw")
        stop_after_first_batch()
        assert PENDING_PATH.stat().st_mode & 0o777 == 0o600
        with nullcontext(old_pipe) if is_same_pipe else open_pipe(monkeypatch, "stdin") as pipe:
            pipe.write(b"rating,text\n1,Three\n")
            pipe.close()
            run_cli(COMMAND)
    assert sfs.load("m.sfs").selector.counts("three") == (1, 0, 0, 0, 0)
    assert [reject["message"] for reject in read_json_lines("m.sfs.rejects.jsonl")] == ["Tw"]
    assert not PENDING_PATH.exists()


def test_header_is_stored_before_first_batch_is_learned(run_cli, monkeypatch):
    """After a kill, the next run needs it for the remaining rows."""
    contents = []
    with (
        open_pipe(monkeypatch, "stdin") as pipe,
        call_after_batch(
            monkeypatch, lambda: contents.append(PENDING_PATH.read_text()) or pipe.close()
        ),
    ):
        pipe.write(b"text,rating\nOne,5\n")
        run_cli(COMMAND)
    assert json.loads(contents[0])["sources"]["stdin"]["header"] == "text,rating\n"


def test_end_of_object_is_no_csv_header(run_cli, monkeypatch):
    """The first line is what remains of a message after its reader was killed."""
    with open_pipe(monkeypatch, "stdin") as pipe:
        pipe.write(CONTENTS["json"][1:].encode())
        pipe.close()
        summary = json.loads(run_cli(COMMAND)[0])
    assert (summary["reviews"], summary["rejected"]) == (3, 1)


def test_invalid_utf16_costs_one_message(run_cli, monkeypatch):
    content = '{"text": "a\ud800b", "rating": 1}\n' + format_message("Good", 5)
    with open_pipe(monkeypatch, "stdin") as pipe:
        pipe.write(content.encode("utf-16", "surrogatepass"))
        pipe.close()
        summary = json.loads(run_cli(f"{COMMAND} --encoding utf-16")[0])
    assert (summary["reviews"], summary["rejected"]) == (1, 1)


def test_closed_standard_input_is_named(run_cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)
    assert "standard input is closed" in run_cli(COMMAND, expected_status=1)[1]
