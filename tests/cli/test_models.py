"""The `merge` and `export` commands."""

import json
from pathlib import Path

import stream_fs as sfs


def test_merge_command_combines_models_and_rejects_conflicts(run_cli, working_directory, reviews):
    for name, shard in (("a", reviews[:250]), ("b", reviews[250:])):
        Path(name).write_text(
            "".join(json.dumps({"text": x, "rating": y}) + "\n" for x, y in shard)
        )
        run_cli(f"learn {name} --model {name}.sfs --k {len(shard)}")
    run_cli("learn reviews.csv --model whole.sfs --k 250")
    assert "Keeping k=250 of a.sfs, where b.sfs has 350" in run_cli("merge a.sfs b.sfs -o m.sfs")[1]
    assert (
        sfs.load("m.sfs").selector.snapshot.terms == sfs.load("whole.sfs").selector.refresh().terms
    )
    assert json.loads(run_cli("learn a b --model m.sfs --json")[0])["reviews"] == 600
    assert "would count twice" in run_cli("merge m.sfs a.sfs -o m.sfs", expected_status=2)[1]
    assert "whole.sfs exists" in run_cli("merge a.sfs b.sfs -o whole.sfs", expected_status=2)[1]
    assert "each once" in run_cli("merge a.sfs a.sfs -o new.sfs", expected_status=2)[1]


def test_export_command_writes_equivalent_predictor(run_cli, working_directory):
    run_cli("learn reviews.csv --model m.sfs --k 20")
    assert "Saved 20 terms" in run_cli("export --model m.sfs -o predictor.sfs")[1]
    assert Path("predictor.sfs").stat().st_size < Path("m.sfs").stat().st_size / 3
    assert run_cli("predict reviews.csv --model predictor.sfs") == run_cli(
        "predict reviews.csv --model m.sfs"
    )
    assert (
        "only predicts" in run_cli("learn reviews.csv --model predictor.sfs", expected_status=1)[1]
    )
    assert "contains a full model" in run_cli("export --model m.sfs -o m.sfs", expected_status=2)[1]
