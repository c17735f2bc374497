"""Hypothesis strategies for short streams, with a vocabulary small enough that ties are common."""

from hypothesis import strategies as st

TERMS = [
    "a",
    "b",
    "ab",
    "a b",
    "z",
    "é",
    "好",
    "a term well over fifteen bytes",
    "a term well over it",
]

term_counts = st.dictionaries(st.sampled_from(TERMS), st.sampled_from([1, 1, 1, 2, 3, 0, 0.25]))
classes = st.sampled_from([0, 1, 2, 3, 4, 4, None])
weights = st.sampled_from([1, 1, 1, 2, 0.5, 0])
streams = st.lists(st.tuples(term_counts, classes, weights), min_size=1, max_size=14)
positions = st.sampled_from([(1, 2, 3, 4, 5), (-3, 0, 0.5, 1, 10), (5, 4, 3, 2, 1)])


def learn_stream(model, stream, scale=(1, 2, 3, 4, 5)):
    for x, class_index, weight in stream:
        model.learn_one(x, None if class_index is None else scale[class_index], weight)
    return model
