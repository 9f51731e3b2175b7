"""What the columns, the labels and the weights of the first data hold."""

import re
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from leveret._core import MAX_CLASSES, canonical
from leveret._data.arrays import Integers
from leveret._data.columns.evidence import acts_as_code, centred_within, indicators, words_tell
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
from leveret._data.conversion import holds_text
from leveret._data.dataset import Dataset
from leveret._data.labels.recognition import Labels
from leveret._data.lazy_arrow import pa
from leveret._errors import DataError
from leveret._types import ClassName, Layout

# Strings are running text if so many of them have so many words on average.
_STRINGS, _WORDS_OF_PROSE = 200, 6
# A wider vector has no knots and no codes.
MOST_CURVED = 128
_RARE = 0.005
# Amounts span at most so many steps, and have so few rows in the tenth of that span at either end.
_STEPS_OF_AMOUNTS, _ENDS_OF_BELLS = 2000, 0.035
# Fewer rows say little about whether values recur.
_ROWS_OF_IDENTIFIERS = 100
# An identifier's values occur less often than this, on average.
_COPIES_OF_IDENTIFIERS, _COPIES_OF_NAMES = 1.1, 4
_NAME_OF_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|key|no|number|index))$|[a-z](Id|ID)$")
_NAME_OF_TIME = re.compile(
    r"(?i)(^|[\W_])(t|time|step|period|second|minute|hour|day|week|month|year)s?($|[\W_])"
)
_AMOUNT_OR_TIME = r"[-+$]?[\d,]*[.,]\d+%?|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(T.*)?|\d\d?:\d\d[\d:.]*"
_CODE_WORD = re.compile(rf"(?!(?:{_AMOUNT_OR_TIME})$)[!-~]+")
# From here on, integers that count up are more likely a clock.
_EPOCH_SECONDS = 10**9

# "other" has values of any size, such as the counts in a map.
Content: TypeAlias = Literal[
    "nothing", "numbers", "vectors", "dates", "clock", "categories", "strings", "prose", "other"
]
Factors: TypeAlias = dict[ClassName, float]  # the class weights


class ColumnProfile(NamedTuple):
    content: Content
    # Row by row, with NaN where one is missing. Times are seconds. Vectors have a line each.
    numbers: Numbers = np.zeros(0)
    is_identifier: bool = False
    codes: tuple[bool, ...] = ()  # for each line of numbers, whether they act as categories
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
    total, wanted = data.size(), rows_wanted(layout)
    complete = complete and total is not None
    rows = spread(total, wanted) if complete and total else np.arange(min(wanted, total or wanted))
    sample = Sample(data, layout, data.fold.rows[rows] if data.fold else rows)
    count, labels = len(sample.rows), data.labels
    if labels.kind == "classes" and not complete and count == wanted:
        _refuse_too_many_classes(data, layout, sample)
    answers = _answers(sample, labels) if complete else None
    if answers is not None and answers.size and (group := data.choice.group):
        # What a group's rows have in common says nothing about the choice among them.
        answers = centred_within(_numbered(_scalars(sample.column(group))), answers)
    reader = _Reader(answers, total or count)
    if "matrix" in layout:
        columns = {"": reader.vectors(sample.matrix())}
    else:
        names = (each["name"] for each in layout["columns"])
        columns = {name: reader.column(name, sample.column(name)) for name in names}
    # The first line of the answers is above 0 for the commonest class.
    is_lopsided = (
        answers is not None and labels.kind == "classes" and (answers[:1] < 0).sum() < _RARE * count
    )
    return Profile(
        columns,
        *sizes(sample, labels, factors),
        count,
        total if complete else None,
        bool(is_lopsided),
    )


def _refuse_too_many_classes(data: Dataset, layout: Layout, first: Sample) -> None:
    """Training would meet the limit too, but only after minutes of learning so many classes."""
    if 2 * len(set(_names(first, data.labels))) < len(first.rows):
        return
    more = Sample(data, layout, np.arange(min(2 * MAX_CLASSES, data.size() or 2 * MAX_CLASSES)))
    if len(set(_names(more, data.labels))) > MAX_CLASSES:
        raise DataError(f"y is past the limit of {MAX_CLASSES} classes; LabelTree takes millions")


