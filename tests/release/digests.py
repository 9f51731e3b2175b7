"""SHA-256 digests of model files and of the command's output."""

import hashlib
import struct


def digest(content):
    return hashlib.sha256(content).hexdigest()


def of_model(path, name="model"):
    """The whole file under its format version, and the slots and rows alone.

    The second leaves out the checksum, which covers the header.
    """
    content = path.read_bytes()
    version, header_length = struct.unpack_from("<II", content, 8)
    return {
        f"{name}, format {version}": digest(content),
        f"{name}, weights": digest(content[16 + header_length : -4]),
    }
