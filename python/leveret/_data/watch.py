"""Warnings about training data that is read without error, but hardly as it was meant."""

import re
from collections.abc import Iterable
from itertools import takewhile
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from leveret._data.conversion import arrow, holds_text
from leveret._data.dataset import Dataset, Schema
from leveret._data.names import listed
from leveret._data.tables import Data, Stream, Table
from leveret._spec.warnings import warn

if TYPE_CHECKING:
    import pyarrow as pa

# Fewer rows than this say little about whether values recur.
_FEWEST_ROWS = 20
_SAMPLE = 200
_ROWS_OF_IDENTIFIERS, _MOST_COMPARED = 100, 2000
_NAME_OF_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|key|no|number|index))$|[a-z](Id|ID)$")
_AMOUNT_OR_TIME = re.compile(
    r"[-+$]?[\d,]*[.,]\d+%?|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(T.*)?|\d\d?:\d\d[\d:.]*"
)
_DISTINCT = 0.98
# From here on, integers that count up are more likely a clock.
_EPOCH_SECONDS = 10**9

# The warnings that each model has had, since partial_fit would repeat them for every batch.
_given: WeakKeyDictionary[object, set[str]] = WeakKeyDictionary()


class Watch:
    """Looks at the batches of one call as they are learned, so that nothing is read twice."""

    def __init__(self, data: Dataset, schema: Schema | None) -> None:
        source, labels = data.source, data.labels
        self._data, self._fresh = data, schema is None
        self._label = labels.values[0] if labels.kind == "classes" and labels.values else None
        self._others = {*labels.column_names(), data.choice.group, *data.choice.excluded()}
        self._known = set(data.candidates(source) if schema is None else schema.columns)
        self._rows, self._blank = 0, 0
        self._seen: dict[str, None] = {}
        self._prose: list[str] | None = None if self._fresh else []
        self._identifiers: list[str] | None = None if self._fresh else []
        if isinstance(source, Stream):
            source.watcher = self._look

    def report(self, model: object, classes: Iterable[object]) -> None:
        """`classes` are the model's, sorted."""
        source, label = self._data.source, self._label
        self._look(source)
        if label is not None and _has_blank(classes):
            if not isinstance(label, str):
                self._blank = _count_blank(label.values)
            elif isinstance(source, Table):
                self._blank = sum(map(_count_blank, source.column(label)))
        for kind, message in self._findings().items():
            if kind not in (given := _given.setdefault(model, set())):
                given.add(kind)
                warn(message)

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
        if self._identifiers is None and batch.count >= _ROWS_OF_IDENTIFIERS:
            unlisted = self._data.choice.features is None and not batch.keyed
            inferred = [name for name in self._inferred() if unlisted and name != "Unnamed: 0"]
            mixed = self._data.source.interleaving
            rows = mixed.rows if mixed else batch.count
            found = [name for name in inferred if _is_identifier(name, batch.column(name), rows)]
            self._identifiers = found if len(inferred) > 1 else []

    def _inferred(self) -> list[str]:
        features, declared = self._data.choice.features, self._data.choice.declared()
        names = (
            (name for name in self._seen if name in self._known) if features is None else features
        )
        return [name for name in names if name not in self._others and name not in declared]

    def _findings(self) -> dict[str, str]:
        found, source, features = {}, self._data.source, self._data.choice.features
        if self._blank:
            found["blank"] = (
                f"{self._blank} row(s) have a blank label, which was learned as a class; leave "
                "them out, or make them null and set on_error='skip'"
            )
        if self._prose:
            found["prose"] = (
                f"column {listed(self._prose)} is stored as a category, so each whole text is one "
                "feature, and hardly any recurs; declare it as Text() in features="
            )
        if self._identifiers:
            found["identifier"] = (
                f"column {listed(self._identifiers)} looks like an identifier, since hardly a "
                "value recurs, but was learned as a feature; leave it out with exclude=, or "
                "declare it in overrides="
            )
        if features is not None:
            never = self._fresh and self._rows > 1 and [n for n in features if n not in self._seen]
            if never:
                found["absent"] = f"no row has the key {listed(never)}; check features="
            return found
        new = [name for name in self._seen if name not in self._known and name not in self._others]
        index = source.index_columns() if new else ()
        if new := [name for name in new if name not in index]:
            found["new"] = (
                f"the first rows settled the model's columns, so new keys or columns are ignored: "
                f"{listed(new)}. List all that you want in features=, or put keys that vary in "
                "one column of dicts"
            )
        if self._fresh and "Unnamed: 0" in self._known - self._others:
            found["index"] = (
                "column 'Unnamed: 0' was learned as a feature, but looks like a saved index; read "
                "the file with index_col=0, or list the columns in features="
            )
        return found


def _has_blank(classes: Iterable[object]) -> bool:
    first = takewhile(lambda name: isinstance(name, str) and not name[:1].strip(), classes)
    return any(not str(name).strip() for name in first)


def _count_blank(labels: Any) -> int:
    if not hasattr(labels, "type") or not holds_text(labels.type):
        return 0
    import pyarrow.compute as pc

    try:
        counts = pc.value_counts(labels)
        names = counts.field("values").cast(arrow().large_string())
        blank = pc.equal(pc.binary_length(pc.ascii_trim_whitespace(names)), 0)
        return int(pc.sum(counts.field("counts").filter(blank)).as_py() or 0)
    except arrow().ArrowNotImplementedError:  # string views, in older pyarrow
        return sum(label is not None and not label.strip() for label in labels.to_pylist())


def _is_identifier(name: str, chunks: list["pa.Array"], rows: int) -> bool:
    """Distinct single words; or distinct integers that count the rows, or are named as such."""
    column = max(chunks, key=len)
    is_integer = arrow().types.is_integer(column.type)
    is_text = holds_text(column.type) and not arrow().types.is_nested(column.type)
    if len(column) < _ROWS_OF_IDENTIFIERS or not (is_integer or is_text):
        return False
    # Most columns repeat values at once.
    for count, share in ((_FEWEST_ROWS, 0.8), (_MOST_COMPARED, _DISTINCT)):
        cells = column[:count].to_pylist()
        if len(values := set(cells) - {None}) < share * len(cells):
            return False
    if not is_integer:
        if any(" " in value or not value.isascii() for value in values):
            return False
        return 2 * sum(bool(_AMOUNT_OR_TIME.fullmatch(value)) for value in values) < len(values)
    if _NAME_OF_IDENTIFIER.search(name):
        return True
    numbers = column.drop_null().to_numpy()
    low, high = int(numbers.min()), int(numbers.max())
    return high - low < 2 * rows and low < _EPOCH_SECONDS


def _is_prose(chunks: list["pa.Array"]) -> bool:
    """Whether a column is dictionary-encoded text that is long and nearly unique."""
    column = max(chunks, key=len)
    if not hasattr(column, "dictionary") or not holds_text(column.type):
        return False
    count = len(column) - column.null_count
    if count < _FEWEST_ROWS or len(column.dictionary) < 0.8 * count:
        return False
    texts = [text.encode() for text in column[:_SAMPLE].to_pylist() if text]
    long = sum(len(text.split()) > 3 or len(text) > 40 for text in texts)
    return 2 * long > len(texts) and len(column.indices.unique()) >= 0.8 * count
