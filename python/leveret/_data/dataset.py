"""Everything that one call says about its data."""

from functools import partial
from typing import NamedTuple, Self

from leveret._data.labels import Labels
from leveret._data.sources import Data, VWData
from leveret._errors import DataError
from leveret._spec.columns import ColumnChoice
from leveret._spec.planning import Preview
from leveret._types import Layout, TableInput, TextInput


class Schema(NamedTuple):
    """The columns that a model reads, or the width of its matrices."""

    columns: list[str]
    width: int | None
    pending: Layout | None  # the whole layout, until the core has it

    @classmethod
    def of(cls, layout: Layout, *, pending: bool) -> Self:
        columns = [column["name"] for column in layout.get("columns", ())]
        return cls(columns, layout.get("matrix"), layout if pending else None)


class Dataset(NamedTuple):
    source: Data
    labels: Labels
    choice: ColumnChoice
    owner: str  # the name of the estimator, for messages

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
            found = (source.columns or []) if width is None else width
            layout = self.choice.layout(found, others, empty=source.is_empty())
            schema = Schema.of(layout, pending=True)
        if width != schema.width and source.columns != []:
            raise DataError(self._mismatch(width, schema.width))
        names = list(dict.fromkeys([*schema.columns, *others, *([group] if group else [])]))
        label = labels.values[0] if labels.values else None
        return TableInput(
            source.rows(names),
            schema.pending,
            classes=label if labels.kind == "classes" else None,
            numbers=label if labels.kind == "numbers" else None,
            costs=labels.values if labels.kind == "costs" else (),
            cost_classes=labels.cost_classes,
            weights=labels.weights,
            groups=group,
            shuffle=shuffle,
        )

    def _mismatch(self, found: int | None, expected: int | None) -> str:
        if found is None:
            return f"{self.owner} was trained on arrays, but X has named columns"
        if expected is None:
            return f"{self.owner} was trained on named columns, but X is an array"
        return f"X has {found} features, but {self.owner} is expecting {expected} features as input"
