"""A training job resumes from its last checkpoint after any interruption."""

import errno
import json
import os
import signal
from pathlib import Path

import pytest
from processes import get_mtime, kill_twenty_times, requires_signals, start_command, wait_until
from review_files import format_csv, write_reviews

import stream_fs as sfs
from stream_fs.training import checkpointer

pytestmark = pytest.mark.usefixtures("working_directory")
MODEL_PATH = Path("m.sfs")


@pytest.fixture
def learn_summary(run_cli):
    return lambda arguments: json.loads(run_cli(f"learn {arguments} --model m.sfs --json")[0])


@pytest.fixture
def run_until_disk_full(run_cli, monkeypatch):
    """Run `learn`, and raise ENOSPC after `save_count` checkpoints."""

    def run_until_error(save_count, arguments):
        remaining_saves = iter(range(save_count))

        def save_or_fail(model, path, permissions):
            if next(remaining_saves, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")
            sfs.save(model, path)

        with monkeypatch.context() as patch:
            patch.setattr(checkpointer, "write_model", save_or_fail)
            assert (
                "No space left" in run_cli(f"learn {arguments} --model m.sfs", expected_status=1)[1]
            )

    return run_until_error


ORDERS = {
    "mixed": lambda reviews: reviews,
    "sorted": lambda reviews: sorted(reviews, key=lambda review: review[1]),
    "sorted later": lambda reviews: (
        reviews[:150] + sorted(reviews[150:], key=lambda review: review[1])
    ),
}


@pytest.mark.parametrize("reorder", ORDERS.values(), ids=ORDERS)
@pytest.mark.parametrize("save_count", [1, 3, 4, 8])
def test_resuming_from_any_checkpoint_gives_same_model(
    reorder, save_count, run_cli, run_until_disk_full, reviews
):
    write_reviews("a", reorder(reviews)[:210])
    write_reviews("b", reorder(reviews)[210:])
    run_cli("learn a b --model expected.sfs")
    run_until_disk_full(save_count, "a b --checkpoint-every 70")
    assert 0 < sfs.load(MODEL_PATH).selector.n_reviews < 600
    run_cli("learn a b --model m.sfs")
    assert MODEL_PATH.read_bytes() == Path("expected.sfs").read_bytes()


def test_unfinished_run_requires_same_reviews_only_with_duplicates(
    learn_summary, run_cli, run_until_disk_full, reviews
):
    write_reviews("sorted", ordered := ORDERS["sorted"](reviews[1:]))
    run_until_disk_full(2, "sorted --checkpoint-every 100")
    checkpoint = MODEL_PATH.read_bytes()
    _, stderr = run_cli("learn reviews.csv --model m.sfs --keep-duplicates", expected_status=1)
    assert "the last run stopped within" in stderr
    assert learn_summary("reviews.csv --keep-duplicates --relearn")["reviews"] == 800
    MODEL_PATH.write_bytes(checkpoint)
    write_reviews("sorted", [*ordered, ("Grown since", 1)])
    assert learn_summary("reviews.csv sorted --keep-duplicates")["reviews"] == 1_200
    MODEL_PATH.write_bytes(checkpoint)
    write_reviews("sorted", [("Added since", 1), *ordered])
    assert learn_summary("sorted")["reviews"] == 600


@pytest.mark.parametrize("save_count", [1, 4, 7])
def test_overlapping_dated_files_resume_exactly(save_count, run_cli, run_until_disk_full, reviews):
    rows = [(*review, 1_700_000_000 + 4_003 * index) for index, review in enumerate(reviews)]
    for name, part in (("a", rows[:200:-1]), ("b", rows[400::-1])):
        Path(name).write_text(format_csv([("text", "rating", "date"), *part]))
    run_cli("learn a b --half-life 2d --model expected.sfs")
    run_until_disk_full(save_count, "a b --half-life 2d --checkpoint-every 60")
    assert 0 < sfs.load(MODEL_PATH).n_reviews < 600
    run_cli("learn a b --model m.sfs")
    assert sfs.load(MODEL_PATH).n_reviews == 600
    assert MODEL_PATH.read_bytes() == Path("expected.sfs").read_bytes()


def test_only_completed_run_ends_with_refresh(run_cli, run_until_disk_full):
    run_until_disk_full(1, "reviews.csv --checkpoint-every 100")
    assert sfs.load(MODEL_PATH).selector.snapshot.n_reviews < 100
    run_cli("learn reviews.csv --model m.sfs")
    snapshot = sfs.load(MODEL_PATH).selector.snapshot
    assert snapshot.n_reviews == 600
    run_cli("learn reviews.csv --model m.sfs")
    assert sfs.load(MODEL_PATH).selector.snapshot == snapshot


@pytest.mark.slow
@requires_signals
@pytest.mark.parametrize("order", ["mixed", "sorted"])
def test_twenty_kills_give_same_model_as_uninterrupted_run(order, run_cli):
    write_reviews("f", ORDERS[order](list(sfs.simulated_reviews(12_000))))
    options = "--k 50 --max-terms 300 --half-life 900"
    run_cli(f"learn f {options} --model expected.sfs")
    assert (
        kill_twenty_times(f"learn f {options} --model m.sfs --checkpoint-every 50", MODEL_PATH) > 0
    )
    assert sfs.load(MODEL_PATH).selector.n_reviews < 12_000
    run_cli(f"learn f {options} --model m.sfs")
    assert MODEL_PATH.read_bytes() == Path("expected.sfs").read_bytes()
    assert not list(Path().glob(".stream_fs*"))


@pytest.mark.slow
@requires_signals
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_second_writer_is_rejected_and_signal_saves(signal_number, run_cli, learn_summary):
    write_reviews("f", sfs.simulated_reviews(12_000))
    process = start_command("learn f --model m.sfs --checkpoint-every 10")
    wait_until(lambda: get_mtime(MODEL_PATH))
    os.kill(process.pid, signal.SIGSTOP)
    assert "another run is writing m.sfs" in run_cli("learn f --model m.sfs", expected_status=1)[1]
    with pytest.raises(sfs.ModelFileError, match="another run"):
        sfs.save(sfs.ReviewRater(), MODEL_PATH)
    os.kill(process.pid, signal_number)
    os.kill(process.pid, signal.SIGCONT)
    process.join()
    assert process.exitcode == 128 + signal_number
    assert (
        f"Learned {sfs.load(MODEL_PATH).selector.n_reviews:,} reviews" in Path("output").read_text()
    )
    assert learn_summary("f") == json.loads(run_cli("learn f --model expected.sfs --json")[0])


def test_change_log_reconstructs_snapshot(run_cli):
    run_cli("learn reviews.csv --model m.sfs --k 20 --changes changes")
    run_cli("learn reviews.csv --model m.sfs --k 9 --changes changes")
    terms = set()
    for version, line in enumerate(Path("changes").read_text().splitlines(), 1):
        change = json.loads(line)
        terms = terms - set(change["dropped"]) | set(change["added"])
        assert (change["version"], change["selected"]) == (version, len(terms))
    assert terms == set(sfs.load(MODEL_PATH).selector.snapshot)
