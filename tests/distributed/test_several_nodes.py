"""On a Ray cluster of several nodes on loopback, whose head has no CPU."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from simulated_cluster import Cluster

import leveret as lv
from leveret._distributed import job, tasks

KINDS = np.random.default_rng(0).integers(3, size=24_000)
TABLE = pa.table({"text": [f"sign{kind} row{row}" for row, kind in enumerate(KINDS)], "y": KINDS})
EVERY = 2000


@pytest.fixture(scope="module")
def nodes(cluster):
    grown = [cluster.grow(), cluster.grow()]
    cluster.wait_for_nodes()
    return grown


@pytest.fixture
def dataset(nodes, tmp_path):
    """Its blocks are too large to be kept by the driver, so they live on the nodes."""
    import ray.data

    for at in range(4):
        pq.write_table(TABLE.slice(at * 6000, 6000), tmp_path / f"{at}.parquet")
    return ray.data.read_parquet(str(tmp_path))


def assert_as_simulated(model):
    expected = Cluster([TABLE], 2).fit(lv.OneAgainstAll(shuffle=model.shuffle), "y", EVERY)
    assert model.rows_learned_ == len(TABLE)
    np.testing.assert_array_equal(model.decision_function(TABLE), expected.decision_function(TABLE))


def test_workers_reserve_a_cpu_and_share_the_nodes_that_have_one(
    nodes, dataset, tmp_path_factory, monkeypatch
):
    import ray

    from leveret.ray import fit

    noted = tmp_path_factory.mktemp("noted") / "places"

    def learn(*arguments):
        context = ray.get_runtime_context()
        with noted.open("a") as file:
            print(context.get_node_id(), context.get_assigned_resources()["CPU"], file=file)
        return tasks.learn(*arguments)  # the worker's own

    with monkeypatch.context() as patch:
        patch.setattr(tasks, "learn", learn)
        model = fit(lv.OneAgainstAll(), dataset, "y", sync_every=EVERY)
    places = set(noted.read_text().splitlines())
    assert places == {f"{node.node_id} 1.0" for node in nodes}
    assert_as_simulated(model)


@pytest.mark.parametrize("shuffle", [True, False])
def test_the_loss_of_a_node_changes_nothing(cluster, nodes, dataset, monkeypatch, shuffle):
    import ray

    from leveret.ray import fit

    start_round, lost = job.start_round, []
    dead = sum(not node["Alive"] for node in ray.nodes())

    def start_and_lose(engine, model, labels, passes_before, shards):
        pending = start_round(engine, model, labels, passes_before, shards)
        if shards[0].span.first_row == EVERY and not lost:
            # Every node but the head goes, so that no copy of the rows is left.
            lost.extend(nodes)
            for node in nodes:
                cluster.remove_node(node, allow_graceful=False)
            nodes[:] = [cluster.grow()]
        return pending

    with monkeypatch.context() as patch:
        patch.setattr(job, "start_round", start_and_lose)
        model = fit(lv.OneAgainstAll(shuffle=shuffle), dataset, "y", sync_every=EVERY)
    assert sum(not node["Alive"] for node in ray.nodes()) - dead == len(lost) > 0
    assert_as_simulated(model)
