"""Every message of a live source is learned, predicted, skipped or rejected."""

import itertools
import json
import sys
import tempfile
import tracemalloc
from contextlib import chdir, nullcontext
from pathlib import Path
from unittest.mock import Mock

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from kafka_broker import Broker
from marks import mark_slow_except
from review_files import read_json_lines

from stream_fs.io.messages import parse_batches, parse_json_message
from stream_fs.io.options import ReadOptions
from stream_fs.io.source import ReadContext
from stream_fs.scale import Scale

pytestmark = pytest.mark.usefixtures("working_directory")

VALID_MESSAGE = b'{"text": "Good", "rating": 5, "date": "2024-01-01"}'
EDGE_NUMBERS = [
    *[
        "NaN",
        "Infinity",
        "-Infinity",
        "1e999",
        "-1e999",
        "1e-999",
        "-0.0",
        "1e308",
        "0",
        "1",
        "5",
        "4.5",
        "true",
        "null",
    ],
    *["1700000000", "9999999999", "1700000000000000000", "9" * 400, "-" + "9" * 4_000, "9" * 5_000],
]
EDGE_STRINGS = [
    *["", " ", "\0", "a\0b", "\ud83d", "x\udcffy", "\ufeff", "Good", "N/A", "★★★", "5/0", "²", "٣"],
    *["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "1969-12-31", "2999-01-01"],
    *["2024-02-30", "01/02/2024", "1 Jan 0001", "31 Dec 9999 23:59 -1200", "2024-01-01T24:00"],
    *["12 " * 30, "5 May 2024 +9999", "١٢/٠٣/٢٠٢٤", "² May 2024", "2024-W01", "a" * 10_001],
    *["9" * 5_000 + ".0", "&#x110000; &#55296; &#" + "9" * 5_000 + ";", "<" * 500, "ﷺ" * 9_000],
]
FIELD_NAMES = ["text", "title", "pros", "rating", "review_id", "date", "version", "origin", ""]

strings = st.sampled_from(EDGE_STRINGS) | st.text(st.characters(), max_size=20)
dates = st.datetimes().map(str) | st.from_regex(r"[0-9/:. +TZ-]{6,25}", fullmatch=True)
names = st.sampled_from(FIELD_NAMES) | strings


def format_object(fields):
    return "{" + ",".join(f"{json.dumps(name)}:{value}" for name, value in fields.items()) + "}"


values = st.recursive(
    st.sampled_from(EDGE_NUMBERS) | (strings | dates).map(json.dumps),
    lambda items: (
        st.lists(items, max_size=3).map(lambda array: f"[{','.join(array)}]")
        | st.dictionaries(names, items, max_size=3).map(format_object)
    ),
    max_leaves=3,
)
base_fields = st.sampled_from([{}, {"text": '"Good"'}, {"text": '"Good"', "rating": "5"}])
objects = st.builds(dict.__or__, base_fields, st.dictionaries(names, values, max_size=3))
messages = (objects.map(format_object) | values).map(str.encode) | st.binary(max_size=30)


def create_context(on_message=bool):
    options = ReadOptions(scale=Scale((1, 5)))
    return ReadContext(options, bool, on_message, lambda _: nullcontext(Mock()))


@pytest.fixture
def learn_messages(run_cli, monkeypatch):
    """Return a function that runs `learn`, and checks that it accounts for each message."""

    def run_command(lines, source="stdin", options="", expected_status=0):
        command_line = f"--model m.sfs --predictions p --rejects r --json {options}"
        Path("p").touch()
        if source == "kafka":
            with Broker() as broker:
                broker.create_topic(lines)
                stdout, stderr = run_cli(f"learn {broker.url} --until-end {command_line}")
        else:
            Path("input").write_bytes(b"\n".join(lines))
            with Path("input").open() as stdin:
                monkeypatch.setattr(sys, "stdin", stdin)
                stdout, stderr = run_cli(f"learn - {command_line}", expected_status)
        if expected_status:
            return None, stderr
        summary, predictions = json.loads(stdout), Path("p").read_text().splitlines()
        for line in predictions:  # raises for NaN, an infinity or a lone surrogate
            json.dumps(json.loads(line), allow_nan=False, ensure_ascii=False).encode()
        counts = [summary[key] for key in ("reviews", "duplicate_count", "skipped", "rejected")]
        assert sum(counts) + len(predictions) == len(lines)
        return summary, stderr

    return run_command


@pytest.mark.slow
@pytest.mark.parametrize("options", ["--group version", "--half-life 30d"])
@pytest.mark.parametrize("source", ["stdin", "kafka"])
@settings(suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture])
@given(lines=st.lists(messages, min_size=20, max_size=60))
def test_no_generated_message_stops_run(lines, source, options, learn_messages):
    if source == "stdin":  # a line end separates messages, and a blank line is no message
        lines = [b"".join(line.splitlines()) for line in lines]
        lines = [line for line in lines if line.decode(errors="replace").strip()]
    with tempfile.TemporaryDirectory(dir=".") as directory, chdir(directory):
        assert learn_messages([b"{}", *lines, VALID_MESSAGE], source, options)[0]["reviews"] >= 1


