"""The result of a file's reader, and opening text that may be compressed or not in UTF-8."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple, Self

from leveret._data.lazy_arrow import pa
from leveret._data.sources.streams import Opener
from leveret._errors import DataError
from leveret._spec.table_files import HEAD_BYTES, TableFile

_COMPRESSIONS = {b"\x1f\x8b\x08": "gzip", b"\x28\xb5\x2f": "zstd", b"BZh": "bz2"}
_NO_TEXT = {
    b"PK\x03\x04": "it is a zip archive; unpack it",
    b"\xfd7zXZ": "it is compressed with xz; unpack it, or use gzip, zstd or bzip2",
    b"ARROW1": "it is in Arrow's format; pass pyarrow.ipc.open_file(path), or save it as Parquet",
}
# A few accented names cannot tell legacy code pages apart, so only the commonest is tried.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_NOT_ASCII, _SAMPLE_BYTES = re.compile(rb"[^\x01-\x7f]"), 256
_OTHER_ENCODING = "Name its encoding: read_table(path, encoding=...), or --encoding"


class Contents(NamedTuple):
    batches: Callable[[], Iterable["pa.RecordBatch"]]  # from the start, at each call
    schema: "pa.Schema"  # for a table without rows
    delimiter: str | None = None
    stream: Opener | None = None  # for a large file, if its library can stream it


@contextmanager
def errors_naming(path: str) -> Iterator[None]:
    """Turns a library's error about the file's content into a `DataError` with the path."""
    try:
        yield
    except DataError as error:
        raise error.replace(path=path) from None
    except UnicodeError as error:
        raise DataError(f"{error}. {_OTHER_ENCODING}", path=path) from error
    except (OSError, pa.ArrowException) as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        advice = f". {_OTHER_ENCODING}" if "UTF8" in str(error) else ""
        raise DataError(f"cannot be read: {error}{advice}", path=path) from error


class Text(NamedTuple):
    """Text in a file or in memory."""

    source: "str | pa.Buffer"
    compression: str | None = None
    encoding: str = "utf-8"

    @classmethod
    def of(cls, file: TableFile) -> Self:
        with open(file.path, "rb") as raw:
            text = cls(file.path, _COMPRESSIONS.get((start := raw.read(6))[:3]))
        for advice in (advice for mark, advice in _NO_TEXT.items() if start.startswith(mark)):
            raise DataError(advice)
        return text._replace(encoding=file.encoding or text._detected())

    def bytes(self) -> "pa.NativeFile":
        """The decompressed bytes. The codec checks their length and checksum."""
        return pa.input_stream(self.source, self.compression)

    def lines(self, newline: str | None = "") -> io.TextIOWrapper:
        """The decoded lines, without any byte order mark."""
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        return io.TextIOWrapper(self.bytes(), encoding, newline=newline)

    def _detected(self) -> str:
        """The encoding of the first bytes beyond ASCII. Later ones that misfit are damage."""
        with self.bytes() as stream:
            blocks = iter(partial(stream.read, HEAD_BYTES), b"")
            block = next((own for own in blocks if not own.isascii() or b"\0" in own), b"")
            if not (first := _NOT_ASCII.search(block := block + stream.read(_SAMPLE_BYTES))):
                return "utf-8"
        import chardet

        # It starts at an even byte, since UTF-16 comes in pairs.
        sample = block[max(0, first.start() - _SAMPLE_BYTES) & ~1 :]
        found = chardet.detect(
            sample, max_bytes=2 * _SAMPLE_BYTES, include_encodings=_ENCODINGS, compat_names=False
        )
        encoding = (found["encoding"] or "utf-8").removesuffix("-sig")
        if encoding == "cp1252" and not _is_western(block):
            raise DataError(f"it is not in UTF-8, UTF-16 or Windows-1252. {_OTHER_ENCODING}")
        return encoding


def _is_western(text: bytes) -> bool:
    """Western text has accented letters singly or in pairs; other scripts have long runs."""
    runs = list(map(len, re.findall(rb"[\x80-\xff]+", text)))
    return 2 * sum(run for run in runs if run > 2) < sum(runs)
