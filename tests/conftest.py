import csv
import gzip
import json
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import stream_fs as sfs
from stream_fs import cli

# Shared helper modules get pytest's detailed assertion messages only if they are registered.
pytest.register_assert_rewrite("assertions")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reviews():
    return list(sfs.simulated_reviews(600))


@pytest.fixture(scope="session")
def texts(reviews):
    return [text for text, _ in reviews]


@pytest.fixture(scope="session")
def ratings(reviews):
    return [rating for _, rating in reviews]


@pytest.fixture(scope="session")
def bags(texts):
    return sfs.BagOfTerms().transform_many(texts)


@pytest.fixture
def working_directory(tmp_path, monkeypatch, reviews):
    """Change to a temporary directory that contains only a simulated reviews.csv."""
    monkeypatch.chdir(tmp_path)
    with Path("reviews.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "rating"), *reviews])
    return tmp_path


@pytest.fixture
def run_cli(capfd):
    """Return a function that runs the CLI, asserts its exit status, and returns its output."""

    def run_command(command_line, expected_status=0):
        with pytest.raises(SystemExit) as exit_info:
            cli.main(command_line.split())
        stdout, stderr = capfd.readouterr()
        assert exit_info.value.code == expected_status, stderr
        return stdout, stderr

    return run_command


@pytest.fixture(scope="session")
def corpus_directory():
    """Return the corpus directory, or skip the test if STREAM_FS_DATA is unset."""
    if "STREAM_FS_DATA" not in os.environ:
        pytest.skip("STREAM_FS_DATA is not set to the corpus directory")
    return Path(__file__).parents[1] / os.environ["STREAM_FS_DATA"]


@pytest.fixture(scope="session")
def read_corpus(corpus_directory):
    """Return a function that reads a real corpus as (texts, ratings)."""

    def read_columns(name):
        with gzip.open(corpus_directory / "reviews" / f"{name}.jsonl.gz") as lines:
            rows = [json.loads(line) for line in lines]
        return [row["text"] for row in rows], [row["rating"] for row in rows]

    return read_columns
