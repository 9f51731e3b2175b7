"""Summarising the columns, labels and weights of the first training data."""

import re
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from leveret._core import MAX_CLASSES, canonical
from leveret._data.arrays import Integers
from leveret._data.columns.evidence import (
    acts_as_code,
    centred_within,
    indicators,
    words_predict_labels,
)
from leveret._data.columns.sample import (
    Numbers,
    Sample,
    decoded,
    holds_dates,
    holds_numbers,
    numbers_in,
    rows_wanted,
    sample_size,
    spread,
    vectors_in,
)
from leveret._data.dataset import Dataset
from leveret._data.labels.recognition import Labels
from leveret._data.lazy_arrow import pa
from leveret._data.schema import holds_text, is_text
from leveret._data.sources.tables import SampledTable
from leveret._errors import DataError
from leveret._types import ClassName, Layout

# Strings are running text if a sample of 200 has at least 6 words on average.
_STRINGS, _WORDS_OF_PROSE = 200, 6
# A longer vector gets no knots, and is not searched for codes.
MOST_CURVED = 128
# Classes are lopsided if the commonest leaves less than this share of the rows to the others.
_RARE = 0.005
# Measurements, unlike codes, span at most this many steps, and each outer tenth of their range has
# at most this share of the rows.
_MOST_STEPS_OF_MEASUREMENT, _MOST_IN_OUTER_TENTH = 2000, 0.035
# Fewer rows say little about whether values recur.
_ROWS_OF_IDENTIFIERS = 100
# On average a key occurs less than 1.1 times, and a person's name less than 4 times.
_COPIES_OF_IDENTIFIERS, _COPIES_OF_NAMES = 1.1, 4
_SHARE_OF_ONE_SHAPE = 0.9  # of strings that must look like keys, or like names
_NAME_OF_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|key|no|number|index))$|[a-z](Id|ID)$")
_WORD_BREAK = r"(^|$|[\W_]|(?<=[a-z])(?=[A-Z]))"
_TIME_WORDS = "t|(unix|date)?time(stamp)?|date|step|period|second|minute|hour|day|week|month|year"
NAME_OF_TIME = re.compile(rf"{_WORD_BREAK}(?i:({_TIME_WORDS})s?){_WORD_BREAK}")
_AMOUNT_OR_TIME = r"[-+$]?[\d,]*[.,]\d+%?|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(T.*)?|\d\d?:\d\d[\d:.]*"
_CODE_WORD = re.compile(rf"(?!(?:{_AMOUNT_OR_TIME})$)[!-~]+")
# Consecutive integers from here on are more likely Unix times than row numbers.
_EPOCH_SECONDS = 10**9

# "other" has values of any size, such as the counts in a map.
Content: TypeAlias = Literal[
    "nothing", "numbers", "vectors", "dates", "clock", "categories", "strings", "prose", "other"
]
Factors: TypeAlias = dict[ClassName, float]  # the class weights


class ColumnProfile(NamedTuple):
    content: Content
    # By row, with NaN where missing. Times are in seconds. For vectors, positions by rows.
    numbers: Numbers = np.zeros(0)
    is_identifier: bool = False
    codes: tuple[bool, ...] = ()  # for each position, whether its numbers act as categories
    is_in_order: bool = False  # later rows will have later times


class Profile(NamedTuple):
    columns: dict[str, ColumnProfile]  # a matrix is the column ""
    targets: Numbers  # of each row: its number, or the size of its largest cost
    weights: Numbers
    rows: int  # sampled
    total: int | None  # `None` if more are to come
    is_lopsided: bool = False  # nearly all rows have one class


def profile(data: Dataset, layout: Layout, factors: Factors, *, complete: bool) -> Profile:
    """From rows all over the data if it is `complete`, and otherwise from its first."""
    source, wanted = data.source, rows_wanted(layout)
    total = source.total if isinstance(source, SampledTable) else data.size()
    complete = complete and total is not None
    rows = spread(total, wanted) if complete and total else np.arange(min(wanted, total or wanted))
    if isinstance(source, SampledTable):
        rows = source.nearest(rows)
    sample = Sample(data, layout, data.fold.rows[rows] if data.fold else rows)
    count, labels = len(sample.rows), data.labels
    if labels.kind == "classes" and not complete and count == wanted:
        _refuse_too_many_classes(data, layout, sample)
    targets = _test_targets(sample, labels) if complete else None
    if targets is not None and targets.size and (group := data.choice.group):
        # What a group's rows have in common says nothing about the choice among them.
        targets = centred_within(_numbered(_scalars(sample.column(group))), targets)
    profiler = _Profiler(targets, total or count)
    if "matrix" in layout:
        columns = {"": profiler.vectors(sample.matrix())}
    else:
        names = (each["name"] for each in layout["columns"])
        columns = {name: profiler.column(name, sample.column(name)) for name in names}
    # The first target is below 0 for every class but the commonest.
    is_lopsided = (
        targets is not None and labels.kind == "classes" and (targets[:1] < 0).sum() < _RARE * count
    )
    total = total if complete else None
    return Profile(
        columns, *targets_and_weights(sample, labels, factors), count, total, bool(is_lopsided)
    )


