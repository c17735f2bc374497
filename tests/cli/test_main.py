"""Behavior common to all commands: help, lazy imports and a closed standard output."""

import os
import re
import subprocess
import sys

import pytest

from stream_fs import cli
from stream_fs.scores import METHODS

pytestmark = pytest.mark.usefixtures("working_directory")


def test_help_lists_every_method(run_cli):
    assert set(METHODS) <= set(re.findall(r"[a-z2-]+", run_cli("learn --help")[0]))


@pytest.mark.parametrize("command", [info.name for info in cli.app.registered_commands])
def test_help_has_example(command, run_cli):
    assert f"Example: stream-fs {command}" in run_cli(f"{command} --help")[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        "demo",
        "learn reviews.csv --json",
        "learn reviews.csv",
        "predict reviews.csv --model reviews.sfs",
        "terms --model reviews.sfs --json",
        "compare reviews.csv --method df --no-plot --json",
    ],
)
def test_closed_pipe_exits_without_traceback(arguments, run_cli):
    run_cli("learn reviews.csv --k 60")
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    command = [sys.executable, "-m", "stream_fs", *arguments.split()]
    result = subprocess.run(command, stdout=write_descriptor, stderr=subprocess.PIPE, text=True)
    os.close(write_descriptor)
    assert not {"Error", "Traceback", "Exception", "\x1b"} & {
        *result.stderr.replace(":", " ").split(),
        *result.stderr,
    }


def run_without_modules(modules, arguments):
    """Run a command in a new interpreter, in which importing any of `modules` fails."""
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({modules!r}))\n"
        "from stream_fs.cli import main; main()"
    )
    command = [sys.executable, "-c", script, *arguments.split()]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("arguments", "status", "expected_message"),
    [
        ("--help", 0, "Usage"),
        ("learn --help", 0, "Usage"),
        ("learn reviews.csv --until-end", 2, "--until-end needs"),
    ],
)
def test_help_and_usage_errors_import_no_numeric_library(arguments, status, expected_message):
    result = run_without_modules(["numba", "numpy", "river"], arguments)
    assert result.returncode == status, result.stderr
    assert expected_message in result.stdout + result.stderr


# A lazy import is resolved once per process, so each case needs a new interpreter.
@pytest.mark.parametrize(
    ("module", "arguments", "extra"),
    [
        pytest.param("distributed", "reviews.csv --workers 2", "dask", marks=pytest.mark.slow),
        ("confluent_kafka", "kafka://127.0.0.1:1/reviews", "kafka"),
    ],
)
def test_missing_extra_prints_install_hint(module, arguments, extra):
    result = run_without_modules([module], f"learn {arguments} --model m.sfs")
    assert (result.returncode, "Traceback" in result.stderr) == (1, False)
    assert f'pip install ".[{extra}]"' in result.stderr
