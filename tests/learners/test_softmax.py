"""The compiled learner and the emphasis, against the formulas of docs/methods.md."""

from collections import Counter, defaultdict

import numpy as np
import pytest

import stream_fs as sfs


def compute_occurrence_weights(text, emphasis):
    """Return the positional weight of each occurrence, by unigram and bigram."""
    sentences = [words for sentence in text.lower().split(".") if (words := sentence.split())]
    weights, token_index, token_count = defaultdict(list), 0, sum(map(len, sentences))
    for words in sentences:
        for i, word in enumerate(words):
            weight = (
                0.4
                + 2.4 / (1 + token_index)
                + 6 / (24 + token_count - token_index)
                + 8 / (4 + len(words))
            )
            weights[word].append(weight if emphasis else 1)
            if i:
                weights[f"{words[i - 1]} {word}"].append(0.8 * weight if emphasis else 1)
            token_index += 1
    return weights


def iter_reference_probabilities(reviews, class_count, emphasis):
    """Predict each review and then learn it, with every term as a feature."""
    slopes = np.linspace(-2, 2, class_count)
    basis = np.vstack([np.eye(class_count), slopes, (slopes**2 - np.mean(slopes**2)) / 2])
    weights, accumulators = (defaultdict(lambda: np.zeros(class_count + 2)) for _ in range(2))
    sizes, df = np.zeros(class_count), Counter()

    def compute_softmax(x):
        norm = np.sqrt(sum(value**2 for value in x.values()) + 20)
        x = {term: value / norm for term, value in x.items()}
        logits = weights[None][:class_count] + sum(v * weights[t] @ basis for t, v in x.items())
        return x, np.exp(logits) * (sizes + 1) / (np.exp(logits) @ (sizes + 1))

    for text, j in reviews:
        x = {
            term: (np.mean(occurrence_weights) if df[term] else 1)
            * (1 + np.log(len(occurrence_weights)))
            * np.log((sizes.sum() + 2) / (df[term] + 1)) ** 0.5
            for term, occurrence_weights in compute_occurrence_weights(text, emphasis).items()
        }
        probabilities = compute_softmax({t: v for t, v in x.items() if df[t]})[1] * (
            sizes > 0 if df else 1
        )
        yield probabilities / probabilities.sum()
        x, probabilities = compute_softmax(x)
        for term, value in {**x, None: 1}.items():
            step = value * basis @ (probabilities - np.eye(class_count)[j])
            accumulators[term] += step**2
            weights[term] -= 0.18 * step / np.sqrt(0.1 + accumulators[term])
        df.update(x.keys())
        sizes[j] += 1


# The weights of a row occupy part of a SIMD vector, exactly one, or several.
@pytest.mark.parametrize("class_count", [2, 5, 6, 15])
@pytest.mark.parametrize("emphasis", [True, False])
def test_probabilities_match_reference(class_count, emphasis, reviews):
    stream = [(text, (3 * y + len(text) % 3) % class_count) for text, y in reviews[:80]]
    model = sfs.ReviewRater(scale=range(class_count), refresh_every=None, emphasis=emphasis)
    for (text, j), expected in zip(
        stream, iter_reference_probabilities(stream, class_count, emphasis), strict=True
    ):
        assert list(model.predict_proba_one(text).values()) == pytest.approx(expected, rel=1e-5)
        model.learn_one(text, j)


def test_emphasis_upweights_first_sentence(texts, ratings):
    model = sfs.ReviewRater()
    model.learn_many(texts, ratings)
    positive_first, negative_first = "Excellent. Terrible", "Terrible. Excellent"
    assert model.predict_one(positive_first) > model.predict_one(negative_first)
    model.emphasis = False
    assert model.predict_proba_one(positive_first) == pytest.approx(
        model.predict_proba_one(negative_first)
    )
    with pytest.raises(sfs.SettingError, match="emphasis must be True or False"):
        model.mutate({"k": 3, "emphasis": "no"})
    assert (model.k, model.emphasis) == (10_000, False)


def test_emphasis_does_not_affect_snapshot(texts, ratings):
    models = [sfs.ReviewRater("fsatd", 30, emphasis=emphasis) for emphasis in (True, False)]
    for model in models:
        model.learn_many(texts, ratings)
    assert models[0].selector.snapshot == models[1].selector.snapshot
