"""Checks output paths before the work starts, so that a typo costs neither time nor a file."""

import os
import stat

from leveret._cli.console import UsageError
from leveret._cli.flags import Given
from leveret._cli.source import input_status
from leveret._core import Drafts, is_stream
from leveret._types import TextInput

_OUTPUTS = {
    "final_regressor": "-f",
    "predictions": "-p",
    "raw_predictions": "-r",
    "readable_model": "--readable_model",
    "invert_hash": "--invert_hash",
}


def _identity(path: str) -> object:
    """Equal for all names of one file, links included."""
    try:
        status = os.stat(path)
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def check(given: Given, data: TextInput) -> None:
    """Refuses outputs that cannot be written, or that would overwrite an input or each other."""
    taken: dict[object, str] = {}
    if data.path is not None:
        taken[_identity(data.path)] = "the data"
    elif (status := input_status()) and stat.S_ISREG(status.st_mode):
        taken[status.st_dev, status.st_ino] = "the data"
    loaded = _identity(given["initial_regressor"]) if "initial_regressor" in given else None

    def claim(flag: str, path: str, role: str) -> None:
        identity = _identity(path)
        victim = "the model of -i" if identity == loaded and flag != "-f" else taken.get(identity)
        if victim:
            raise UsageError(f"{flag} {path} would overwrite {victim}")
        taken[identity] = role

    for cache in data.caches:
        claim("--cache_file", cache.path, "the cache")
        # A current cache is only read, so it may be in a read-only place.
        if not os.path.isfile(cache.path):
            Drafts().reserve(cache.path)
    for name, flag in _OUTPUTS.items():
        if name in given and not is_stream(given[name]):
            claim(flag, given[name], f"the output of {flag}")
            Drafts().reserve(given[name])  # fails now if writing would fail later
