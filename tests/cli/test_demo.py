"""`stream-fs demo`."""

import re

import pytest

pytestmark = pytest.mark.usefixtures("working_directory")


def test_demo_is_seeded_and_shows_added_and_dropped_terms(run_cli):
    stdout, _ = run_cli("demo")
    before, after = stdout.split("the product changes")
    assert "simulated" in before
    assert "+aromatic" in after
    assert set(re.findall(r" -([a-z]+)", after)) & set(re.findall(r"\+([a-z]+)", before))
    assert run_cli("demo")[0] == stdout != run_cli("demo --seed 1")[0]
