"""How the cells of a column of labels become a model's classes."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from leveret._core import canonical, distinct_labels, type_columns
from leveret._data.extensions import plain_array
from leveret._data.labels.recognition import Labels
from leveret._data.lazy_arrow import pa
from leveret._data.schema import is_text
from leveret._data.sources.tables import FileFacts
from leveret._types import ClassCast, ClassName, Scalar

# What may stand between the labels in one cell. The earlier ones are the rarer within a label.
_SEPARATORS = "|;,"
_BRACKETS = ("[", "{", "('", '("', "()", "set()", *(f"({digit}" for digit in range(10)))

Batches: TypeAlias = Callable[[], Iterable["pa.RecordBatch"]]


def class_cast(classes: Sequence[ClassName], *, has_sets: bool) -> ClassCast:
    """For a model with these sorted classes."""
    texts = [name for name in classes if isinstance(name, str)]
    cast: ClassCast = {"scalar": _scalar_of(classes), "names": _as_spelled(texts)}
    if has_sets:
        joined = "".join(texts)
        cast["separators"] = "".join(own for own in _SEPARATORS if own not in joined)
        cast["names"] |= {name: name for name in texts if name.startswith(_BRACKETS)}
    return cast


def first_class_cast(
    labels: Labels,
    batches: Batches,
    classes: list[ClassName],
    file: FileFacts | None,
    *,
    splits: bool,
) -> ClassCast | None:
    """For a fresh model, whose arguments name these `classes`.

    An estimator of sets that `splits` takes any separator in a cell as such. One that also learns
    single labels, which may have commas in them, needs evidence.
    """
    if labels.kind not in ("classes", "sets") or len(labels.values) != 1:
        return None

    def arrays() -> Iterable["pa.Array"]:
        if isinstance(given := labels.values[0], str):
            return (batch[given] for batch in batches())
        return [plain_array(given.values)] if hasattr(given.values, "type") else []

    def distinct(separators: str | None) -> list[str]:
        found = (distinct_labels(own, separators) for own in arrays() if _has_text(own.type))
        return list(dict.fromkeys(label for own in found for label in own))

    cast, texts = class_cast(sorted(classes, key=str), has_sets=False), distinct(None)
    is_written = bool(file and not file.has_types() and isinstance(labels.values[0], str))
    has_cells = labels.kind == "sets" and any(is_text(own.type) for own in arrays())
    if has_cells and (separators := separators_of(texts, splits=splits)) is not None:
        declared = "".join(name for name in classes if isinstance(name, str))
        cast["separators"] = "".join(own for own in separators if own not in declared)
        cells, texts = texts, distinct(cast["separators"])
        is_written |= set(canonical(texts)) != set(filter(None, canonical(cells)))
    if not classes:
        cast["names"] = _as_spelled(_with_one_spelling(texts))
        if texts and is_written:
            cast["scalar"] = written_scalar(texts)
        elif texts:
            cast["scalar"] = _scalar_of(sorted(texts))
    return cast


def separators_of(cells: list[str], *, splits: bool) -> str | None:
    """What these different cells are to be split at, or `None` if each is one label."""
    filled = [cell for cell in map(str.strip, cells) if cell]
    if len(filled) > 1 and all(cell.startswith(_BRACKETS) for cell in filled):
        return ""
    alone, joined = set(filled), "".join(filled)
    for separator in (own for own in _SEPARATORS if own in joined):
        several = [cell.split(separator) for cell in filled if separator in cell]
        # The parts of `Smith, J` are no labels by themselves.
        are_known = sum(alone.issuperset(map(str.strip, parts)) for parts in several)
        if splits or 2 * are_known >= len(several):
            return separator
    return _SEPARATORS if splits else None


def written_scalar(texts: list[str]) -> Scalar | None:
    """Whether classes that had to be written as strings are integers or booleans."""
    batch = pa.record_batch({"": pa.array(texts, pa.large_string())})
    return type_columns([batch], [{"name": "", "encoding": {"kind": "category"}}], {})[0][0]


def _has_text(kind: "pa.DataType") -> bool:
    return is_text(kind) or (hasattr(kind, "value_type") and _has_text(kind.value_type))


def _scalar_of(classes: Sequence[ClassName]) -> Scalar | None:
    """Numbers stand for classes of text only if some of those are numbers too."""
    if not len(classes) or not isinstance(classes[0], str):
        return ("boolean" if isinstance(classes[0], bool) else "number") if len(classes) else None
    digits = bisect_left(classes, "0")
    return "text" if digits < len(classes) and str(classes[digits])[:1].isdigit() else None


def _with_one_spelling(texts: list[str]) -> list[str]:
    """A label that is written in several ways gets its canonical name."""
    forms = canonical(texts)
    counts = Counter(forms)
    return [text for text, form in zip(texts, forms, strict=True) if counts[form] == 1]


def _as_spelled(names: list[str]) -> dict[str, str]:
    """Classes keep the names that `y` had, since programs compare the answers with those."""
    forms = zip(names, canonical(names), strict=True)
    unusual = {form: name for name, form in forms if name != form}
    if not unusual:
        return {}
    kept = [name for name, form in zip(names, canonical(names), strict=True) if form in unusual]
    return unusual | {name: name for name in kept}
