"""LEVERET_SIMD chooses the kernels, so tests that set it do compare different instructions."""

import os
import subprocess
import sys

import pytest
from vector_levels import LEVELS


def level_under(name):
    command = [sys.executable, "-c", "from leveret import _core; print(_core.SIMD)"]
    env = os.environ | {"LEVERET_SIMD": name}
    return subprocess.run(command, env=env, capture_output=True, text=True)


@pytest.mark.parametrize("level", LEVELS)
def test_the_level_named_is_the_one_in_use(level):
    assert level_under(level).stdout.strip() == level


def test_an_unknown_level_is_an_error():
    result = level_under("avx3")
    assert (
        result.returncode and "LEVERET_SIMD is 'avx3'; this processor has portable" in result.stderr
    )