def sizes(sample: Sample, labels: Labels, factors: Factors) -> tuple[Numbers, Numbers]:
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
    """Class by class."""
    sides = [sample.read_as(each, "number") for each in labels.values]
    if len(sides) == 1 and sides[0] and hasattr(getattr(sides[0][0], "type", None), "value_field"):
        costs = vectors_in(sides[0])
        return np.zeros((1, 0)) if costs is None else costs
    return np.array([numbers_in(each) for each in sides]) if all(sides) else np.zeros((1, 0))


def _answers(sample: Sample, labels: Labels) -> Numbers:
    """A few lines of numbers that stand for the rows' labels."""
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
    names = _scalars(sample.beside(given))
    texts = [name for name in set(names) if isinstance(name, str)]
    spelled = cast.get("names", {})
    forms = {
        text: spelled.get(form, form) for text, form in zip(texts, canonical(texts), strict=True)
    }
    return [forms.get(name, name) for name in names]


def _scalars(chunks: list[Any]) -> list[Any]:
    """A set of labels, or a cell that training will refuse, is text."""
    cells = (cell for chunk in chunks for cell in _cells(chunk))
    return [cell if isinstance(cell, str | int | float) else str(cell) for cell in cells]


def _cells(chunk: Any) -> list[Any]:
    """Invalid text is for training to refuse."""
    try:
        return list(chunk.tolist())
    except UnicodeDecodeError:
        return [None] * len(chunk)


