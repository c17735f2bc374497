"""The HTML report."""

from pathlib import Path

import numpy as np
import pytest
from review_files import ParsedPage

import stream_fs as sfs
from stream_fs.analysis.report import compute_window_errors

pytestmark = pytest.mark.usefixtures("working_directory")


@pytest.fixture
def model(run_cli):
    run_cli("learn reviews.csv --k 60")
    return sfs.load("reviews.sfs")


def test_report_shows_metrics_and_is_self_contained(run_cli, model):
    run_cli("report --model reviews.sfs")
    page = ParsedPage(Path("reviews.html").read_text("utf-8"))
    confusion, snapshot = model.evaluation.confusion, model.selector.snapshot
    for expected in (
        f"{model.evaluation.macro_mae:.2f}",
        "600 reviews",
        "perfect",
        snapshot.dropped[0],
    ):
        assert expected in page.text
    assert "".join(f"{share:.0%}" for share in confusion[0] / confusion[0].sum()) in page.text
    assert "svg" in page.tags
    assert not {"script", "link", "img"} & page.tags
    links = page.attributes.get("xlink:href", []) + page.attributes.get("href", [])
    assert all(link.startswith("#") for link in links)
    assert (
        "ending in .html"
        in run_cli("report --model reviews.sfs -o reviews.csv", expected_status=2)[1]
    )


def test_window_errors_match_recomputed_errors():
    texts, ratings = map(np.array, zip(*sfs.simulated_reviews(9_000), strict=True))
    model, start = sfs.ReviewRater(), 0
    distances = np.abs(model.predict_then_learn_many(texts, ratings) - ratings)
    windows = compute_window_errors(model, baseline_class=2)
    for end, model_error, baseline_error in windows:
        errors = [
            distances[start:end][ratings[start:end] == rating].mean() for rating in range(1, 6)
        ]
        assert (model_error, baseline_error) == pytest.approx((np.mean(errors), 1.2))
        start = end
    assert (start, 20 <= len(windows) <= 64) == (9_000, True)


@pytest.mark.parametrize("kind", ["empty", "one review", "labels", "version 1"])
def test_report_and_terms_accept_any_model(kind, run_cli, texts, ratings):
    model = sfs.ReviewRater(
        "ig", scale=sfs.Labels(range(1, 6)) if kind == "labels" else range(1, 6)
    )
    review_count = {"empty": 0, "one review": 1}.get(kind, 600)
    model.learn_many(texts[:review_count], ratings[:review_count])
    if kind == "version 1":
        model = sfs.load(Path(__file__).parents[1] / "fixtures" / "version-1.sfs")
    sfs.save(model, "m.sfs")
    run_cli("report --model m.sfs")
    assert f"From {model.selector.n_reviews:,} review" in Path("m.html").read_text("utf-8")
    assert "picked" in run_cli("terms --model m.sfs")[0]
