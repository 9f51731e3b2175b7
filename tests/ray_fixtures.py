"""The only ways to start Ray: on loopback, with all off that would contact another machine."""

from contextlib import contextmanager

import loopback
import pytest


@contextmanager
def _guarded():
    """Gives Ray, and the arguments of every node."""
    assert not loopback.is_exposed(), f"Ray would see the interfaces {loopback.interfaces()}"
    with pytest.MonkeyPatch.context() as patch:
        import ray
        from ray._private import accelerators, auto_init_hook, node, ray_constants

        # Start nothing unless the variables of conftest.py took effect.
        assert not auto_init_hook.enable_auto_connect
        assert not ray_constants.ENABLE_RAY_CLUSTER
        # Even without a dashboard, this process has a module that asks cloud metadata services.
        patch.setattr(node.Node, "start_api_server", lambda *_, **__: None)
        # Stated counts skip detection, which does so too.
        others = set(accelerators.get_all_accelerator_resource_names()) - {"GPU"}
        try:
            yield (
                ray,
                {"num_gpus": 0, "resources": dict.fromkeys(others, 0), "include_dashboard": False},
            )
        finally:
            ray.shutdown()


@pytest.fixture(scope="module")
def object_store_memory():
    return 200 << 20


@pytest.fixture(scope="module")
def ray(object_store_memory):
    """One node with two CPUs."""
    with _guarded() as (ray, arguments):
        ray.init(
            address="local",
            num_cpus=2,
            object_store_memory=object_store_memory,
            _node_ip_address="127.0.0.1",
            **arguments,
        )
        assert ray.util.get_node_ip_address() == "127.0.0.1"
        yield ray


@pytest.fixture(scope="module")
def cluster():
    """A head without CPUs. `cluster.grow()` adds a node with one."""
    with _guarded() as (ray, arguments):
        from ray.cluster_utils import Cluster

        arguments["node_ip_address"] = "127.0.0.1"
        nodes = Cluster(enable_token_auth=False)
        try:
            # By default a silent node counts as alive for a minute.
            quick = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 1000}
            nodes.add_node(num_cpus=0, _system_config=quick, **arguments)
            ray.init(address=nodes.address, _node_ip_address="127.0.0.1")
            assert ray.util.get_node_ip_address() == "127.0.0.1"
            nodes.grow = lambda: nodes.add_node(num_cpus=1, **arguments)
            yield nodes
        finally:
            ray.shutdown()
            nodes.shutdown()
