"""Model files written in earlier format versions."""

import json
from pathlib import Path

import pytest

import stream_fs as sfs
from stream_fs.checkpoint import archive
from stream_fs.engine import architecture
from stream_fs.estimators.source_offsets import (
    FileOffset,
    PartitionOffset,
    RunOffset,
    SourceOffsets,
    TopicOffsets,
)

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("version", range(1, archive.VERSION + 1))
def test_each_format_version_loads_completely(version):
    expected = json.loads(
        (FIXTURE_DIRECTORY / f"version-{version}.json").read_text(encoding="utf-8")
    )
    model = sfs.load(FIXTURE_DIRECTORY / f"version-{version}.sfs")
    assert (model.selector.n_reviews, model.selector.n_terms) == (
        expected["reviews"],
        expected["terms"],
    )
    assert list(model.selector.snapshot) == expected["selected"]
    assert model.selector.scores("perfect") == pytest.approx(expected["scores of perfect"])
    assert model.evaluation.macro_mae == pytest.approx(expected["macro MAE"])
    for text, probabilities in expected["probabilities"].items():
        assert list(model.predict_proba_one(text).values()) == pytest.approx(probabilities)
    source_offsets = model.selector.source_offsets
    assert model.selector.max_missed == pytest.approx(expected.get("max missed", 0))
    assert [file_offset.path for file_offset in source_offsets.files] == expected.get("files", [])
    assert [
        [partition.next_offset for partition in topic.partitions.values()]
        for topic in source_offsets.topics.values()
    ] == expected.get("offsets", [])
    for method, terms in expected.get("selected by", {}).items():
        model.method = method
        assert list(model.selector.refresh()) == terms


def test_version_2_pipeline_keeps_its_predictions():
    expected = json.loads(
        (FIXTURE_DIRECTORY / "version-2-pipeline.json").read_text(encoding="utf-8")
    )
    model = sfs.load(FIXTURE_DIRECTORY / "version-2-pipeline.sfs")
    for text, probabilities in expected.items():
        assert list(model.predict_proba_one(text).values()) == pytest.approx(probabilities)


def test_version_2_rater_can_enable_emphasis(run_cli, working_directory):
    Path("m.sfs").write_bytes((FIXTURE_DIRECTORY / "version-2.sfs").read_bytes())
    assert not sfs.load("m.sfs").emphasis
    assert (
        "--emphasis from False to True" in run_cli("learn reviews.csv --model m.sfs --emphasis")[1]
    )
    assert sfs.load("m.sfs").export().emphasis


def test_version_1_vocabulary_is_not_truncated_to_default_max_terms(monkeypatch, texts, ratings):
    monkeypatch.setattr(architecture, "MAX_AUTO_TERMS", 10)
    model = sfs.load(FIXTURE_DIRECTORY / "version-1.sfs")
    assert model.max_terms >= model.selector.n_terms > 10
    model.learn_many(texts, ratings)
    assert model.selector.n_terms <= model.max_terms


@pytest.mark.parametrize("name", ["tuned", "prank", "export"])
def test_version_3_model_continues_as_it_did(name):
    """The models learned the first 200 reviews. The predictions are those of release 0.3.0."""
    model = sfs.load(
        FIXTURE_DIRECTORY / f"version-3-{name}.sfs",
        tokenizer=None if name == "prank" else str.split,
    )
    actual = ""
    for text, rating in list(sfs.simulated_reviews(300, seed=3))[200:]:
        actual += str(model.predict_one(text))
        if name != "export":
            model.learn_one(text, rating)
    assert (
        actual == json.loads((FIXTURE_DIRECTORY / "version-3-predictions.json").read_bytes())[name]
    )


def test_version_3_keeps_unfinished_run():
    model = sfs.load(FIXTURE_DIRECTORY / "version-3-tuned.sfs", tokenizer=str.split)
    assert model.selector.source_offsets == SourceOffsets(
        (FileOffset("a.csv", 3, "f1", "d1"),),
        RunOffset((FileOffset("b.csv", 9, "f2", "d2"),), 4),
        {"t": TopicOffsets({0: PartitionOffset(5), 2: PartitionOffset(7)})},
    )
