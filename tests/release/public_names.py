"""Describes the public names and flags of the installed leveret, as plain data."""

import inspect
import os
import re
import subprocess
import sys
from importlib import import_module

import leveret as lv

MODULES = ("leveret", "leveret.plot", "leveret.ray", "leveret.vw")
_TABLE = {"visit": [1, 1, 2, 2], "note": ["oak", "elm", "oak", "fig"], "y": [0, 1, 0, 1]}


def parameters(function):
    """A line per parameter: its name, its kind, and its default if it has one."""
    return [
        f"{each.name} {each.kind.name}" + (f" {each.default!r}" * (each.default is not each.empty))
        for each in inspect.signature(function).parameters.values()
        if not each.name.startswith("_")
    ]


def still_serves(released, current):
    """Whether the parameters only gained optional ones, trailing or keyword-only.

    A default may change, as long as there is one.
    """
    if released is None or current is None:
        return released == current
    released, current = (
        [re.sub(r"^(\S+ \S+) .*", r"\1 optional", each) for each in listed]
        for listed in (released, current)
    )
    added = [each for each in current if each not in released]
    old, new = (
        [each for each in listed if each.split()[1] != "KEYWORD_ONLY"]
        for listed in (released, current)
    )
    return (
        [each for each in current if each in released] == released
        and new[: len(old)] == old
        and all(len(each.split()) > 2 for each in added)
    )


def _members(owner, instance):
    """A property and a stored attribute are the same to a caller, so both are `None`."""
    public = [name for name in dir(instance) if not name.startswith("_")]
    values = {name: getattr(instance, name) for name in public if hasattr(instance, name)}
    return {
        f"{owner}.{name}": parameters(value) if inspect.ismethod(value) else None
        for name, value in values.items()
    }


def _instance(kind):
    if kind is lv.Evaluation:
        return _instance(lv.OneAgainstAll).evaluate(_TABLE, "y")
    if kind is lv.vw.Workspace:
        return kind("--quiet")
    if not hasattr(kind, "fit"):
        return kind()
    own = {"group": "visit"} if hasattr(kind, "rank") else {}
    return kind(keep_names=True, **own).fit(_TABLE, "y")


def _results():
    """What users get back but cannot import."""
    model = _instance(lv.OneAgainstAll)
    tables = {
        "top_features()": model.top_features(1),
        "explain()": model.explain({"visit": 1, "note": "oak"}),
        "weights()": model.weights(),
        **{
            name: getattr(_instance(lv.Evaluation), name)
            for name in ("per_class", "confusions", "coverage", "reliability")
        },
    }
    return {
        **_members("increment()", model.increment(model)),
        **_members("read_vw()", lv.read_vw(os.devnull)),
        **{f"{name}[{column}]": None for name in tables for column in tables[name].column_names},
    }


def names():
    """Each public name, with its parameters if it can be called."""
    found = {}
    for module in map(import_module, MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            if isinstance(value, type) and issubclass(value, Exception):
                bases = (base for base in value.__mro__ if base.__module__ == "builtins")
                found |= {f"{path} is a {base.__name__}": None for base in bases}
                continue
            found[path] = parameters(value) if callable(value) else None
            if isinstance(value, type):
                found |= _members(path, _instance(value))
    return found | _results()


def flags():
    """Each spelling in the commands' help, with its long form and whether it takes a value."""
    found = {}
    for command in (["leveret"], ["leveret", "merge"], ["leveret", "compact"]):
        text = subprocess.check_output([sys.executable, "-m", *command, "--help"], text=True)
        for short, long, value in re.findall(r"^  (?:(-\w), )?(--\w+)( \S)?", text, re.MULTILINE):
            for spelling in filter(None, (short, long)):
                found[" ".join([*command, spelling])] = long + " VALUE" * bool(value)
    return found
