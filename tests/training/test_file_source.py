"""Even with --keep-duplicates, a file is identified by its reviews and is learned once."""

import gzip
import json
import os
import threading
from pathlib import Path

import pytest
from processes import requires_signals
from review_files import write_reviews

import stream_fs as sfs

pytestmark = pytest.mark.usefixtures("working_directory")
MODEL_PATH = Path("m.sfs")


@pytest.fixture
def learn_summary(run_cli):
    def run_command(arguments):
        return json.loads(run_cli(f"learn {arguments} --model m.sfs --json --keep-duplicates")[0])

    return run_command


def test_file_is_learned_once_under_any_name_or_format(learn_summary, run_cli, reviews):
    expected = learn_summary("reviews.csv reviews.csv")
    write_reviews("copy", reviews)
    Path("copy.gz").write_bytes(gzip.compress(Path("copy").read_bytes()))
    assert expected["reviews"] == 600
    assert learn_summary("reviews.csv") == learn_summary("copy copy.gz") == expected
    assert "already learned 600 reviews of copy" in run_cli("learn copy --model m.sfs")[1]


def test_only_appended_rows_are_learned(learn_summary, run_cli, reviews):
    for review_count in (1, 250, 600):
        write_reviews("f", [("", 1), *reviews[:review_count]])
        summary = learn_summary("f")
    expected = json.loads(run_cli("learn reviews.csv --model expected.sfs --json")[0])
    for key in ("reviews", "vocabulary", "top_terms", "skipped"):
        assert summary[key] == expected[key]


def test_cumulative_exports_count_once(learn_summary, reviews):
    write_reviews("monday", reviews[:200])
    write_reviews("tuesday", reviews[:400])
    assert (
        learn_summary("monday tuesday monday")["reviews"]
        == learn_summary("monday")["reviews"]
        == 400
    )


def test_file_sharing_only_first_review_is_new(learn_summary, reviews):
    learn_summary("reviews.csv")
    write_reviews("other", reviews[:1] + reviews[:50])
    assert learn_summary("other")["reviews"] == 651


MODIFICATIONS = {
    "prepended": lambda reviews: reviews[300:] + reviews[:300],
    "a rating edited": lambda reviews: [
        *reviews[:99],
        (reviews[99][0], reviews[99][1] % 5 + 1),
        *reviews[100:],
    ],
    "truncated": lambda reviews: reviews[:299],
}


@pytest.mark.parametrize("modify", MODIFICATIONS.values(), ids=MODIFICATIONS)
def test_changed_file_requires_relearn(modify, learn_summary, run_cli, reviews):
    write_reviews("f", reviews[:300])
    learn_summary("f")
    before = MODEL_PATH.read_bytes()
    write_reviews("f", changed := modify(reviews))
    assert "--relearn" in run_cli("learn f --model m.sfs --keep-duplicates", expected_status=1)[1]
    assert MODEL_PATH.read_bytes() == before
    assert (
        learn_summary("f --relearn")["reviews"]
        == learn_summary("f --relearn")["reviews"]
        == 300 + len(changed)
    )


def test_nothing_is_learned_until_invalid_row_is_fixed(learn_summary, run_cli, reviews):
    write_reviews("f", [*reviews[:450], ("Typo", 55), *reviews[450:]])
    run_cli("learn f --model m.sfs --checkpoint-every 100 --keep-order", expected_status=1)
    assert not MODEL_PATH.exists()
    write_reviews("f", reviews)
    assert learn_summary("f")["reviews"] == 600


def test_offsets_survive_load_and_save(learn_summary):
    learn_summary("reviews.csv")
    sfs.save(sfs.load(MODEL_PATH), MODEL_PATH)
    assert learn_summary("reviews.csv")["reviews"] == 600


@requires_signals
def test_pipe_is_identified_by_its_reviews(learn_summary):
    learn_summary("reviews.csv")
    os.mkfifo("pipe")
    content = Path("reviews.csv").read_bytes() + b"New,5\n"
    threading.Thread(target=Path("pipe").write_bytes, args=[content], daemon=True).start()
    assert learn_summary("pipe")["reviews"] == 601


def test_invalid_rows_are_written_to_rejects_once(run_cli):
    lines = Path("reviews.csv").read_text().splitlines(keepends=True)
    invalid_lines = ["Typo,55\n", "a,b,5\n", '"x, y,1\n']
    Path("f").write_text("".join([*lines[:2], *invalid_lines, *lines[2:]]))
    assert "line 3" in run_cli("learn f", expected_status=1)[1]
    summary = json.loads(run_cli("learn f --rejects r --json")[0])
    assert (summary["reviews"], summary["rejected"]) == (600, 3)
    run_cli("learn f --rejects r")
    rejects = [json.loads(line) for line in Path("r").read_text().splitlines()]
    assert [reject["origin"] for reject in rejects] == [
        {"file": "f", "line": number} for number in (3, 4, 5)
    ]
    assert [reject["message"] for reject in rejects] == [
        ["Typo", "55"],
        ["a", "b", "5"],
        invalid_lines[2].rstrip(),
    ]


def test_digests_match_release_0_3_0(learn_summary):
    write_reviews("f", [("Très bon", 5), ("Poor", 1)])
    learn_summary("f")
    [offset] = sfs.load(MODEL_PATH).selector.source_offsets.files
    assert offset.first_digest == "7085b6694ea54f68bedfcaf067463ec318b7aaf646052d37c953acabd8d7a871"
    assert offset.digest == "6dc31075b6f9de9cc2d8ff5b05996c46cefcaeb7aa08a23d7b0d40b4f23bc96b"