class _Reader(NamedTuple):
    answers: Numbers | None  # `None` if more rows are to come, which may tell another story
    total: int

    def column(self, name: str, chunks: list["pa.Array"]) -> ColumnProfile:
        types = pa.types
        if not (filled := [each for each in chunks if each.null_count < len(each)]):
            return ColumnProfile("nothing")
        kind = item = _unwrapped(filled[0].type)
        while hasattr(item, "value_type"):  # of lists and dictionaries
            item = _unwrapped(item.value_type)
        if types.is_dictionary(kind) or types.is_boolean(kind):
            # Declared as a curve, it has numbers after all.
            return ColumnProfile("categories", numbers_in([] if holds_text(item) else chunks))
        if holds_text(item):
            return self._strings(chunks) if kind == item else ColumnProfile("categories")
        if types.is_time(kind):
            return ColumnProfile("clock")
        if not holds_numbers(kind):
            return self.vectors(vectors_in([decoded(each) for each in chunks]))
        numbers = numbers_in(chunks)
        if np.isnan(numbers).all():
            return ColumnProfile("nothing")
        if holds_dates(kind):
            is_in_order = self.answers is None and is_latest(numbers[-1], numbers)
            return ColumnProfile("dates", numbers, is_in_order=is_in_order)
        is_identifier = types.is_integer(kind) and self._numbers_the_rows(name, numbers)
        return ColumnProfile("numbers", numbers, is_identifier, (self._is_code(numbers),))

    def vectors(self, vectors: Numbers | None) -> ColumnProfile:
        if vectors is None:
            return ColumnProfile("other")
        if len(vectors) > MOST_CURVED:
            rows = spread(vectors.shape[1], sample_size(len(vectors)))
            return ColumnProfile("vectors", vectors[:, rows])
        return ColumnProfile("vectors", vectors, codes=tuple(map(self._is_code, vectors)))

    def _is_code(self, numbers: Numbers) -> bool:
        known = numbers[np.isfinite(numbers)]
        repeats = len(known) - len(np.unique(known))
        if self.answers is None:
            return look_like_codes(known, repeats)
        return _may_be_codes(known, repeats) and acts_as_code(numbers, self.answers)

    def _numbers_the_rows(self, name: str, numbers: Numbers) -> bool:
        if name == "Unnamed: 0":  # as pandas calls an index that it has saved
            return True
        if np.isnan(numbers).any() or not self._is_rare(len(numbers), len(np.unique(numbers))):
            return False
        counts_up = np.ptp(numbers) < 2 * self.total and numbers.min() < _EPOCH_SECONDS
        is_named = self.answers is not None and _NAME_OF_IDENTIFIER.search(name)
        return bool(is_named or (counts_up and not _NAME_OF_TIME.search(name)))

    def _strings(self, chunks: list["pa.Array"]) -> ColumnProfile:
        count = sum(map(len, chunks))
        cells = [cell for each in chunks for cell in _cells(each[:_STRINGS])][:_STRINGS]
        if count > _STRINGS and self.answers is not None:
            cells = [cell for each in chunks for cell in _cells(each)]
        some = [cell for cell in cells[:: max(1, len(cells) // _STRINGS)] if isinstance(cell, str)]
        # Scripts without spaces take three bytes a character, and about two characters a word.
        words = sum(len(each.split()) + (len(each.encode()) - len(each)) // 4 for each in some)
        if words >= _WORDS_OF_PROSE * max(len(some), 1):
            return ColumnProfile("prose")
        return ColumnProfile("strings", is_identifier=self._name_the_rows(cells, some))

    def _name_the_rows(self, cells: list[Any], some: list[str]) -> bool:
        """Whether these are keys or people's names, whose words say nothing about the labels."""
        if self.answers is None:
            return False
        filled = [cell for cell in cells if cell is not None]
        count, distinct = len(filled), len(set(filled))
        shapes = ((_CODE_WORD.fullmatch, _COPIES_OF_IDENTIFIERS), (_is_name, _COPIES_OF_NAMES))
        return any(
            sum(map(bool, map(fits, some))) >= 0.9 * len(some)
            and self._is_rare(count, distinct, copies)
            for fits, copies in shapes
        ) and not words_tell(cells, self.answers)

    def _is_rare(self, count: int, distinct: int, copies: float = _COPIES_OF_IDENTIFIERS) -> bool:
        """Whether the values of so many sampled rows occur less than `copies` times in all."""
        # Each copy of a sampled value is in the sample with a chance of its share of the rows.
        repeats = 2 * (count - distinct) * self.total
        return count >= _ROWS_OF_IDENTIFIERS and repeats < (copies - 1) * count**2


def _unwrapped(kind: "pa.DataType") -> "pa.DataType":
    """The type of the values within runs, extensions, and dictionaries of lists."""
    types = pa.types
    if types.is_run_end_encoded(kind) or types.is_dictionary(kind):
        inner = _unwrapped(kind.value_type)
        return inner if types.is_run_end_encoded(kind) or types.is_nested(inner) else kind
    return _unwrapped(kind.storage_type) if hasattr(kind, "storage_type") else kind


def _is_name(cell: str) -> bool:
    words = cell.split()
    return 2 <= len(words) <= 4 and words[0][0].isupper() and words[-1][0].isupper()


def look_like_codes(numbers: Numbers, repeats: int) -> bool:
    """For rows whose labels cannot tell yet. Amounts taken for codes lose far less than codes
    taken for amounts, so only a bell shape over a short range counts against them."""
    if not _may_be_codes(numbers, repeats):
        return False
    tenths = np.histogram(numbers, 10)[0] / len(numbers)
    steps = np.ptp(numbers) / np.diff(np.unique(numbers)).min()
    return bool(steps > _STEPS_OF_AMOUNTS or max(tenths[0], tenths[-1]) > _ENDS_OF_BELLS)


def _may_be_codes(numbers: Numbers, repeats: int) -> bool:
    """Whether the numbers recur, and are whole in some unit. Only labels can tell more."""
    if not repeats or len(distinct := np.unique(numbers)) < 2:
        return False
    steps = (gaps := np.diff(distinct)) / gaps.min()
    return bool((distinct == distinct.round()).all() or abs(steps - steps.round()).max() < 1e-4)


def is_latest(time: float, times: Numbers) -> bool:
    return bool((times > time).mean() < 0.01)
