"""A half-life that is a duration."""

import copy
from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pytest
import reference
import strategies
from assertions import assert_rejected
from estimator_cases import serialize_model
from hypothesis import given
from hypothesis import strategies as st
from marks import mark_slow_except
from strategies import TERMS

import stream_fs as sfs

DAY = 86_400
WEEK = timedelta(days=7)


def learn_dated_stream(model, stream, days):
    for (x, class_index, weight), day in zip(stream, days, strict=True):
        model.learn_one(x, None if class_index is None else class_index + 1, weight, t=day * DAY)
    return model


@pytest.mark.parametrize("method", mark_slow_except(reference.METHODS, ["rr-igor", "fsatd", "dvs"]))
@given(stream=strategies.streams, data=st.data())
def test_scores_match_weighted_reference_in_any_order(method, stream, data):
    days = [data.draw(st.floats(0, 60)) for _ in stream]
    weighted = [
        (x, class_index, weight * 0.5 ** ((max(days) - day) / 7))
        for (x, class_index, weight), day in zip(stream, days, strict=True)
    ]
    table = reference.compute_score_table(method, weighted, range(1, 6))
    # The neighbours of laplacian depend on the order, where distances tie.
    for step in (1,) if method == "laplacian" else (1, -1):
        selector = sfs.TermSelector(method, min_df=0, half_life=WEEK)
        learn_dated_stream(selector, stream[::step], days[::step])
        for term in TERMS:
            actual = [score for score in selector.scores(term) if score is not None]
            expected = [float(score) for score in table.get(term, []) if score is not None]
            assert actual == pytest.approx(expected, rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("method", ["rr-igor", "dvs"])
@pytest.mark.parametrize("size", [1, 7, 250])
def test_batch_size_and_copying_change_nothing(method, size, texts, ratings):
    rng = np.random.default_rng(0)
    times = np.cumsum(rng.pareto(1, 600)) * DAY / 4 - rng.uniform(0, 9 * DAY, 600)
    times[rng.random(600) < 0.1] = times[0] = np.nan
    expected = sfs.ReviewRater(
        method, 30, half_life=timedelta(days=2), max_terms=200, sample_size=20
    )
    model = expected.clone()
    expected.learn_many(texts, ratings, t=times)
    for start in range(0, 600, size):
        rows = slice(start, start + size)
        model.learn_many(texts[rows], ratings[rows], t=times[rows])
        model = copy.deepcopy(model) if start % 50 == 0 else model
    assert serialize_model(model) == serialize_model(expected)


def test_review_without_timestamp_takes_latest():
    selector = sfs.TermSelector(half_life=WEEK)
    selector.learn_many([{"a": 1}] * 4, [1, 2, 3, 4], t=[None, "2024-01-08", "2024-01-01", None])
    selector.learn_one({"a": 1}, 5, t="2024-01-15")
    assert selector.counts("a") == pytest.approx((0.5, 0.5, 0.25, 0.5, 1))


def test_counts_survive_thousands_of_half_lives(texts, ratings):
    model = sfs.ReviewRater(half_life=timedelta(seconds=1), min_df=0)
    model.learn_many(texts, ratings, t=np.arange(600) ** 2)
    model.learn_many(["always"] * 3, [1, 2, 3], t=[1e9 - 1, 1e9, 0])
    assert model.selector.counts("always") == pytest.approx((0.5, 1, 0, 0, 0))
    assert np.isfinite(model.selector.refresh().scores).all()
    assert sum(model.predict_proba_one(texts[0]).values()) == pytest.approx(1)


@pytest.mark.parametrize("step", [1, -1], ids=["oldest first", "newest first"])
@pytest.mark.parametrize("accepts_text", [True, False], ids=["rater", "classifier"])
def test_learner_follows_recent_reviews(step, accepts_text, texts, ratings, bags):
    X = texts if accepts_text else bags
    model = (sfs.ReviewRater if accepts_text else sfs.OrdinalClassifier)(half_life=WEEK)
    y, times = [6 - rating for rating in ratings] * 3 + ratings, np.arange(2_400) * DAY / 10
    model.learn_many((X * 4)[::step], y[::step], t=times[::step])
    assert np.abs(np.subtract(model.predict_many(X[300:]), ratings[300:])).mean() < 0.6


def test_merge_weighs_by_latest_timestamp_of_both():
    for step in (1, -1):
        left, right = (sfs.TermSelector(half_life=WEEK) for _ in range(2))
        left.learn_many([{"a": 1}] * 2, [1, 2], t=["2024-01-01", "2024-01-08"])
        right.learn_one({"a": 1}, 3, t="2024-01-15")
        first, second = [left, right][::step]
        first.merge(second)
        assert first.counts("a") == pytest.approx((0.25, 0.5, 1, 0, 0))


def test_duration_can_be_set_on_trained_model(tmp_path):
    selector = sfs.TermSelector()
    selector.learn_many([{"a": 1}] * 2, [1, 2], t=["2023-01-01", "2024-01-01"])
    selector.half_life = pd.Timedelta(days=7)
    sfs.save(selector, tmp_path / "m.sfs")
    selector = sfs.load(tmp_path / "m.sfs")
    selector.learn_one({"a": 1}, 3, t="2024-01-08")
    assert (selector.half_life, selector.counts("a")) == (WEEK, (0.5, 0.5, 1, 0, 0))


MOMENTS = [datetime(2024, 1, 1), datetime(2024, 1, 8)]
EAST = timezone(timedelta(hours=2))
TIMESTAMP_COLUMNS = {
    "datetime": MOMENTS,
    "date": [date(2024, 1, 1), date(2024, 1, 8)],
    "zones": [datetime(2024, 1, 1, 2, tzinfo=EAST), "2024-01-08T00:00:00Z"],
    "seconds": [moment.replace(tzinfo=UTC).timestamp() for moment in MOMENTS],
    "numpy": np.array(MOMENTS, "datetime64[ns]"),
    "numpy scalars": list(np.array(MOMENTS, "datetime64[D]")),
    "pandas": pd.Series(MOMENTS),
    "pandas with zone": pd.Series(MOMENTS).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
    "pandas index": pd.DatetimeIndex(MOMENTS),
    "polars": pl.Series(MOMENTS),
    "polars dates": pl.Series(MOMENTS).dt.date(),
}


@pytest.mark.parametrize("times", TIMESTAMP_COLUMNS.values(), ids=TIMESTAMP_COLUMNS)
def test_timestamp_types_agree(times):
    selector = sfs.TermSelector(half_life=WEEK)
    selector.learn_many([{"a": 1}] * 2, [1, 2], t=times)
    selector.learn_one({"a": 1}, 3, t=pd.NaT)
    selector.learn_one({"a": 1}, 4, t="2024-01-15")
    assert selector.counts("a") == pytest.approx((0.25, 0.5, 0.5, 1, 0))


@pytest.mark.parametrize(
    "container", [lambda frame: frame.to_dicts(), pl.DataFrame, pl.DataFrame.to_pandas]
)
def test_timestamp_column_is_read(container):
    model = sfs.ReviewRater(on="text", timestamp_column="date", half_life=WEEK)
    model.learn_many(container(pl.DataFrame({"text": ["a", "a"], "date": MOMENTS})), [1, 2])
    model.learn_one({"text": "a", "date": "2024-01-15"}, 3)
    assert model.selector.counts("a") == pytest.approx((0.25, 0.5, 1, 0, 0))
    with assert_rejected(model, "timestamp_column='date' is not among"):
        model.learn_many(container(pl.DataFrame({"text": ["a"], "day": [1]})), [1])


@pytest.mark.parametrize(
    ("t", "message"),
    [
        (datetime.now(UTC) + timedelta(days=2), "more than a day in the future"),
        (1_700_000_000_000, "a number is read as Unix seconds"),
        (float("inf"), "in the future"),
        (float("-inf"), "t must be"),
        ("03/04/2024", "ISO 8601"),
        (True, "t must be"),
    ],
    ids=["future", "milliseconds", "inf", "-inf", "not ISO", "bool"],
)
def test_invalid_timestamp_is_rejected(t, message):
    model = sfs.ReviewRater(half_life=WEEK)
    with assert_rejected(model, message):
        model.learn_one("a", 1, t=t)
    with assert_rejected(model, f"index 0: .*{message}"):
        model.learn_many(["a", "b"], [1, 1], t=np.array([t, t]))


@pytest.mark.parametrize("half_life", [timedelta(0), timedelta(days=-1), "30d"])
def test_invalid_duration_is_rejected(half_life):
    with pytest.raises(sfs.SettingError, match="a timedelta of a second or more"):
        sfs.ReviewRater(half_life=half_life)
