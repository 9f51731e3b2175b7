"""Formatting predictions as lines of text, or as the cells of a CSV file."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# A spreadsheet would run such a cell as a formula, unless it is just a number.
_FORMULA, _NUMBER = r"^\s*[-=+@]|^[\t\r]", r"^[-+][\d.,]+([eE][-+]?\d+)?$"


def _texts(values: pa.Array) -> pa.Array:
    return values.cast(pa.string())


def _joined(lists: pa.Array, separator: str) -> pa.Array:
    return pc.binary_join(pa.ListArray.from_arrays(lists.offsets, _texts(lists.values)), separator)


def lines(answers: pa.Table, identifiers: Iterable[pa.ChunkedArray]) -> bytes:
    """A line per row: the answer or `label:probability` pairs, and each identifier after a tab."""

    def short(values: pa.Array) -> pa.Array:
        is_float = pa.types.is_floating(values.type)
        return values.cast(pa.float32(), safe=False) if is_float else values

    answer, *lists = (column.combine_chunks() for column in answers.columns)
    if lists:
        pairs = pc.binary_join_element_wise(*(_texts(short(own.values)) for own in lists), ":")
        answer = _joined(pa.ListArray.from_arrays(lists[0].offsets, pairs), " ")
    elif pa.types.is_list(answer.type):
        answer = _joined(answer, ",")
    columns = (short(answer), *(own.combine_chunks() for own in identifiers))
    cells = (_texts(own).fill_null("") for own in columns)
    # A line break in a name must not shift the answers after it.
    safe = (pc.replace_substring_regex(own, r"[\x00-\x1f\x7f-\x9f]", " ") for own in cells)
    rows = pc.binary_join_element_wise(*safe, "\t")
    whole = pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), "\n")[0]
    return bytes(whole.as_buffer()) + b"\n" if len(rows) else b""


class CsvStyle(NamedTuple):
    """The CSV file's columns. The first predictions fix them, though classes may join later."""

    separator: str  # between the labels in a cell
    classes: list[Any] | None  # if each has a column of probabilities
    places: int  # otherwise, the number of likeliest labels that get columns

    @classmethod
    def of(cls, model: Any, answers: pa.Table, *, by_class: bool) -> Self:
        classes = getattr(model, "classes_", np.zeros(0)).tolist()
        names = "".join(map(str, classes))
        separator = next((own for own in ",|;" if own not in names), ",")
        places = len(answers["labels"][0]) if "labels" in answers.column_names else 0
        return cls(separator, classes if by_class else None, places)

    def flat(self, answers: pa.Table) -> pa.Table:
        """The predictions with each list joined into a string, or spread over columns."""
        columns = {name: answers[name].combine_chunks() for name in answers.column_names}
        if pa.types.is_list(columns["prediction"].type):
            columns["prediction"] = _joined(columns["prediction"], self.separator)
        if not self.places:
            return pa.table(columns)
        labels, chances = columns.pop("labels"), columns.pop("probabilities")
        matrix = np.asarray(chances.values, np.float32).reshape(len(chances), -1)
        if self.classes is None:
            for at in range(self.places):
                columns[f"label_{at + 1}"] = pc.list_element(labels, at)
                columns[f"probability_{at + 1}"] = matrix[:, at]
        else:
            places = {name: at for at, name in enumerate(labels[0].as_py())}
            columns |= {f"probability_{name}": matrix[:, places[name]] for name in self.classes}
        return pa.table(columns)


def beside(identifiers: Mapping[str, pa.ChunkedArray], answers: pa.Table) -> pa.Table:
    names = [f"input_{name}" if name in answers.column_names else name for name in identifiers]
    return pa.table([*identifiers.values(), *answers.columns], [*names, *answers.column_names])


def as_cells(table: pa.Table) -> pa.Table:
    """With a quote before any text that a spreadsheet would take for a formula."""

    def guarded(cells: Any) -> Any:
        if pa.types.is_primitive(cells.type) or pa.types.is_decimal(cells.type):
            return cells
        cells = _texts(cells)
        is_formula = pc.match_substring_regex(cells, _FORMULA)
        is_formula = pc.and_not(is_formula, pc.match_substring_regex(cells, _NUMBER))
        return pc.if_else(is_formula, pc.binary_join_element_wise("'", cells, ""), cells)

    names = guarded(pa.array(table.column_names)).to_pylist()
    return pa.table(list(map(guarded, table.columns)), names)
