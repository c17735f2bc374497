"""Results have the container type of the input."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import stream_fs as sfs
from stream_fs.containers import outputs

COLUMN_FACTORIES = {
    "list": list,
    "numpy": np.array,
    "pandas": lambda values: pd.Series(values, index=range(len(values), 0, -1)),
    "polars": pl.Series,
}


@pytest.mark.parametrize("create_container", COLUMN_FACTORIES.values(), ids=COLUMN_FACTORIES)
@pytest.mark.parametrize("scale", [(1, 2, 3, 4, 5), tuple("vwxyz")])
def test_predictions_use_input_container_type(create_container, scale, texts, ratings):
    y, w = [scale[r - 1] for r in ratings], [1 + i % 2 for i in range(len(texts))]
    list_model, model, X = (
        sfs.ReviewRater(scale=scale),
        sfs.ReviewRater(scale=scale),
        create_container(texts),
    )
    predicted = model.predict_then_learn_many(X, create_container(y), create_container(w))
    assert type(predicted) is type(X)
    assert list(predicted) == list_model.predict_then_learn_many(texts, y, w)
    assert list(model.predict_many(X)) == list_model.predict_many(texts)
    if create_container is not list:
        expected = [list(row.values()) for row in list_model.predict_proba_many(texts)]
        assert np.asarray(model.predict_proba_many(X)).tolist() == expected


def test_pandas_results_keep_input_index():
    X = pd.DataFrame({"id": [1, 2], "body": ["a", "b"]}, index=[7, 3])
    model = sfs.ReviewRater(on="body")
    assert model.predict_many(X).to_dict() == {7: 3, 3: 3}
    assert model.predict_proba_many(X).loc[7].to_dict() == pytest.approx(
        dict.fromkeys(range(1, 6), 0.2)
    )


@pytest.mark.parametrize("create_container", COLUMN_FACTORIES.values(), ids=COLUMN_FACTORIES)
def test_pipeline_accepts_each_container_type(create_container, texts, ratings):
    pipeline = sfs.BagOfTerms() | sfs.TermSelector(k=200) | sfs.OrdinalClassifier()
    for start in range(0, 600, 200):
        pipeline.learn_many(
            create_container(texts[start : start + 200]),
            create_container(ratings[start : start + 200]),
        )
    for queries in (texts[:50], ["xylophone", "zebra"], ["", ""]):
        predicted = pipeline.predict_many(create_container(queries))
        assert list(predicted) == [pipeline.predict_one(text) for text in queries]


def test_dense_frame_above_cell_limit_is_rejected(monkeypatch, texts):
    monkeypatch.setattr(outputs, "MAX_DENSE_CELLS", 1_000)
    with pytest.raises(sfs.InputError, match="exceeds the limit of 1,000 cells"):
        sfs.BagOfTerms().transform_many(pl.Series(texts))
