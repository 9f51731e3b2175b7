"""One call's rows, labels and choice of columns, and turning them into the core's input."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, NamedTuple, Self

from leveret._core import Encoded
from leveret._data.extensions import plain_array, plain_batch
from leveret._data.labels.recognition import Labels
from leveret._data.lazy_arrow import pa
from leveret._data.names import Wanted, near_misses, unknown_name
from leveret._data.schema import Schema
from leveret._data.sources.keyed import check_keys
from leveret._data.sources.spool import disk_budget
from leveret._data.sources.stored import Reading
from leveret._data.sources.tables import Data, Roles, Stream, VWData
from leveret._errors import DataError
from leveret._spec.columns import Category, ColumnChoice
from leveret._spec.planning import Preview
from leveret._types import (
    Array,
    Column,
    Fold,
    Hints,
    Layout,
    Rows,
    Spelling,
    Stored,
    TableInput,
    TextInput,
    Values,
)


class Dataset(NamedTuple):
    source: Data
    labels: Labels
    choice: ColumnChoice
    owner: str  # the name of the estimator, for messages
    extensions_as_storage: bool = False  # the model's option of that name
    layout: Layout | None = None  # for a fresh model, once its curves are learned
    fold: Fold | None = None
    time: str | None = None  # the column by which the latest rows are held out
    span: tuple[int, int] | None = None
    encoded: Encoded | None = None  # the features of all rows under `layout`
    types: Mapping[str, Column] = {}  # for a fresh model, what typing adds to its columns
    spellings: Mapping[str, Spelling] = {}  # of the columns that have been looked at as a whole

    def hints(self) -> Hints:
        hints = self.source.file.hints if self.source.file else Hints()
        return hints | {"spellings": dict(self.spellings)} if self.spellings else hints

    def size(self) -> int | None:
        """The number of rows, if it is known."""
        count, fold = self.source.count, self.fold
        if count is None or fold is None:
            return count
        return count - len(fold.rows) if fold.others else len(fold.rows)

    def total(self, passes: int = 1) -> int | None:
        """The number of examples to come, if it is known."""
        size = self.size()
        return None if size is None or self.choice.group else size * passes

    @contextmanager
    def stored(self, seed: int | None) -> Iterator[Self]:
        """The same rows, with a stream read into a temporary file. Its error is raised on leaving.

        A stream too large for the disk is read in windows, and a `seed` shuffles its parts.
        """
        if not isinstance(source := self.source, Stream):
            yield self
            return
        schema = Schema.of(self.first_layout(), pending=True)
        names, roles = self._names(schema), self._roles(schema)
        if source.keyed:
            check_keys(source, roles.features)

        def read(stream: Stream) -> Iterable["pa.RecordBatch"]:
            return (plain_batch(each) for each in stream.batches(names, roles))

        # Arrays of labels and a ranker's groups need the rows in their own order.
        sides, grouped = (*self.labels.values, self.labels.weights), bool(self.choice.group)
        needs_order = grouped or any(isinstance(side, Array) for side in sides)
        reading = Reading(source, read, None if needs_order else seed, grouped=grouped)
        with closing(reading):
            try:
                yield self._replace(source=reading.first if reading.is_whole else reading)
            except DataError:
                if reading.error is None:  # otherwise the rows that were not read may be its cause
                    raise
        if reading.error:
            raise reading.error

    def first_window(self) -> Self:
        """All rows or, of a stream too large for the disk, those that fit."""
        source = self.source
        return self._window(0, source.first) if isinstance(source, Reading) else self

    def windows(self) -> Iterator[tuple[int, Self]]:
        """One pass over a stream too large for the disk: each window's first row, and its rows."""
        assert isinstance(self.source, Reading)
        return ((first, self._window(first, own)) for first, own in self.source.windows())

    def _window(self, first: int, source: Data) -> Self:
        def cut(side: Any) -> Any:
            rows = slice(first, first + (source.count or 0))
            return side if isinstance(side, str | None) else Array(side.name, side.values[rows])

        values, weights = tuple(map(cut, self.labels.values)), cut(self.labels.weights)
        labels = self.labels._replace(values=values, weights=weights)
        return self._replace(source=source, labels=labels)

    def preview(self, threads: int | None, *, complete: bool) -> Preview:
        source = self.source
        read = partial(self.input, None) if source.replayable else None
        in_memory, is_text = source.count is not None, isinstance(source, VWData)
        return Preview(read, threads, complete, in_memory, is_text)

    def input(self, schema: Schema | None, *, shuffle: bool = False) -> TextInput | TableInput:
        """The data as the core takes it, for a model with this schema or with none yet."""
        source, labels, group = self.source, self.labels, self.choice.group
        if isinstance(source, VWData):
            return TextInput(source.path, (), disk_budget() if shuffle else None)
        width = source.width
        if schema is None:
            schema = Schema.of(self.first_layout(), pending=True)
        if width != schema.width and source.columns != []:
            raise DataError(self._mismatch(width, schema.width))
        names = self._names(schema)
        values = tuple(map(self._plain, labels.values))
        weights = labels.weights and self._plain(labels.weights)
        rows = source.rows(names) if width else self._table_rows(names, schema)
        return TableInput(
            rows,
            schema.pending,
            label_kind=labels.kind,
            labels=values,
            label_classes=labels.cost_classes,
            class_cast=labels.cast,
            hints=self.hints() or None,
            weights=weights,
            groups=group,
            shuffle=shuffle,
            fold=self.fold,
            span=self.span,
            encoded=self.encoded,
        )

    def first_layout(self) -> Layout:
        """The layout for a model that has none."""
        source = self.source
        found = self.candidates(source) if source.width is None else source.width
        labels, columns = self.labels.column_names(), source.columns
        for name in (*self.choice.excluded(), *(self.choice.overrides or ())) if columns else ():
            # A misspelling would leave the column in. Rows that are dicts need not have every key.
            if name not in (columns or ()) and (
                not source.keyed or near_misses(Wanted((name,)), tuple(columns or ()))
            ):
                argument = "exclude" if name in self.choice.excluded() else "overrides"
                raise unknown_name(argument, name, columns or ())
        if self.layout:
            return self.layout
        layout = self.choice.layout(found, labels, empty=source.is_empty())
        for column in layout.get("columns", ()):
            column.update(self.types.get(column["name"], {}))
        return layout

    def leading(self, schema: Schema, count: int) -> Iterable["pa.RecordBatch"]:
        """All rows of a table, or at least the first `count` of a stream, which stay in it."""
        source, names, roles = self.source, self._names(schema), self._roles(schema)
        if isinstance(source, Stream):
            return source.leading(names, roles, count)
        return source.batches(names, roles)

    def _names(self, schema: Schema) -> list[str]:
        others = filter(None, (self.choice.group, self.time))
        return list(dict.fromkeys([*schema.columns, *self.labels.column_names(), *others]))

    def _roles(self, schema: Schema) -> Roles:
        specs = self.choice.declared()
        codes = {name for name in schema.columns if isinstance(specs.get(name), Category)}
        return Roles(dict.fromkeys(schema.columns), codes)

    def candidates(self, table: Data) -> list[str]:
        """The columns from which features are inferred. An index may give the label away."""
        labels, choice = table.default_labels(), self.choice
        columns = [name for name in table.columns or () if name not in labels]
        if choice.features is not None:
            return columns
        index = table.index_columns().difference(choice.shared, choice.declared(), *choice.terms())
        if columns and index.issuperset(columns):
            raise DataError("X has no column of features, only an index; name it in features=")
        return [name for name in columns if name not in index]

    def _plain(self, values: Values) -> Values:
        if isinstance(values, str) or not hasattr(values.values, "type"):
            return values
        return Array(values.name, plain_array(values.values, as_storage=self.extensions_as_storage))

    def _table_rows(self, names: list[str], schema: Schema) -> Rows:
        roles = self._roles(schema)
        if self.source.keyed:
            check_keys(self.source, roles.features)

        ready = partial(plain_batch, as_storage=self.extensions_as_storage)
        rows = self.source.rows(names, roles)
        if isinstance(rows, Stored):
            read = rows.read
            return Stored(rows.size, lambda *firsts: map(ready, read(*firsts)))
        if callable(rows):
            start: Callable[[], Iterable[pa.RecordBatch]] = rows
            return lambda: map(ready, start())
        return [ready(batch) for batch in rows] if isinstance(rows, list) else rows

    def _mismatch(self, found: int | None, expected: int | None) -> str:
        if found is None:
            return f"{self.owner} was trained on arrays, but X has named columns"
        if expected is None:
            return f"{self.owner} was trained on named columns, but X is an array"
        return f"X has {found} features, but {self.owner} is expecting {expected} features as input"