@pytest.mark.parametrize("options", mark_slow_except(["", "--half-life 30d"], [""]))
def test_no_edge_value_in_any_field_stops_run(options, learn_messages):
    field_names = ["text", "title", "rating", "review_id", "unused", *["date"] * bool(options)]
    lines = [
        format_object({"text": '"Good"', "rating": rating, name: value}).encode()
        for name in field_names
        for value in [*EDGE_NUMBERS, *map(json.dumps, EDGE_STRINGS)]
        for rating in ("5", "null")
    ]
    assert learn_messages([VALID_MESSAGE, *lines], options=options)[0]["reviews"] > 100


@pytest.mark.parametrize("source", mark_slow_except(["stdin", "kafka"], ["stdin"]))
def test_deeply_nested_message_is_rejected(source, learn_messages):
    lines = [
        b'{"text": "Good", "extra": ' + opening * depth + b"0" + closing * depth + b"}"
        for opening, closing in [(b"[", b"]"), (b'{"a":', b"}")]
        for depth in (990, 50_000)
    ]
    assert learn_messages([VALID_MESSAGE, *lines], source)[0]["rejected"] == 4


@pytest.mark.slow
def test_message_with_very_many_fields_is_learned_or_rejected(learn_messages):
    fields = {f"field {index}": index for index in range(100_000)}
    text, rating = {"text": "Good"}, {"rating": 5}
    objects = [text | rating | fields, text | fields | rating, fields | text | rating]
    summary, _ = learn_messages([json.dumps(each).encode() for each in objects])
    assert (summary["reviews"], summary["rejected"]) == (1, 2)


@pytest.mark.slow
@pytest.mark.parametrize(("field_count", "name_length"), [(1, 500_000), (40, 5_000)])
def test_caches_are_bounded_in_bytes(field_count, name_length):
    def generate_polls():
        for index in range(200):
            names = (f"{index} {field} ".ljust(name_length, "#") for field in range(field_count))
            line = json.dumps({"text": "Good", "rating": 5} | dict.fromkeys(names))
            yield [parse_json_message({}, line)], None

    context = create_context()
    tracemalloc.start()
    try:
        review_count = sum(len(batch.reviews) for batch in parse_batches(generate_polls(), context))
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert review_count == 200
    assert peak_bytes < 20_000_000


@pytest.mark.parametrize("options", ["", "--text text --rating rating"])
def test_message_without_text_or_rating_gets_no_advice(options, learn_messages):
    without_text = [b'{"rating": 5}', b'{"rating": 1, "hotel": "Grand Plaza"}', b"{}"]
    lines = [*without_text, VALID_MESSAGE, *without_text, b'{"text": "Good"}']
    summary, stderr = learn_messages(lines, options=options)
    assert (summary["skipped_by_reason"], summary["rejected"]) == ({"no text": 6}, 0)
    assert "--text" not in stderr


def test_endless_stream_without_text_field_gets_advice_once():
    polls, log = itertools.repeat(([parse_json_message({}, '{"zz": "Good"}')] * 60, None)), []
    batches = itertools.islice(parse_batches(polls, create_context(log.append)), 5)
    assert [len(log) for _ in batches] == [0, 1, 1, 1, 1]
    assert "--text COLUMN" in log[0]


def test_stream_without_text_field_gets_advice(learn_messages):
    stderr = learn_messages([b'{"rating": 5, "zz": "Good"}'], expected_status=1)[1]
    assert "No message had a text field" in stderr
    assert "--text COLUMN" in stderr
    stderr = learn_messages([b'{"rating": 5, "zz": "Good fit"}'] * 2, expected_status=1)[1]
    assert stderr.count("--text COLUMN") == 1
    assert len(read_json_lines("r")) == 2
