"""Formats with a row in each line and no header: JSON Lines, fastText's and SVMlight's."""

import re
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leveret._core import read_json
from leveret._data.sources.files.contents import Contents, Text
from leveret._errors import DataError
from leveret._spec.table_files import TableFile, TableFormat

_BLOCK_CHARACTERS = 16 << 20
_LABEL = "__label__"
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_SVMLIGHT = (
    rf"^(?P<label>(?:{_NUMBER},?)*)(?:\s+qid:(?P<qid>\S+))?"
    rf"(?P<pairs>(?:(?:^|\s+)\d{{1,18}}:{_NUMBER})*)\s*(?:#.*)?$"
)


def read_lines(file: TableFile, kind: TableFormat, at_once: int) -> Contents:
    """The first `at_once` characters are one batch, so all their keys become columns."""
    text, split = Text.of(file), _SPLITTERS[kind]

    def batches() -> Iterator[pa.RecordBatch]:
        with text.lines(newline=None) as lines:
            block, line = lines.read(at_once), 1
            # Only JSON with an object in each line can be cut at any line end.
            if kind == "json" and not re.match(r"\s*\{.*\}", block):
                block += lines.read()
            while block := block + lines.readline():
                yield split(block, line)
                block, line = lines.read(_BLOCK_CHARACTERS), line + block.count("\n")

    return Contents(batches, pa.schema([]))


def _json(block: str, first_line: int) -> pa.RecordBatch:
    rows = pa.record_batch(read_json(block.encode(), first_line))
    kinds = rows.schema.types
    if len(rows) == 1 and all(map(pa.types.is_nested, kinds)) and any(map(_holds_rows, kinds)):
        raise DataError(
            "found one object for the whole table; expected one for each row, as pandas writes "
            "with to_json(orient='records')"
        )
    return rows


def _holds_rows(kind: pa.DataType) -> bool:
    """Whether a cell looks like a whole table: a list of objects, or a map to non-numbers."""
    if pa.types.is_map(kind):
        return not (pa.types.is_integer(kind.item_type) or pa.types.is_floating(kind.item_type))
    return bool(pa.types.is_large_list(kind) and pa.types.is_map(kind.value_type))


def _lines(block: str) -> pa.Array:
    return pc.split_pattern(pa.array([block.removesuffix("\n")], pa.large_string()), "\n").values


def _filter_items(lists: pa.Array, keep: pa.Array) -> pa.Array:
    """The same lists, with only the items for which `keep` is true."""
    ends = np.append(0, np.asarray(keep).cumsum())[np.asarray(lists.offsets)]
    return pa.LargeListArray.from_arrays(ends, lists.values.filter(keep))


def _as_labels(lists: pa.Array) -> pa.Array:
    """The lists of labels, or single labels if no row has several."""
    if ((sizes := np.diff(lists.offsets)) > 1).any():
        return lists
    return lists.values.take(pa.array(np.asarray(lists.offsets)[:-1], mask=sizes == 0))


def _fasttext(block: str, _: int) -> pa.RecordBatch:
    """Words that start with `__label__` are labels, wherever they stand."""
    lines = _lines(block)
    if _LABEL not in block:
        return pa.record_batch({"text": lines})
    lines = pc.ascii_trim_whitespace(lines)
    words = pc.ascii_split_whitespace(lines.filter(pc.not_equal(lines, "")))
    are_labels = pc.starts_with(words.values, _LABEL)
    text = pc.binary_join(_filter_items(words, pc.invert(are_labels)), pa.scalar(" ", lines.type))
    labels = _filter_items(words, are_labels)
    names = pc.utf8_slice_codeunits(labels.values, len(_LABEL))
    labels = pa.LargeListArray.from_arrays(labels.offsets, names)
    return pa.record_batch({"text": text, "label": _as_labels(labels)})


def _svmlight(block: str, first_line: int) -> pa.RecordBatch:
    """`0,2 qid:1 1:0.5 7:2 # comment`, where each part may be absent."""
    lines = _lines(block)
    is_row = np.asarray(pc.match_substring_regex(lines, r"^\s*[^\s#]"))
    # Extreme classification data sets start with their numbers of rows, features and labels.
    is_row[0] &= not (first_line == 1 and re.match(r"\d+ \d+ \d+\s", block))
    parts = pc.extract_regex(lines.filter(is_row), _SVMLIGHT)
    if parts.null_count:
        bad = int(np.flatnonzero(is_row)[pc.index(parts.is_null(), True).as_py()])
        cause = f"found {lines[bad].as_py()[:60]!r}; expected a label, then pairs such as 7:0.5"
        raise DataError(cause, line=first_line + bad)
    label, qid, pairs = parts.flatten()
    words = pc.ascii_split_whitespace(pairs)
    words = _filter_items(words, pc.not_equal(words.values, ""))
    halves = pc.split_pattern(words.values, ":")
    keys = pc.list_element(halves, 0).cast(pa.int64())
    values = pc.list_element(halves, 1).cast(pa.float64())
    labels = pc.split_pattern(label, ",")
    columns = {
        "features": pa.MapArray.from_arrays(words.offsets.cast(pa.int32()), keys, values),
        "label": _as_labels(_filter_items(labels, pc.not_equal(labels.values, ""))),
    }
    if "qid:" in block and not hasattr(columns["label"], "offsets"):
        columns |= {"qid": pc.if_else(pc.equal(qid, ""), None, qid)}
    return pa.record_batch(columns)


_SPLITTERS: dict[TableFormat, Callable[[str, int], pa.RecordBatch]] = {
    "json": _json,
    "fasttext": _fasttext,
    "svmlight": _svmlight,
}
