"""Outputs are replaced atomically, and are no more permissive than their sources."""

import os
import sys
from pathlib import Path

import pytest
from standard_streams import format_message, open_pipe

import stream_fs as sfs

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.usefixtures("working_directory")

MESSAGES = format_message("Good", 5) + format_message("Bad", 1) + format_message("Unrated") + "{\n"


@pytest.fixture(autouse=True)
def set_umask():
    previous = os.umask(0o022)
    yield
    os.umask(previous)


def get_modes(*names):
    return [Path(name).stat().st_mode & 0o777 for name in names]


@pytest.mark.parametrize(
    ("source_mode", "expected_mode"), [(0o600, 0o600), (0o440, 0o640), (0o777, 0o644)]
)
def test_outputs_follow_source(source_mode, expected_mode, run_cli):
    Path("a.csv").write_text(Path("reviews.csv").read_text() + "Off the scale,9\n")
    Path("a.csv").chmod(source_mode)
    Path("b.csv").write_text("text,rating\nGood,5\nBad,1\n")
    run_cli("learn b.csv a.csv --model m.sfs --rejects r --changes c")
    Path("b.csv").write_text("text,rating\nFine,4\nPoor,2\n")
    run_cli("learn b.csv --model public.sfs")
    run_cli("export --model m.sfs -o e.sfs")
    run_cli("report --model m.sfs")
    run_cli("merge public.sfs m.sfs -o all.sfs")
    run_cli("unlearn reviews.csv --model m.sfs")
    assert get_modes("m.sfs", "r", "c", "e.sfs", "m.html", "all.sfs") == [expected_mode] * 6
    assert get_modes("public.sfs") == [0o644]


def test_existing_outputs_are_restricted_and_never_widened(run_cli):
    run_cli("learn reviews.csv --model m.sfs --changes c")
    Path("private.csv").write_text("text,rating\nGood,5\n")
    Path("private.csv").chmod(0o600)
    run_cli("learn private.csv --model m.sfs --changes c")
    assert get_modes("m.sfs", "c") == [0o600] * 2
    run_cli("learn reviews.csv --model m.sfs")
    assert get_modes("m.sfs") == [0o600]


@pytest.mark.parametrize("private_name", ["parts", "parts/reviews.csv"])
def test_directory_is_as_private_as_its_most_private_part(private_name, run_cli):
    Path("parts").mkdir()
    Path("reviews.csv").move_into("parts")
    Path(private_name).chmod(0o700)
    run_cli("learn parts --model m.sfs")
    assert get_modes("m.sfs") == [0o600]


def test_group_of_output_gains_no_access(run_cli):
    other_groups = {12_345} if os.geteuid() == 0 else set(os.getgroups()) - {os.getegid()}
    if not other_groups:
        pytest.skip("the user has only one group")
    os.chown("reviews.csv", -1, other_groups.pop())
    Path("reviews.csv").chmod(0o640)
    run_cli("learn reviews.csv --model m.sfs")
    assert get_modes("m.sfs") == [0o600]


@pytest.mark.parametrize(("method", "model_mode"), [("rr-igor", 0o644), ("laplacian", 0o600)])
def test_whole_reviews_from_live_source_are_private(method, model_mode, run_cli, monkeypatch):
    with open_pipe(monkeypatch, "stdin") as pipe:
        pipe.write(MESSAGES.encode())
        pipe.close()
        run_cli(f"learn - --model m.sfs --predictions p --changes c --method {method}")
    assert get_modes("m.sfs.rejects.jsonl", "p", "c", "m.sfs") == [0o600, 0o600, 0o644, model_mode]


def test_model_follows_file_on_standard_input(run_cli, monkeypatch):
    Path("reviews.csv").chmod(0o600)
    with Path("reviews.csv").open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        run_cli("learn - --model m.sfs")
    assert get_modes("m.sfs") == [0o600]


@pytest.mark.parametrize(
    "command",
    [
        "predict reviews.csv",
        "terms --csv",
        "learn reviews.csv",
        "learn reviews.csv --changes - --k 9",
    ],
)
@pytest.mark.parametrize("mode", [0o600, 0o644])
def test_redirected_output_follows_source(command, mode, run_cli, monkeypatch):
    Path("reviews.csv").chmod(mode)
    run_cli("learn reviews.csv --model m.sfs")
    with Path("output").open("w") as file, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", file)
        run_cli(f"{command} --model m.sfs")
    assert Path("output").stat().st_size
    assert get_modes("output") == [mode]


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("report --model m.sfs", "m.html"),
        ("export --model m.sfs -o e.sfs", "e.sfs"),
        ("compare reviews.csv --method df --k 9 --plot p.png", "p.png"),
        ("unlearn reviews.csv --model m.sfs", "m.sfs"),
    ],
)
def test_failed_write_keeps_old_file(command, name, run_cli):
    run_cli("learn reviews.csv --model m.sfs")
    if name != "m.sfs":
        run_cli(command)
    content, limits = Path(name).read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2_000, limits[1]))
    try:
        _, stderr = run_cli(command, expected_status=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert f"cannot save {name}: File too large" in stderr
    assert Path(name).read_bytes() == content
    assert not list(Path().glob(".stream_fs*"))


def test_special_file_is_not_replaced():
    os.mkfifo("fifo")
    with pytest.raises(sfs.ModelFileError, match="not a regular file"):
        sfs.save(sfs.ReviewRater(), "fifo")
    assert Path("fifo").is_fifo()
