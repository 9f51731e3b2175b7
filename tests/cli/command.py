"""Runs the `leveret` command in the current folder."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from leveret._cli import main

PROGRAM = [sys.executable, "-m", "leveret"]
PROBABILITIES = "--loss_function logistic --probabilities"


@dataclass
class Finished:
    code: int
    output: str
    log: str

    @property
    def lines(self):
        return self.output.splitlines()

    @property
    def summary(self):
        return dict(re.findall(r"^(.+?) = (.+)$", self.log, re.MULTILINE))

    @property
    def loss(self):
        return float(self.summary["average loss"].removesuffix(" h"))

    def last_values(self):
        """The numbers after the colons of the last line that has any text."""
        return [float(x) for x in re.findall(r":([^\s,]+)", self.output.strip().splitlines()[-1])]


@contextmanager
def _captured(descriptor):
    with tempfile.TemporaryFile() as file:
        original = os.dup(descriptor)
        os.dup2(file.fileno(), descriptor)
        try:
            yield file
        finally:
            os.dup2(original, descriptor)
            os.close(original)


def write(name, text):
    Path(name).write_bytes(text.encode() if isinstance(text, str) else text)


def attempt(flags, text=None):
    """Runs in this process, which is quick. `text` becomes the data file."""
    words = shlex.split(flags)
    if text is not None:
        write("data.vw", text)
        words += ["-d", "data.vw"]
    with _captured(1) as output, _captured(2) as log:
        code = main(words)
        output.seek(0)
        log.seek(0)
        return Finished(code, output.read().decode(), log.read().decode())


def leveret(flags, text=None):
    finished = attempt(flags, text)
    assert finished.code == 0, finished.log
    return finished


def answers(flags, text=None):
    return leveret(f"{flags} -p /dev/stdout", text)


def scores(flags, text=None):
    return leveret(f"{flags} -r /dev/stdout", text)


def model_bytes(flags, text=None):
    leveret(f"{flags} -f compared.lv", text)
    return Path("compared.lv").read_bytes()


def refusal(flags, text=None, code=1):
    """The message of a run that has to fail."""
    finished = attempt(flags, text)
    assert finished.code == code, finished.log
    message = finished.log.splitlines()[-1]
    assert message.startswith("leveret: error: ")
    return message


def process(flags, **settings):
    """Runs as a process of its own, for what concerns streams, signals and system limits."""
    settings = {"capture_output": True, "text": True, "timeout": 120} | settings
    return subprocess.run([*PROGRAM, *shlex.split(flags)], **settings)


def near(expected):
    return pytest.approx(expected, rel=1e-3, abs=1e-3)
