"""The default vocabulary limit, which bounds memory on every scale."""

import copy
import subprocess
import sys
import textwrap

import pytest
from estimator_cases import serialize_model
from review_generators import generate_reviews_with_unique_terms

import stream_fs as sfs
from stream_fs.checkpoint import migrations
from stream_fs.engine import architecture

ESTIMATOR_CLASSES = [sfs.ReviewRater, sfs.TermSelector, sfs.OrdinalClassifier, sfs.PRank]


@pytest.fixture
def small_limits(monkeypatch):
    """Limit 30 classes to 200 terms."""
    monkeypatch.setattr(architecture, "_MAX_CELLS", 200 * 31)


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
def test_default_limit_depends_on_scale(estimator_class):
    limits = [estimator_class(scale=range(size)).max_terms for size in (2, 11, 100, 1_000)]
    assert limits == [1_000_000, 1_000_000, 59_405, 5_994]
    assert estimator_class().clone({"scale": range(100)}).max_terms == 59_405
    for max_terms in (1_000_000, None):
        model = estimator_class(scale=range(100), max_terms=max_terms)
        assert model.max_terms == model.clone().max_terms == max_terms
        model.max_terms = "auto"
        assert model.max_terms == 59_405


def test_limit_rises_at_first_refresh():
    model = sfs.ReviewRater("ig", scale=sfs.Labels(range(20)))
    assert model.max_terms == 285_714
    model.selector.refresh()
    assert model.max_terms == copy.deepcopy(model).max_terms == 1_000_000


def test_auxiliary_learners_lower_limit():
    model = sfs.ReviewRater(scale=range(300))
    model.selector.refresh()
    assert model.max_terms == 19_933
    model.mutate({"method": "rr-ac-idf", "a": "auto"})
    assert model.max_terms == 19_933 // 4


def test_oversized_comparison_is_refused():
    with pytest.raises(sfs.SettingError, match="compare fewer methods"):
        sfs.Comparison(scale=range(1_000))


@pytest.mark.parametrize("half_life", [None, 50])
def test_rising_limit_is_batch_invariant_and_resumable(half_life, small_limits):
    texts, ratings = generate_reviews_with_unique_terms(150)
    unbroken, resumed = (
        sfs.ReviewRater("learned", 20, range(30), half_life=half_life) for _ in range(2)
    )
    unbroken.learn_many(texts, ratings)
    for start in range(0, 150, 15):
        resumed = copy.deepcopy(resumed)
        resumed.learn_many(texts[start : start + 15], ratings[start : start + 15])
    assert unbroken.selector.n_terms <= unbroken.max_terms == 180
    assert serialize_model(resumed) == serialize_model(unbroken)


def test_terms_above_ceiling_are_within_error_bound(small_limits):
    selector, bag = sfs.TermSelector(scale=range(30)), dict.fromkeys(range(1_000), 1)
    selector.learn_many([{0: 1}, bag, bag], [1, 2, 3], w=[1, 2.5, 3])
    assert len(selector.engine.table.df) < 300
    assert selector.counts(0)[:4] == (0, 1, 2.5, 3)
    assert all(sum(selector.counts(term)) + selector.missed(term) >= 5.5 for term in bag)


def test_model_above_default_limit_loads_completely(request, tmp_path):
    model = sfs.ReviewRater(scale=range(30))
    model.learn_many(*generate_reviews_with_unique_terms(128))
    sfs.save(model, tmp_path / "model.sfs")
    request.getfixturevalue("small_limits")
    loaded = sfs.load(tmp_path / "model.sfs")
    assert 200 < model.selector.n_terms == loaded.selector.n_terms < loaded.max_terms < 1_000
    assert loaded.selector.snapshot == model.selector.snapshot


@pytest.mark.parametrize(("stored", "expected"), [(1_000_000, "auto"), (500, 500), (None, None)])
def test_only_old_default_limit_is_migrated(stored, expected, monkeypatch):
    monkeypatch.setattr(migrations, "_convert_state", lambda *_: {})
    document = {"kind": "PRank", "parameters": {"max_terms": stored}}
    assert migrations.migrate_document(document, 3, None)["parameters"]["max_terms"] == expected


MEMORY_SCRIPT = """
    import os, random, resource, sys
    from pathlib import Path

    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])  # a thread takes address space
    import stream_fs as sfs

    def read_bytes(field):
        return int(Path("/proc/self/status").read_text().split(field + ":")[1].split()[0]) << 10

    class_count, used_count = map(int, sys.argv[2:4])
    scale, rng, model_path = range(class_count), random.Random(0), sys.argv[4]
    model = eval(sys.argv[1])
    limit = read_bytes("VmSize") + 1_500_000_000
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))

    def train(model):
        # Every term occurs twice, so that it is eligible. The first review exceeds every limit.
        texts = [" ".join(f"w{i}" for i in range(100_000))]
        for index, (text, _) in enumerate(sfs.simulated_reviews(2_500)):
            texts.append(" ".join([text, *(f"w{index // 2}x{i}" for i in range(60))]))
        model.learn_many(texts, [rng.randrange(used_count) for _ in texts])

    train(model)
    if not isinstance(model, sfs.Comparison):
        sfs.save(model, model_path)
        del model
        model = sfs.load(model_path)
    if isinstance(model, sfs.ReviewRater):
        model.export()
    print(read_bytes("VmHWM"))
    if isinstance(model, sfs.ReviewRater):
        train(other := model.clone())
        model.merge(other)
    print(read_bytes("VmHWM"))
"""
MEMORY_CASES = [
    ("sfs.ReviewRater(scale=scale)", 1_000, 5),
    ("sfs.ReviewRater(scale=scale)", 1_000, 1_000),
    ("sfs.ReviewRater(scale=scale, refresh_every=None)", 100, 100),
    ("sfs.ReviewRater('rr-rankmerge-w', scale=scale)", 100, 100),
    ("sfs.ReviewRater('learned', scale=sfs.Labels(scale))", 1_000, 1_000),
    ("sfs.BagOfTerms() | sfs.OrdinalClassifier(scale)", 1_000, 1_000),
    ("sfs.Comparison(['rr-igor', 'rr-fsatd'], scale=scale)", 300, 300),
]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc/self/status")
@pytest.mark.slow
@pytest.mark.parametrize("arguments", MEMORY_CASES, ids=str)
def test_default_limit_bounds_memory(arguments, tmp_path):
    script, model_path = textwrap.dedent(MEMORY_SCRIPT), tmp_path / "model.sfs"
    command = [sys.executable, "-c", script, *map(str, arguments), model_path]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    peak_bytes, merge_peak_bytes = map(int, result.stdout.split())
    assert peak_bytes < 1_200_000_000
    assert merge_peak_bytes < 1_400_000_000  # with two models
