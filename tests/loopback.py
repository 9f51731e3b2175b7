"""Moves a process into a network namespace that has only loopback, where Linux allows one.

Ray's defaults contact cloud metadata addresses, so tests and benchmarks run in such a namespace.
`python tests/loopback.py PROGRAM...` runs any other program in one.
"""

import ctypes
import fcntl
import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

_NEW_NETWORK, _NEW_USER = 0x40000000, 0x10000000
_GET_FLAGS, _SET_FLAGS, _UP = 0x8913, 0x8914, 1
_REQUEST = struct.Struct("16sH22x")  # struct ifreq: an interface's name and flags
_CAPABILITIES_VERSION = 0x20080522


def _flags(name, request=_GET_FLAGS, flags=0):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as handle:
        return _REQUEST.unpack(fcntl.ioctl(handle, request, _REQUEST.pack(name.encode(), flags)))[1]


def interfaces():
    """Those that are up. Some kernels put dead tunnel devices into every namespace."""
    return [name for _, name in socket.if_nameindex() if _flags(name) & _UP]


def _enter_namespace():
    libc, user, group = ctypes.CDLL(None, use_errno=True), os.geteuid(), os.getegid()
    privileged = libc.unshare(_NEW_NETWORK) == 0
    if not privileged:
        if libc.unshare(_NEW_USER | _NEW_NETWORK) != 0:
            raise OSError(ctypes.get_errno(), "cannot make a network namespace")
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    _flags("lo", _SET_FLAGS, _flags("lo") | _UP)
    if not privileged:
        # The user namespace's capabilities would let tests write to read-only files.
        libc.capset(struct.pack("Ii", _CAPABILITIES_VERSION, 0), bytes(24))


def is_exposed():
    """Whether this process sees more than loopback, although a namespace can be made."""
    if sys.platform != "linux" or interfaces() == ["lo"]:
        return False
    # Tried in a child: some systems grant a namespace but no rights in it, and none can be left.
    return subprocess.run([sys.executable, __file__], capture_output=True).returncode == 0


def isolate():
    """Moves this process and its later children, if it can. Call it before any thread starts."""
    if is_exposed():
        _enter_namespace()


if __name__ == "__main__":
    if len(sys.argv) == 1:
        _enter_namespace()
    else:
        isolate()
        os.execvp(sys.argv[1], sys.argv[1:])