def _refuse_too_many_classes(data: Dataset, layout: Layout, first: Sample) -> None:
    """Fails early. Training would reach the limit only after minutes of work."""
    if 2 * len(set(_names(first, data.labels))) < len(first.rows):
        return
    more = Sample(data, layout, np.arange(min(2 * MAX_CLASSES, data.size() or 2 * MAX_CLASSES)))
    if len(set(_names(more, data.labels))) > MAX_CLASSES:
        raise DataError(f"y is past the limit of {MAX_CLASSES} classes; LabelTree takes millions")


def targets_and_weights(
    sample: Sample, labels: Labels, factors: Factors
) -> tuple[Numbers, Numbers]:
    """The `targets` and `weights` of a profile, which are empty if there are none."""
    weights = numbers_in(sample.read_as(labels.weights, "number") if labels.weights else [])
    if factors and (names := _names(sample, labels)):
        weights = np.array([factors.get(name, 1.0) for name in names]) * (
            weights if len(weights) else 1
        )
    if labels.kind == "costs":
        return np.fmax.reduce(np.abs(_costs(sample, labels)), initial=np.nan), weights
    has_numbers = labels.kind == "numbers" and labels.values
    return numbers_in(sample.read_as(labels.values[0], "number") if has_numbers else []), weights


def _costs(sample: Sample, labels: Labels) -> Numbers:
    """The costs or targets, as classes by rows."""
    sides = [sample.read_as(each, "number") for each in labels.values]
    if len(sides) == 1 and sides[0] and hasattr(getattr(sides[0][0], "type", None), "value_field"):
        costs = vectors_in(sides[0])
        return np.zeros((1, 0)) if costs is None else costs
    return np.array([numbers_in(each) for each in sides]) if all(sides) else np.zeros((1, 0))


def _test_targets(sample: Sample, labels: Labels) -> Numbers:
    """The labels as numbers, for the tests in `evidence.py`."""
    if labels.kind in ("numbers", "costs"):
        return indicators(_costs(sample, labels), are_classes=False)
    return indicators(_numbered(_names(sample, labels))[None].astype(float), are_classes=True)


def _numbered(cells: list[Any]) -> Integers:
    codes: dict[object, int] = {}
    return np.array([codes.setdefault(cell, len(codes)) for cell in cells], np.int64)


def _names(sample: Sample, labels: Labels) -> list[Any]:
    """The rows' classes."""
    if len(labels.values) != 1:  # the indicators of a set
        return [str(row) for row in _costs(sample, labels).T.tolist()] if labels.values else []
    cast, given = labels.cast or {}, labels.values[0]
    if (scalar := cast.get("scalar")) in ("number", "boolean") and labels.kind == "classes":
        return _scalars(sample.read_as(given, scalar))
    names = _scalars(sample.per_row(given))
    texts = [name for name in set(names) if isinstance(name, str)]
    spelled = cast.get("names", {})
    forms = {
        text: spelled.get(form, form) for text, form in zip(texts, canonical(texts), strict=True)
    }
    return [forms.get(name, name) for name in names]


def _scalars(chunks: list[Any]) -> list[Any]:
    """The cells as hashable values: a list of labels or an invalid cell becomes a string."""
    cells = (cell for chunk in chunks for cell in _cells(chunk))
    return [cell if isinstance(cell, str | int | float) else str(cell) for cell in cells]


def _cells(chunk: Any) -> list[Any]:
    """Invalid UTF-8 counts as null here. Training reports it, with its row."""
    try:
        return list(chunk.tolist())
    except UnicodeDecodeError:
        return [None] * len(chunk)


