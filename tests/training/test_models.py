"""Parameters that change on an existing model."""

from pathlib import Path

import pytest
from review_files import format_reviews

pytestmark = pytest.mark.usefixtures("working_directory")


def test_method_and_k_change_on_stored_model(run_cli):
    run_cli("learn reviews.csv --model m.sfs")
    Path("one").write_text(format_reviews([("fine", 3)]))
    stdout, stderr = run_cli("learn one --model m.sfs --k 5 --method fsatd")
    assert "Changing --k from 10000 to 5" in stderr
    assert "fsatd picked 5 of" in stdout


def test_changed_parameters_are_reported(run_cli):
    run_cli("learn reviews.csv --model m.sfs --half-life 500")
    stdout, stderr = run_cli("learn reviews.csv --model m.sfs --half-life none --max-terms 100")
    assert "Changing --half-life from 500 to none" in stderr
    assert "Changing --max-terms from auto to 100" in stderr
    assert "No count is short by more than" in stdout
