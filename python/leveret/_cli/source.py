"""Where the examples come from: a file, standard input or a cache."""

import os
import select
import stat
import sys

from leveret._cli import console
from leveret._cli.console import UsageError
from leveret._cli.flags import Given
from leveret._types import Cache, TextInput


def named(given: Given, files: list[str]) -> str | None:
    """The data file, unless it is standard input."""
    names = [*([given["data"]] if "data" in given else []), *files]
    if len(names) > 1:
        raise UsageError(f"found {names[0]!r} and {names[1]!r}; expected one data file")
    return names[0] if names and names[0] not in ("", "-") else None


def choose(given: Given, files: list[str], passes: int) -> TextInput:
    path = named(given, files)
    beside = [f"{path or ''}.cache"] if "cache" in given else []
    cache_paths = list(dict.fromkeys(given.get("cache_file", beside)))
    rebuild = "kill_cache" in given
    if len(cache_paths) > 1 and (found := _several_caches(given, path, cache_paths)):
        return TextInput(None, [Cache(each, alone=True) for each in found])
    cache_path = cache_paths[0] if cache_paths else None
    has_cache = cache_path and os.path.exists(cache_path) and not rebuild
    if cache_path and has_cache and path is not None and not os.path.exists(path):
        console.warn(f"{path} does not exist; reading its cache, {cache_path}")
        return TextInput(None, [Cache(cache_path, alone=True)])
    if path is not None:
        os.stat(path)  # a missing file fails before any output is opened
    elif cache_path and ("no_stdin" in given or _input_is_empty()):
        if has_cache:
            return TextInput(None, [Cache(cache_path, alone=True)])
        cause = "-k rules out" if rebuild else "there is no"
        raise UsageError(f"no data was given, and {cause} cache {cache_path}; name a file with -d")
    elif "no_stdin" in given or input_status() is None:
        return TextInput(os.devnull)
    status = input_status() if path is None else os.stat(path)
    if passes > 1 and not cache_path and not (status and stat.S_ISREG(status.st_mode)):
        name = path or "standard input"
        raise UsageError(f"{name} can be read only once; --passes needs a file, or a cache (-c)")
    return TextInput(path, [Cache(cache_path, rebuild)] if cache_path else [])


def _several_caches(given: Given, path: str | None, cache_paths: list[str]) -> list[str]:
    """The caches that exist. As in VW, they replace the data; if none does, one is made."""
    found = [each for each in cache_paths if os.path.exists(each) and "kill_cache" not in given]
    missing = [each for each in cache_paths if each not in found]
    if path is None and ("no_stdin" in given or _input_is_empty()):
        if found and missing:
            raise UsageError(f"there is no cache {missing[0]}; make it in a run of its own")
    elif found:
        console.warn(
            f"reading {' and '.join(found)}, and not {path or 'standard input'}; "
            "to cache new data, give one --cache_file"
        )
    else:
        console.warn(f"only {missing[0]} is made; make each cache in a run of its own")
    return found


def lone_caches(data: TextInput) -> str:
    """The names of the caches that stand in for the data, if any do."""
    return " + ".join(cache.path for cache in data.caches if cache.alone)


def input_status() -> os.stat_result | None:
    try:
        return os.fstat(0)
    except OSError:
        return None


def _input_is_empty() -> bool:
    """Takes no byte from standard input. At a pipe, waits for its first byte or its end."""
    status = input_status()
    if status is None or stat.S_ISCHR(status.st_mode):
        return True
    if stat.S_ISREG(status.st_mode):
        return os.lseek(0, 0, os.SEEK_CUR) >= status.st_size
    if sys.platform == "win32":
        return False
    import fcntl
    import termios

    select.select([0], [], [])
    return not any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))