class _Profiler(NamedTuple):
    targets: Numbers | None  # `None` if more rows are to come, so that labels prove nothing
    total: int

    def column(self, name: str, chunks: list["pa.Array"]) -> ColumnProfile:
        if not (filled := [each for each in chunks if each.null_count < len(each)]):
            return ColumnProfile("nothing")
        kind = _unwrapped(filled[0].type)
        if pa.types.is_dictionary(kind) or pa.types.is_boolean(kind):
            # The numbers are kept in case the column is declared as a Curve.
            return ColumnProfile("categories", numbers_in([] if holds_text(kind) else chunks))
        if holds_text(kind):
            return self._strings(chunks) if is_text(kind) else ColumnProfile("categories")
        if pa.types.is_time(kind):
            return ColumnProfile("clock")
        if not holds_numbers(kind):
            return self.vectors(vectors_in([decoded(each) for each in chunks]))
        numbers = numbers_in(chunks)
        if np.isnan(numbers).all():
            return ColumnProfile("nothing")
        if holds_dates(kind):
            is_in_order = self.targets is None and is_latest(numbers[-1], numbers)
            return ColumnProfile("dates", numbers, is_in_order=is_in_order)
        is_identifier = pa.types.is_integer(kind) and self._is_row_number(name, numbers)
        return ColumnProfile("numbers", numbers, is_identifier, (self._is_code(numbers),))

    def vectors(self, vectors: Numbers | None) -> ColumnProfile:
        if vectors is None:
            return ColumnProfile("other")
        if len(vectors) > MOST_CURVED:
            if vectors.shape[1] > (wanted := sample_size(len(vectors))):
                vectors = vectors[:, spread(vectors.shape[1], wanted)]
            return ColumnProfile("vectors", vectors)
        return ColumnProfile("vectors", vectors, codes=tuple(map(self._is_code, vectors)))

    def _is_code(self, numbers: Numbers) -> bool:
        known = numbers[np.isfinite(numbers)]
        repeats = len(known) - len(np.unique(known))
        if self.targets is None:
            return look_like_codes(known, repeats)
        return _may_be_codes(known, repeats) and acts_as_code(numbers, self.targets)

    def _is_row_number(self, name: str, numbers: Numbers) -> bool:
        if name == "Unnamed: 0":  # as pandas calls an index that it has saved
            return True
        if np.isnan(numbers).any() or not self._is_nearly_unique(
            len(numbers), len(np.unique(numbers))
        ):
            return False
        counts_up = np.ptp(numbers) < 2 * self.total and numbers.min() < _EPOCH_SECONDS
        is_named = self.targets is not None and _NAME_OF_IDENTIFIER.search(name)
        return bool(is_named or (counts_up and not NAME_OF_TIME.search(name)))

    def _strings(self, chunks: list["pa.Array"]) -> ColumnProfile:
        count = sum(map(len, chunks))
        cells = [cell for each in chunks for cell in _cells(each[:_STRINGS])][:_STRINGS]
        if count > _STRINGS and self.targets is not None:
            cells = [cell for each in chunks for cell in _cells(each)]
        some = [cell for cell in cells[:: max(1, len(cells) // _STRINGS)] if isinstance(cell, str)]
        # Scripts without spaces take three bytes a character, and about two characters a word.
        words = sum(len(each.split()) + (len(each.encode()) - len(each)) // 4 for each in some)
        if words >= _WORDS_OF_PROSE * max(len(some), 1):
            return ColumnProfile("prose")
        return ColumnProfile("strings", is_identifier=self._are_identifiers(cells, some))

    def _are_identifiers(self, cells: list[Any], some: list[str]) -> bool:
        """Whether these are keys or people's names, whose words say nothing about the labels."""
        if self.targets is None:
            return False
        filled = [cell for cell in cells if cell is not None]
        count, distinct = len(filled), len(set(filled))
        shapes = ((_CODE_WORD.fullmatch, _COPIES_OF_IDENTIFIERS), (_is_name, _COPIES_OF_NAMES))
        return any(
            sum(map(bool, map(fits, some))) >= _SHARE_OF_ONE_SHAPE * len(some)
            and self._is_nearly_unique(count, distinct, copies)
            for fits, copies in shapes
        ) and not words_predict_labels(cells, self.targets)

    def _is_nearly_unique(
        self, count: int, distinct: int, copies: float = _COPIES_OF_IDENTIFIERS
    ) -> bool:
        """Estimates from a sample whether values occur under `copies` times each."""
        # Each copy of a sampled value is in the sample with a chance of its share of the rows.
        repeats = 2 * (count - distinct) * self.total
        return count >= _ROWS_OF_IDENTIFIERS and repeats < (copies - 1) * count**2


def _unwrapped(kind: "pa.DataType") -> "pa.DataType":
    """The type of the values within runs, extensions, and dictionaries of lists."""
    if pa.types.is_run_end_encoded(kind) or pa.types.is_dictionary(kind):
        inner = _unwrapped(kind.value_type)
        return inner if pa.types.is_run_end_encoded(kind) or pa.types.is_nested(inner) else kind
    return _unwrapped(kind.storage_type) if hasattr(kind, "storage_type") else kind


def _is_name(cell: str) -> bool:
    words = cell.split()
    return 2 <= len(words) <= 4 and words[0][0].isupper() and words[-1][0].isupper()


def look_like_codes(numbers: Numbers, repeats: int) -> bool:
    """Guesses without labels. Mistaking a measurement for a code costs far less than the reverse,
    so only a bell shape over a short range counts as a measurement."""
    if not _may_be_codes(numbers, repeats):
        return False
    tenths = np.histogram(numbers, 10)[0] / len(numbers)
    steps = np.ptp(numbers) / np.diff(np.unique(numbers)).min()
    return bool(
        steps > _MOST_STEPS_OF_MEASUREMENT or max(tenths[0], tenths[-1]) > _MOST_IN_OUTER_TENTH
    )


def _may_be_codes(numbers: Numbers, repeats: int) -> bool:
    """Whether the numbers recur, and are whole or evenly spaced."""
    if not repeats or len(distinct := np.unique(numbers)) < 2:
        return False
    steps = (gaps := np.diff(distinct)) / gaps.min()
    return bool((distinct == distinct.round()).all() or abs(steps - steps.round()).max() < 1e-4)


def is_latest(time: float, times: Numbers) -> bool:
    """Whether under 1% of the `times` are later."""
    return bool((times > time).mean() < 0.01)
