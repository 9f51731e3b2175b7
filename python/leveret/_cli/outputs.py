"""Checks output paths before the work starts, so that a typo costs neither time nor a file."""

import errno
import os
import stat

from leveret._cli.console import UsageError
from leveret._cli.flags import Given
from leveret._cli.source import input_status
from leveret._types import TextInput

_OUTPUTS = {
    "final_regressor": "-f",
    "predictions": "-p",
    "raw_predictions": "-r",
    "readable_model": "--readable_model",
    "invert_hash": "--invert_hash",
}
_DESCRIPTORS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")


def is_stream(path: str) -> bool:
    """Whether writing to the path feeds something, rather than replacing a file."""
    if path.startswith(_DESCRIPTORS):
        return True
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


def require_writable(path: str) -> None:
    if is_stream(path):
        return
    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    if os.path.isdir(target) or path.endswith(os.sep):
        code = errno.EISDIR
    elif not os.path.isdir(folder):
        code = errno.ENOTDIR if os.path.exists(folder) else errno.ENOENT
    elif not all(os.access(each, os.W_OK) for each in (folder, target) if os.path.exists(each)):
        code = errno.EACCES
    else:
        return
    raise OSError(code, os.strerror(code), path)


def _identity(path: str) -> object:
    """Equal for all names of one file, links included."""
    try:
        status = os.stat(path)
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def check(given: Given, data: TextInput) -> None:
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
            require_writable(cache.path)
    for name, flag in _OUTPUTS.items():
        if name in given and not is_stream(given[name]):
            claim(flag, given[name], f"the output of {flag}")
            require_writable(given[name])
