"""Whether a run is on a table or on VW text. Nothing here needs numpy or pyarrow."""

import os
import stat
import threading
from contextlib import suppress

from leveret._cli import flags, source
from leveret._cli.flags import Given
from leveret._core import Model
from leveret._spec.table_files import (
    HEAD_BYTES,
    LABELLED_FORMATS,
    format_in,
    format_of,
    head_of,
    may_be_vw_text,
    unpacked,
)

# The flags that apply both to VW text and to tables.
OF_RUNS = {
    *("data", "skip_bad_lines", "threads", "quiet", "testonly", "initial_regressor"),
    *("final_regressor", "predictions", "probabilities", "scores", "top_k", "threshold"),
}
_ZSTD = b"\x28\xb5\x2f\xfd"


def is_table(given: Given, path: str | None, loaded: Model | None) -> bool:
    """A file's suffix alone does not decide, since scripts keep VW text under any name."""
    if given.keys() & {flag.name for flag in flags.RUN[flags.TABLES]}:
        return True
    kind = path and ("parquet" if os.path.isdir(path) else format_of(path))
    is_file = bool(path and os.path.isfile(path))
    if loaded is None:
        return is_file and (kind or format_in(head_of(str(path)))) in LABELLED_FORMATS
    layout = loaded.layout() or {}
    if kind == "parquet" or (kind and layout):
        return True
    if "columns" not in layout or given.keys() - OF_RUNS or (path and not is_file):
        return False
    # A model of tables reads tables, unless it is given the VW text of its columns.
    head = head_of(path) if path else unpacked(_peek_at_input())
    columns = [column["name"] for column in layout["columns"]]
    return bool(head.strip()) and not (head.startswith(_ZSTD) or may_be_vw_text(head, columns))


def _peek_at_input() -> bytes:
    """Reads at least the first line of standard input, without consuming it."""
    status = source.input_status()
    if status is None or stat.S_ISCHR(status.st_mode):
        return b""
    head = b""
    while (
        len(head) < HEAD_BYTES and b"\n" not in head.lstrip() and (more := os.read(0, HEAD_BYTES))
    ):
        head += more
    if stat.S_ISREG(status.st_mode):
        os.lseek(0, -len(head), os.SEEK_CUR)
        return head
    # Nothing can be put back into a pipe, so a new one takes its place.
    rest, (reading, writing) = os.dup(0), os.pipe()
    os.dup2(reading, 0)
    os.close(reading)
    threading.Thread(target=_relay, args=(head, rest, writing), daemon=True).start()
    return head


def _relay(head: bytes, rest: int, writing: int) -> None:
    with suppress(OSError), open(rest, "rb", buffering=0) as more, open(writing, "wb") as pipe:
        while head:
            pipe.write(head)
            pipe.flush()
            head = more.read(HEAD_BYTES)
