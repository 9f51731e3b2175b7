"""A table's file, and telling its format by its name or its first bytes."""

import bz2
import os
import re
import zlib
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeAlias

from leveret._types import DateOrder, DecimalMark

TableFormat: TypeAlias = Literal["csv", "json", "parquet", "xlsx", "fasttext", "svmlight"]
# These have their labels in a fixed place, and no header.
LABELLED_FORMATS: tuple[TableFormat, ...] = ("fasttext", "svmlight")
HEAD_BYTES = 1 << 16

_SUFFIXES: dict[str, TableFormat] = {
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "xlsx"),
    **dict.fromkeys((".svm", ".svmlight", ".libsvm"), "svmlight"),
}
_STARTS: dict[TableFormat, bytes] = {
    "parquet": rb"PAR1",
    "xlsx": rb"(?s)PK\x03\x04.*(xl/|\[Content_Types\]|docProps/|mimetype)",
    "json": rb'\s*(\[\s*)?\{\s*"',
    # In VW text, a bar would come before any __label__.
    "fasttext": rb"(?!(\S+ )*\|\S* .*__label__)\s*(.*\s)?__label__",
    # First skips comments, rows without features, and a header of counts.
    "svmlight": rb"(#.*\n|[-+\d.,e \t\r]*\n)*"
    rb"[-+\d.,e]*([ \t]+(qid|\d+):[-+\d.eE]+)+\s*(#|\n|[\d:]*$)",
}


@dataclass(frozen=True)
class TableFile:
    """A table's file, not yet read. `read_table` explains the fields."""

    __module__ = "leveret"
    path: str
    _: KW_ONLY
    format: TableFormat | None = None
    header: bool = True
    skip_rows: int | None = None
    delimiter: str | None = None
    encoding: str | None = None
    decimal: DecimalMark | None = None
    order: DateOrder | None = None
    sheet: str | None = None


def format_of(path: str) -> TableFormat | None:
    """The format that the file's suffix implies."""
    name = re.sub(r"\.(gz|zst|bz2)$", "", path.lower().rstrip("/"))
    return _SUFFIXES.get(os.path.splitext(name)[1])


def format_in(head: bytes) -> TableFormat | None:
    """The format that the first bytes imply. CSV and VW text cannot be recognised so."""
    head = head.removeprefix(b"\xef\xbb\xbf")
    return next((name for name, start in _STARTS.items() if re.match(start, head)), None)


def may_be_vw_text(head: bytes, columns: list[str]) -> bool:
    """Whether the first line has a bar, and is no header with some of these columns."""
    line = head.lstrip().partition(b"\n")[0].decode(errors="replace").lower()
    names = {name.strip('" \r\ufeff') for name in re.split(r"[|,;\t]", line)}
    return "|" in line and not format_in(head) and names.isdisjoint(map(str.lower, columns))


def unpacked(head: bytes) -> bytes:
    """Decompresses the first bytes of a gzip stream. Other bytes are returned as they are."""
    with suppress(zlib.error):
        return zlib.decompressobj(wbits=zlib.MAX_WBITS + 16).decompress(head, HEAD_BYTES)
    return head


def head_of(path: str) -> bytes:
    """The first bytes of a file's content. Damage is for the reader proper to report."""
    with (
        suppress(OSError, EOFError),
        (bz2.open if path.endswith(".bz2") else open)(path, "rb") as file,
    ):
        return unpacked(file.read(HEAD_BYTES))
    return b""
