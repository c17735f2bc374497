"""`stream-fs compare`."""

import json
import re
from pathlib import Path

import pytest

from stream_fs.scores import METHODS

pytestmark = pytest.mark.usefixtures("working_directory")
PNG_MAGIC = b"\x89PNG"


def test_ranks_and_plots_every_method_by_default(run_cli):
    stdout, stderr = run_cli("compare reviews.csv")
    rows = re.findall(r"^(\S+)((?: +\d\.\d{3}\W)+)", stdout, re.M)
    totals = [sum(map(float, re.findall(r"[\d.]+", cells))) for _, cells in rows]
    assert {name for name, _ in rows} == set(METHODS)
    assert totals == pytest.approx(sorted(totals), abs=0.006)
    assert "Saved the plot as comparison.png." in stderr
    assert Path("comparison.png").read_bytes().startswith(PNG_MAGIC)


def test_json_results_equal_those_of_learn(run_cli):
    stdout, _ = run_cli(
        "compare reviews.csv --method ig,var-idf --k 30 --k 9 --a 2 --json --no-plot"
    )
    results = json.loads(stdout)["results"]
    assert len(results) == 4
    for index, result in enumerate(results):
        options = f"--method {result.pop('method')} --k {result.pop('k')} --a 2"
        summary = json.loads(run_cli(f"learn reviews.csv --model {index}.sfs {options} --json")[0])
        assert result.items() <= summary.items()
    assert not list(Path().glob("*.png"))


def test_only_explicit_plot_path_is_overwritten(run_cli):
    for name in ("comparison.png", "custom.svg"):
        Path(name).write_text("old")
    run_cli("compare reviews.csv --method ig --k 5")
    run_cli("compare reviews.csv --method ig --k 5 --plot custom.svg")
    assert Path("comparison.png").read_text() == "old"
    assert Path("comparison-2.png").read_bytes().startswith(PNG_MAGIC)
    assert "<svg" in Path("custom.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "status", "expected_message"),
    [
        ("--method ig,typo", 2, "unknown method 'typo'"),
        ("--k 10,many", 2, "k must be an integer"),
        ("--a steep", 2, "a must be a number"),
        ("--plot reviews.csv", 2, "--plot must end in .png"),
        ("--plot missing/plot.png", 1, "cannot save"),
        ("--scale 1-5 --labels a,b", 2, "not both"),
        ("--labels 1,2", 1, "with it among the --labels"),
        ("--labels 1-5 --method rr-igor", 2, "needs ratings in order"),
    ],
)
def test_invalid_option_is_reported(options, status, expected_message, run_cli):
    assert expected_message in run_cli(f"compare reviews.csv {options}", status)[1]
    assert not list(Path().glob("*.png"))


def test_labels_work_in_every_command(run_cli):
    Path("news.csv").write_text("text,rating\n" + "a late goal,sport\nhot soup,food\n" * 40)
    stdout, _ = run_cli("learn news.csv --model m.sfs --labels sport,food")
    assert "macro error rate" in stdout
    assert re.search(r"goal +40 +sport", stdout)
    assert "a late goal,sport,sport" in run_cli("predict news.csv --model m.sfs")[0]
    assert "error rate" in run_cli("compare news.csv --labels sport,food --k 2 --no-plot")[0]
    run_cli("learn news.csv --model m.sfs --labels food,sport")
    assert "cannot change to" in run_cli("learn news.csv --model m.sfs --scale sport,food", 2)[1]
