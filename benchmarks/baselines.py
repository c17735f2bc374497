"""Vowpal Wabbit, scikit-learn and river baselines, with the decision rules of stream_fs."""

import numpy as np
import vowpalwabbit
from river import feature_extraction, feature_selection, naive_bayes, stats
from river.linear_model import SoftmaxRegression
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import SGDClassifier

from stream_fs.text.joined import encode_texts, join_encoded
from stream_fs.text.normalise import normalise_text
from stream_fs.text.patterns import apply_patterns
from stream_fs.text.scanner import CHARACTER_KINDS, scan_tokens
from stream_fs.text.spans import unpack_strings

RATINGS = (1, 2, 3, 4, 5)


def tokenize(text):
    """Return the stream_fs tokens of `text`, joined by spaces. Baselines form their own bigrams."""
    joined = join_encoded(encode_texts([normalise_text(text)]))
    emoticon_bounds = apply_patterns(joined)
    units = scan_tokens(np.frombuffer(joined, np.uint8), 1, emoticon_bounds, 1, CHARACTER_KINDS)
    return " ".join(unpack_strings(units.text, units.starts.astype(int), units.stops.astype(int)))


def predict_ratings(probabilities, ratings, objective):
    """Return the median ratings. For "macro", first divide by the running class counts."""
    weights = probabilities
    if objective == "macro":
        one_hot = np.eye(5)[np.array(ratings) - 1]
        previous_counts = one_hot.cumsum(axis=0) - one_hot
        weights = np.divide(
            weights, previous_counts, out=np.zeros_like(weights), where=previous_counts > 0
        )
    cumulative_weights = weights.cumsum(axis=1)
    return 1 + (cumulative_weights < cumulative_weights[:, -1:] / 2).sum(axis=1)


class VowpalWabbit:
    """Tokenizes a corpus to a file once, so that timed runs exclude tokenization."""

    def __init__(self, texts, ratings, directory):
        self._input_path = directory / "reviews.vw"
        self._output_path = directory / "predictions.txt"
        self._model_path = directory / "model.vw"
        with self._input_path.open("w", encoding="utf-8") as file:
            for text, rating in zip(texts, ratings, strict=True):
                file.write(f"{rating} | {tokenize(text)}\n")

    def run(self, bigrams=True, learning_rate=2, save=False):
        """Predict each review, write the prediction, and learn the review."""
        options = (
            f"--oaa 5 --loss_function logistic -l {learning_rate}" + " --ngram 2 -b 22" * bigrams
        )
        self._run_workspace(*options.split(), *["-f", self._model_path] * save)

    def predict(self):
        """Predict with the saved model, without learning."""
        self._run_workspace("-t", "-i", self._model_path, "--loss_function", "logistic")

    def _run_workspace(self, *options):
        options = [
            *options,
            "--probabilities",
            "-d",
            self._input_path,
            "-p",
            self._output_path,
            "--quiet",
        ]
        vowpalwabbit.Workspace(arg_list=list(map(str, options))).finish()

    def read_probabilities(self):
        """Return the probabilities that the last run wrote."""
        with self._output_path.open() as lines:
            return np.array(
                [[float(field.split(":")[1]) for field in line.split()] for line in lines]
            )


def run_hashed_sgd(texts, ratings, learning_rate=0.5, batch_size=1_000, **vectorizer_options):
    """Return scikit-learn's probabilities, with each batch predicted and then learned."""
    vectorizer = HashingVectorizer(
        ngram_range=(1, 2), alternate_sign=False, binary=True, **vectorizer_options
    )
    model = SGDClassifier("log_loss", penalty=None, learning_rate="constant", eta0=learning_rate)
    model.set_params(random_state=0)
    probabilities = np.full((len(texts), 5), 0.2)
    for start in range(0, len(texts), batch_size):
        X = vectorizer.transform(texts[start : start + batch_size])
        if start:
            probabilities[start : start + batch_size] = model.predict_proba(X)
        model.partial_fit(X, ratings[start : start + batch_size], classes=RATINGS)
    return probabilities


def create_river_softmax():
    return feature_extraction.TFIDF() | SoftmaxRegression()


def create_river_select_k_best():
    selector = feature_selection.SelectKBest(stats.PearsonCorr(), k=10_000, use_abs=True)
    return feature_extraction.BagOfWords() | selector | naive_bayes.MultinomialNB()
