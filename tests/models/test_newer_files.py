"""A file from a later release is reported as that, and not as damaged."""

import struct
import zlib
from pathlib import Path

import pytest

import leveret as lv

SAMPLE = (Path(__file__).parent / "version-1" / "oaa.lv").read_bytes()


def rewritten(version=1, old=b"", new=b""):
    (length,) = struct.unpack_from("<I", SAMPLE, 12)
    header = SAMPLE[16 : 16 + length].replace(old, new, 1)
    content = (
        SAMPLE[:8] + struct.pack("<II", version, len(header)) + header + SAMPLE[16 + length : -4]
    )
    return content + struct.pack("<I", zlib.crc32(content))


@pytest.mark.parametrize(
    ("content", "sign"),
    [
        (rewritten(version=99), "format version 99"),
        (rewritten(old=b'"bits"', new=b'"depth":3,"bits"'), "unknown field `depth`"),
        (rewritten(old=b'"oaa"', new=b'"forest"'), "unknown variant `forest`"),
    ],
    ids=["version", "field", "variant"],
)
def test_a_newer_file_says_so(tmp_path, content, sign):
    (tmp_path / "m").write_bytes(content)
    with pytest.raises(lv.ModelFileError, match=f"newer release.*{sign}") as caught:
        lv.load(tmp_path / "m")
    assert "damaged" not in str(caught.value)


def test_a_newer_kind_of_argument_says_so(tmp_path):
    (tmp_path / "m").write_bytes(rewritten(old=b"Category", new=b"Sentence"))
    with pytest.raises(lv.ModelFileError, match=r"newer release.*Sentence"):
        lv.load(tmp_path / "m")
