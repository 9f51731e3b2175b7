"""SHA-256 digests of model files and of the command's output."""

import hashlib
import struct


def digest(content):
    return hashlib.sha256(content).hexdigest()


def of_model(path, name="model"):
    """The slots and rows of a model file, which no format version has changed, and the whole."""
    content = path.read_bytes()
    (header_length,) = struct.unpack_from("<I", content, 12)
    return {
        f"{name}, weights": digest(content[16 + header_length : -4]),
        f"{name}, format 2": digest(content),
    }
