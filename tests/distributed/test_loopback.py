"""The tests run where only loopback exists. Nothing here sends a packet anywhere else."""

import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import loopback
import pytest


def unshare_works():
    trial = ["unshare", "--map-root-user", "--net", "true"]
    return shutil.which("unshare") and subprocess.run(trial, capture_output=True).returncode == 0


@pytest.mark.skipif(not unshare_works(), reason="no network namespace can be made here")
def test_threads_and_children_see_only_loopback():
    with ThreadPoolExecutor() as pool:
        assert pool.submit(loopback.interfaces).result() == ["lo"]
    code = f"import runpy; print(*runpy.run_path({loopback.__file__!r})['interfaces']())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "lo\n"


def test_loopback_carries_data():
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_connection(server.getsockname()) as client,
        server.accept()[0] as accepted,
    ):
        client.sendall(b"oak")
        assert accepted.recv(3) == b"oak"
