"""Training gives the bytes that it gave in the release, and the command prints the same."""

import json
from pathlib import Path

import command_runs
import estimator_runs
import pytest

HERE = Path(__file__).parent
COMMANDS = json.loads((HERE / "commands.json").read_text())
ESTIMATORS = json.loads((HERE / "estimators.json").read_text())


def differing(found, recorded):
    return [name for name in found if found[name] != recorded.get(name)]


@pytest.mark.parametrize("run", COMMANDS)
def test_the_command_writes_the_same(run, tmp_path):
    found = command_runs.observe(run, tmp_path)
    assert differing(found, COMMANDS[run]) == []


@pytest.mark.parametrize("run", ESTIMATORS)
def test_an_estimator_saves_the_same(run, tmp_path):
    found = estimator_runs.observe(run, tmp_path)
    assert differing(found, ESTIMATORS[run]) == []


def test_every_run_is_recorded():
    assert (set(COMMANDS), set(ESTIMATORS)) == (set(command_runs.RUNS), set(estimator_runs.RUNS))
