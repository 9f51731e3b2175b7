"""Warnings about training data that can be read, but probably is not what the user meant."""

import re
from collections.abc import Iterable
from itertools import takewhile
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from leveret._data.dataset import Dataset
from leveret._data.lazy_arrow import pa, pc
from leveret._data.names import listed
from leveret._data.schema import Schema, is_text
from leveret._data.sources.tables import Data, Stream, Table
from leveret._errors import counted
from leveret._spec.warnings import warn

# Fewer rows than this say little about whether values recur.
_FEWEST_ROWS = 20
_SAMPLE = 200
# A category is running text if this share of it is unique, and most of it is longer than these.
_SHARE_UNIQUE, _MOST_WORDS, _MOST_BYTES = 0.8, 3, 40
_NAME_OF_DATE = re.compile(
    r"(?i:(^|[\W_])(date|datum|day|time(stamp)?)($|[\W_]))|[a-z]Date|_(at|on)$"
)
# Spreadsheets count days from 1900. These are the years 1982 to 2064.
_SERIAL_DAYS = (30_000, 60_000)

_BLANK = (
    "{} had a blank label, which was learned as a class; leave such rows out, or make their labels "
    "null and set on_error='skip'"
)
_ALIKE = (
    "the labels {} differ only in case or a full stop, and were learned as different classes; if "
    "they are one, spell them alike"
)
_SERIAL = (
    "column {} seems to have a spreadsheet's numbers of days, which are learned without weekday "
    "and month; save them as dates"
)
_PROSE = (
    "column {} is stored as a category, so each whole text is one feature, and hardly any recurs; "
    "declare it as Text() in features="
)
_ABSENT = "no row has the key {}; check features="
_NEW = (
    "the first rows settled the model's columns, so new keys or columns are ignored: {}. List all "
    "that you want in features=, or put keys that vary in one column of dicts"
)
# The warnings that each model has had, since partial_fit would repeat them for every batch.
_given: WeakKeyDictionary[object, set[str]] = WeakKeyDictionary()


class DataChecks:
    """Looks at the batches of one call as they are learned, so that nothing is read twice."""

    def __init__(self, data: Dataset, schema: Schema | None, left_out: Iterable[str]) -> None:
        source, labels = data.source, data.labels
        self._data, self._fresh = data, schema is None
        self._label = labels.values[0] if labels.kind == "classes" and labels.values else None
        self._others = {*labels.column_names(), *source.default_labels(), *left_out}
        self._others.update(data.choice.excluded(), filter(None, [data.choice.group]))
        self._known = set(data.candidates(source) if schema is None else schema.columns)
        self._rows, self._blank = 0, 0
        self._serials: list[str] = []
        self._seen: dict[str, None] = {}
        self._prose: list[str] | None = None if self._fresh else []
        if isinstance(source, Stream):
            source.watcher = self._look

    def report(self, model: object, classes: Iterable[object]) -> None:
        """Gives the warnings that `model` has not had yet. `classes` are its own, sorted."""
        source, label = self._data.source, self._label
        self._look(source)
        if label is not None and _has_blank(classes):
            if not isinstance(label, str):
                self._blank = _count_blank(label.values)
            elif isinstance(source, Table):
                self._blank = sum(map(_count_blank, source.column(label)))
        alike = _alike(classes) if self._fresh and label is not None else []
        absent, new = self._absent_and_new()
        for message, found in (
            (_BLANK, self._blank and counted(self._blank, "row")),
            (_ALIKE, listed(alike)),
            (_SERIAL, listed(self._serials)),
            (_PROSE, listed(self._prose or [])),
            (_ABSENT, listed(absent)),
            (_NEW, listed(new)),
        ):
            if found and message not in (given := _given.setdefault(model, set())):
                given.add(message)
                warn(message.format(found))

    def _look(self, batch: Data) -> None:
        if not isinstance(batch, Table):
            return
        self._rows += batch.count
        self._seen.update(dict.fromkeys(batch.columns))
        if batch is not self._data.source and isinstance(self._label, str):
            self._blank += sum(map(_count_blank, batch.column(self._label)))
        if self._prose is None and batch.count >= _FEWEST_ROWS:
            inferred = self._inferred() if not batch.keyed else []
            self._prose = [name for name in inferred if _is_prose(batch.column(name))]
            dates = (name for name in inferred if _NAME_OF_DATE.search(name))
            self._serials = [name for name in dates if _are_serial_days(batch.column(name)[0])]

    def _inferred(self) -> list[str]:
        features, declared = self._data.choice.features, self._data.choice.declared()
        names = filter(self._known.__contains__, self._seen) if features is None else features
        return [name for name in names if name not in self._others and name not in declared]

    def _absent_and_new(self) -> tuple[list[str], list[str]]:
        """The listed features that no row has, or without a list the columns that came late."""
        if (features := self._data.choice.features) is not None:
            can_tell = self._fresh and self._rows > 1
            return [name for name in features if can_tell and name not in self._seen], []
        new = [name for name in self._seen if name not in self._known and name not in self._others]
        index = self._data.source.index_columns() if new else ()
        return [], [name for name in new if name not in index]


def _alike(classes: Iterable[object]) -> list[str]:
    """The first two classes that differ only in case or a final full stop."""
    seen: dict[str, str] = {}
    for name in takewhile(lambda name: isinstance(name, str), classes):
        # Single letters are classes of their own in either case.
        if len(key := str(name).casefold().removesuffix(".")) > 1:
            if key in seen:
                return [seen[key], str(name)]
            seen[key] = str(name)
    return []


def _are_serial_days(column: "pa.Array") -> bool:
    try:
        days = np.array(column[:_SAMPLE].drop_null().to_pylist(), np.float64)
    except (TypeError, ValueError):
        return False
    return bool(days.size and _SERIAL_DAYS[0] < days.min() < days.max() < _SERIAL_DAYS[1])


def _has_blank(classes: Iterable[object]) -> bool:
    first = takewhile(lambda name: isinstance(name, str) and not name[:1].strip(), classes)
    return any(not str(name).strip() for name in first)


def _count_blank(labels: Any) -> int:
    if not hasattr(labels, "type") or not is_text(labels.type):
        return 0
    try:
        counts = pc.value_counts(labels)
        names = counts.field("values").cast(pa.large_string())
        blank = pc.equal(pc.binary_length(pc.ascii_trim_whitespace(names)), 0)
        return int(pc.sum(counts.field("counts").filter(blank)).as_py() or 0)
    except pa.ArrowNotImplementedError:  # string views, in older pyarrow
        return sum(label is not None and not label.strip() for label in labels.to_pylist())


def _is_prose(chunks: list["pa.Array"]) -> bool:
    """Whether a column is dictionary-encoded text that is long and nearly unique."""
    column = max(chunks, key=len)
    if not hasattr(column, "dictionary") or not is_text(column.type):
        return False
    count = len(column) - column.null_count
    if count < _FEWEST_ROWS or len(column.dictionary) < _SHARE_UNIQUE * count:
        return False
    texts = [text.encode() for text in column[:_SAMPLE].to_pylist() if text]
    long = sum(len(text.split()) > _MOST_WORDS or len(text) > _MOST_BYTES for text in texts)
    return 2 * long > len(texts) and len(column.indices.unique()) >= _SHARE_UNIQUE * count
