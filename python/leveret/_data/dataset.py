"""Everything that one call says about its data."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Self

from leveret._data.conversion import arrow, code_name, holds_text
from leveret._data.extensions import named, plain_array, plain_batch
from leveret._data.labels import Labels
from leveret._data.tables import Data, Roles, VWData, check_keys
from leveret._errors import DataError
from leveret._spec.columns import Category, ColumnChoice
from leveret._spec.planning import Preview
from leveret._types import Array, Layout, Rows, TableInput, TextInput, Values

if TYPE_CHECKING:
    import pyarrow as pa


class Schema(NamedTuple):
    """The columns that a model reads, or the width of its matrices."""

    columns: list[str]
    width: int | None
    pending: Layout | None  # the whole layout, until the core has it
    texts: frozenset[str]  # the columns that have had strings

    @classmethod
    def of(cls, layout: Layout, *, pending: bool) -> Self:
        columns = layout.get("columns", ())
        kinds = {column["name"]: column.get("kind") for column in columns}
        texts = frozenset(name for name, kind in kinds.items() if kind == {"one": "text"})
        return cls(list(kinds), layout.get("matrix"), layout if pending else None, texts)


class Dataset(NamedTuple):
    source: Data
    labels: Labels
    choice: ColumnChoice
    owner: str  # the name of the estimator, for messages
    as_first_release: bool = False  # a model of format version 1 reads input as it did then

    def total(self, passes: int = 1) -> int | None:
        """The number of examples to come, if it is known."""
        count = self.source.count
        return None if count is None or self.choice.group else count * passes

    def preview(self, threads: int | None, *, complete: bool) -> Preview:
        source = self.source
        read = partial(self.input, None) if source.replayable else None
        return Preview(
            read, threads, complete, source.count is not None, isinstance(source, VWData)
        )

    def input(self, schema: Schema | None, *, shuffle: bool = False) -> TextInput | TableInput:
        """The data as the core takes it, for a model with this schema or with none yet."""
        source, labels, group = self.source, self.labels, self.choice.group
        if isinstance(source, VWData):
            return TextInput(source.path)
        width, others = source.width, labels.column_names()
        if schema is None:
            found = self.candidates(source) if width is None else width
            layout = self.choice.layout(found, others, empty=source.is_empty())
            schema = Schema.of(layout, pending=True)
        if width != schema.width and source.columns != []:
            raise DataError(self._mismatch(width, schema.width))
        names = list(dict.fromkeys([*schema.columns, *others, *([group] if group else [])]))
        values = tuple(map(self._plain, labels.values))
        label = values[0] if values else None
        return TableInput(
            source.rows(names) if width else self._table_rows(names, schema),
            schema.pending,
            classes=label if labels.kind == "classes" else None,
            numbers=label if labels.kind == "numbers" else None,
            costs=values if labels.kind == "costs" else (),
            cost_classes=labels.cost_classes,
            weights=labels.weights and self._plain(labels.weights),
            groups=group,
            shuffle=shuffle,
        )

    def candidates(self, table: Data) -> list[str]:
        """The columns from which features are inferred. An index may give the label away."""
        columns, choice = table.columns or [], self.choice
        if self.as_first_release or choice.features is not None:
            return columns
        index = table.index_columns().difference(choice.shared, *choice.terms())
        if columns and index.issuperset(columns):
            raise DataError("X has no column of features, only an index; name it in features=")
        return [name for name in columns if name not in index]

    def _plain(self, values: Values) -> Values:
        if isinstance(values, str) or not hasattr(values.values, "type"):
            return values
        return Array(values.name, plain_array(values.values, old=self.as_first_release))

    def _table_rows(self, names: list[str], schema: Schema) -> Rows:
        specs = self.choice.features if isinstance(self.choice.features, Mapping) else {}
        codes = {name for name in schema.columns if isinstance(specs.get(name), Category)}
        roles, texts = Roles(dict.fromkeys(schema.columns), codes), codes & schema.texts
        if self.source.keyed:
            check_keys(self.source, roles.features)

        def ready(batch: "pa.RecordBatch") -> "pa.RecordBatch":
            batch = plain_batch(batch, old=self.as_first_release)
            return _with_codes_as_text(batch, codes, texts) if codes else batch

        rows = self.source.rows(names, roles)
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


def _with_codes_as_text(
    batch: "pa.RecordBatch", codes: set[str], texts: set[str]
) -> "pa.RecordBatch":
    """Among codes like 101 and "B7", a batch may have only numbers. `texts` had strings before."""
    pa = arrow()
    for at, field in enumerate(batch.schema):
        if field.name not in codes:
            continue
        if holds_text(field.type):
            texts.add(field.name)
        elif field.name in texts and (
            pa.types.is_integer(field.type) or pa.types.is_floating(field.type)
        ):
            batch = batch.set_column(at, field.name, named(batch[at], code_name))
    return batch
