"""A distributed job goes on from the checkpoint that any release wrote."""

import shutil
from pathlib import Path

import pytest
from simulated_cluster import Cluster
from write_checkpoint import ROWS, job

import leveret as lv

FOLDER = Path(__file__).parent / "checkpoints"
STOPPED_AT = 150


def resumed(version, tmp_path, **arguments):
    path = Path(shutil.copy(FOLDER / f"version-{version}.lv", tmp_path))
    assert lv.load(path).rows_learned_ == STOPPED_AT
    cluster = Cluster([ROWS], 2)
    model = job(cluster, path, **arguments)
    assert model.score(ROWS, "tree") == 1
    return model.rows_learned_, cluster.rounds[0][0][0]


# Version 2 learned the rows in the dataset's order, whatever `shuffle` said.
@pytest.mark.parametrize(("version", "shuffle"), [(2, False), (3, True)])
def test_a_job_in_the_same_order_goes_on_from_its_row(version, shuffle, tmp_path):
    assert resumed(version, tmp_path, shuffle=shuffle) == (len(ROWS), STOPPED_AT)


@pytest.mark.parametrize(("version", "shuffle"), [(2, True), (3, False)])
def test_a_job_in_another_order_keeps_the_model_and_starts_the_pass_over(
    version, shuffle, tmp_path
):
    with pytest.warns(UserWarning, match="starts over"):
        assert resumed(version, tmp_path, shuffle=shuffle) == (STOPPED_AT + len(ROWS), 0)


@pytest.mark.parametrize("version", [2, 3])
def test_a_job_with_other_arguments_is_refused(version, tmp_path):
    with pytest.raises(ValueError, match="another bits"):
        resumed(version, tmp_path, bits=12)
