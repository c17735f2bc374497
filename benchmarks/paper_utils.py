"""Shared code of the paper replications: word counts, term ranking, ltc weights and plots."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.feature_extraction import DictVectorizer
from sklearn.preprocessing import normalize

import stream_fs as sfs
from stream_fs.analysis import plots
from stream_fs.text.stop_words import ENGLISH_STOP_WORDS


class TrainTestSplit:
    """Training and test texts as counts of the training set's words, stop words removed."""

    def __init__(self, train_texts, test_texts):
        self.bags, test_bags = _count_words(train_texts), _count_words(test_texts)
        vectorizer = DictVectorizer()
        self._counts = vectorizer.fit_transform(self.bags).tocsc()
        self._test_counts = vectorizer.transform(test_bags).tocsc()
        self.columns = vectorizer.vocabulary_

    def compute_ltc_weights(self, terms):
        """Return both sets' (1 + ln tf)·ln(N / df) for `terms`, with L2-normalised rows."""
        columns = [self.columns[term] for term in terms]
        train, test = self._counts[:, columns], self._test_counts[:, columns]
        idf = np.log(train.shape[0] / np.diff(train.indptr))
        for matrix in (train, test):
            matrix.data = (1 + np.log(matrix.data)) * np.repeat(idf, np.diff(matrix.indptr))
            matrix.indices = matrix.indices.astype(np.int32)
            matrix.indptr = matrix.indptr.astype(np.int32)
        return normalize(train.tocsr()), normalize(test.tocsr())


def _count_words(texts):
    bags = sfs.BagOfTerms(ngrams=1).transform_many(texts)
    return [
        {word: count for word, count in bag.items() if word not in ENGLISH_STOP_WORDS}
        for bag in bags
    ]


def rank_terms(method, X, y, scale=(1, 2, 3, 4, 5), **parameters):
    """Return all terms in selection order. The first k terms are the selection of size k."""
    selector = sfs.TermSelector(
        method, scale=scale, fraction=1, min_df=1, refresh_every=None, **parameters
    )
    selector.learn_many(X, y)
    return selector.refresh().terms


def save_panels(output_directory, name, panels, xlabel, ylabel, row_count=1):
    """Plot `panels` (title -> curves) to `name`.png, unless `output_directory` is None."""
    if output_directory is None:
        return
    column_count = -(-len(panels) // row_count)
    figure = Figure((5 * column_count + 1.5, 4 * row_count), dpi=90, layout="constrained")
    grid = figure.subplots(row_count, column_count, squeeze=False).ravel()
    for axes, (title, curves) in zip(grid, panels.items(), strict=False):
        plots.draw_curves(axes, curves)
        axes.set(title=title, xlabel=xlabel, ylabel=ylabel)
    plots.add_legend(figure, grid[0])
    figure.savefig(output_directory / f"{name}.png")
