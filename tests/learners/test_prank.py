import math
from collections import Counter

import pytest

import stream_fs as sfs


def iter_reference_predictions(bags, ratings):
    """Crammer and Singer's algorithm, on the features that docs/methods.md describes."""
    weights, df, thresholds = Counter(), Counter(), [0.0] * 4
    for n, (bag, y) in enumerate(zip(bags, ratings, strict=True)):
        x = {
            t: (1 + math.log(tf)) * math.log((n + 2) / (df[t] + 1)) ** 0.5 for t, tf in bag.items()
        }
        known_norm = math.sqrt(sum(v * v for t, v in x.items() if df[t]) + 20)
        score = sum(weights[t] * v for t, v in x.items()) / known_norm
        rank = next((r for r, b in enumerate(thresholds, 1) if score < b), 5)
        yield rank
        if rank != y:
            signs = [1 if y > r else -1 for r in (1, 2, 3, 4)]
            steps = [s * ((score - b) * s <= 0) for s, b in zip(signs, thresholds, strict=True)]
            thresholds = [b - step for b, step in zip(thresholds, steps, strict=True)]
            full_norm = math.sqrt(sum(v * v for v in x.values()) + 20)
            weights.update({t: sum(steps) * v / full_norm for t, v in x.items()})
        df.update(bag.keys())


def test_micro_objective_matches_published_algorithm(bags, ratings):
    warmup_count = max(map(ratings.index, range(1, 6))) + 1
    predicted = sfs.PRank(objective="micro").predict_then_learn_many(bags, ratings)
    assert (
        predicted[warmup_count:] == list(iter_reference_predictions(bags, ratings))[warmup_count:]
    )


def test_online_matches_batch_and_beats_constant_baseline(bags, ratings):
    batch_model, online_model = sfs.PRank(), sfs.PRank()
    for x, y, expected in zip(
        bags, ratings, batch_model.predict_then_learn_many(bags, ratings), strict=True
    ):
        assert online_model.predict_one(x) == expected
        online_model.learn_one(x, y)
    assert batch_model.evaluation.macro_mae < 0.9


def test_predicts_midpoint_untrained_then_only_seen_ratings():
    model = sfs.PRank()
    assert model.predict_one({"new": 1}) == 3
    model.learn_many([{"a": 1}, {"b": 1}] * 5, [2, 4] * 5)
    assert set(model.predict_many([{"a": 9}, {"b": 9}, {}])) <= {2, 4}


def test_unordered_labels_raise():
    with pytest.raises(sfs.SettingError, match="needs ratings in order"):
        sfs.PRank(sfs.Labels(["a", "b"]))
