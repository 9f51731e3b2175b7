"""A program written against the release keeps working."""

import json
from pathlib import Path

import public_names
import pytest
from public_names import still_serves

HERE = Path(__file__).parent


def test_names_and_signatures_stay():
    released, current = json.loads((HERE / "names.json").read_text()), public_names.names()
    assert [name for name in released if name not in current] == []
    changed = [name for name in released if not still_serves(released[name], current[name])]
    assert {name: current[name] for name in changed} == {name: released[name] for name in changed}


def test_flags_stay():
    released, current = json.loads((HERE / "flags.json").read_text()), public_names.flags()
    assert {spelling: current.get(spelling) for spelling in released} == released


@pytest.mark.parametrize(
    ("later", "allowed"),
    [
        (lambda a, b=1, *, c=2, d=3: 0, True),
        (lambda a, b=1, new=0, *, c=2, d=3: 0, True),
        (lambda a, b=1, *, new=0, c=2, d=3: 0, True),
        (lambda a, new=0, b=1, *, c=2, d=3: 0, False),
        (lambda a, b=1, *, c=2, d=3, new: 0, False),
        (lambda a, b=1, *, c=2: 0, False),
        (lambda a, b=1, *, d=3, c=2: 0, False),
        (lambda a, b=0, *, c=2, d=3: 0, True),
        (lambda a, b, *, c=2, d=3: 0, False),
        (lambda a, *, b=1, c=2, d=3: 0, False),
        (lambda a, /, b=1, *, c=2, d=3: 0, False),
        (lambda renamed, b=1, *, c=2, d=3: 0, False),
    ],
)
def test_only_optional_additions_and_new_defaults_are_allowed(later, allowed):
    released = public_names.parameters(lambda a, b=1, *, c=2, d=3: 0)
    assert still_serves(released, public_names.parameters(later)) == allowed
