"""`stream-fs terms`."""

import json
import re

import pytest
from review_files import parse_csv

import stream_fs as sfs

pytestmark = pytest.mark.usefixtures("working_directory")


@pytest.fixture
def baseline_summary(run_cli):
    return json.loads(run_cli("learn reviews.csv --model m.sfs --json")[0])


def test_lists_snapshot(run_cli, baseline_summary):
    selector = sfs.load("m.sfs").selector
    rows = json.loads(run_cli("terms --model m.sfs --json")[0])
    assert [row["term"] for row in rows] == list(selector.snapshot)
    assert tuple(rows[0]["counts"]) == selector.counts(rows[0]["term"])
    lines = run_cli("terms --model m.sfs --top 3 --ranked")[0].splitlines()
    assert [re.split(r"\s{2,}", line)[1] for line in lines[4:-2]] == list(selector.snapshot)[:3]


@pytest.fixture
def model(run_cli):
    run_cli("learn reviews.csv --k 60")
    return sfs.load("reviews.sfs")


def test_groups_terms_by_associated_rating(run_cli, model):
    profiles = json.loads(run_cli("terms --model reviews.sfs --json")[0])
    ratings = {profile["term"]: profile["rating"] for profile in profiles}
    assert (ratings["perfect"], ratings["leaking"]) == (5, 1)
    table = parse_csv(run_cli("terms --model reviews.sfs --csv")[0])
    assert [row[0] for row in table[1:]] == list(model.selector.snapshot)
    assert tuple(map(float, table[1][-5:])) == model.selector.counts(table[1][0])
    lines = [line.split() for line in run_cli("terms --model reviews.sfs --top 1")[0].splitlines()]
    top_terms = {int(line[0]): line[1] for line in lines if line and line[0].isdigit()}
    assert len(top_terms) >= 4
    assert all(ratings[term] == rating for rating, term in top_terms.items() if term in ratings)


def test_lists_term_that_occurs_only_in_unrated_reviews(run_cli):
    model = sfs.ReviewRater("df")
    model.learn_many(["unrated"] * 40, [None] * 40)
    sfs.save(model, "m.sfs")
    assert "unrated" in run_cli("terms --model m.sfs")[0]
    assert json.loads(run_cli("terms --model m.sfs --json")[0])[0]["mean"] is None


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_snapshot_converts_to_frame(backend, model):
    snapshot = model.selector.snapshot
    frame = snapshot.to_frame(backend)
    assert (frame.shape, list(map(str, frame["term"]))) == ((60, 4), list(snapshot))
    assert sum(snapshot.to_dict()["added"]) == len(snapshot.added)
