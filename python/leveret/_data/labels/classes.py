"""How the cells of a column of labels become a model's classes."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from leveret._core import canonical, distinct_labels, type_columns
from leveret._data.extensions import plain_array
from leveret._data.labels.recognition import Labels
from leveret._data.lazy_arrow import pa
from leveret._data.schema import holds_text, is_text
from leveret._data.sources.tables import FileFacts
from leveret._types import ClassCast, ClassName, Scalar

# What may separate the labels in a cell. Those that are rarer within a label come first.
_SEPARATORS = "|;,"
_BRACKETS = ("[", "{", "('", '("', "()", "set()", *(f"({digit}" for digit in range(10)))

Batches: TypeAlias = Callable[[], Iterable["pa.RecordBatch"]]


def class_cast(classes: Sequence[ClassName], *, has_sets: bool) -> ClassCast:
    """How the core is to read labels, for a model with these sorted classes."""
    texts = [name for name in classes if isinstance(name, str)]
    cast: ClassCast = {"scalar": _scalar_of(classes), "names": _spellings(texts)}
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
    """How the core is to read labels, for a new model whose arguments name `classes`.

    If `splits` is true, any separator in a cell splits it. Otherwise a label may have a comma in
    it, so cells are split only if their parts also occur alone.
    """
    if labels.kind not in ("classes", "sets") or len(labels.values) != 1:
        return None

    def arrays() -> Iterable["pa.Array"]:
        if isinstance(given := labels.values[0], str):
            return (batch[given] for batch in batches())
        return [plain_array(given.values)] if hasattr(given.values, "type") else []

    def distinct(separators: str | None) -> list[str]:
        found = (distinct_labels(own, separators) for own in arrays() if holds_text(own.type))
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
        cast["names"] = _spellings(_spelled_one_way(texts))
        cast["scalar"] = _written_type(texts) if texts and is_written else _scalar_of(sorted(texts))
    return cast


def separators_of(cells: list[str], *, splits: bool) -> str | None:
    """The characters that separate labels in these distinct cells, or `None` for none."""
    filled = [cell for cell in map(str.strip, cells) if cell]
    if len(filled) > 1 and all(cell.startswith(_BRACKETS) for cell in filled):
        return ""  # written lists, such as ['a', 'b'], which the core parses
    alone, joined = set(filled), "".join(filled)
    for separator in (own for own in _SEPARATORS if own in joined):
        several = [cell.split(separator) for cell in filled if separator in cell]
        # The parts of `Smith, J` are no labels by themselves.
        are_known = sum(alone.issuperset(map(str.strip, parts)) for parts in several)
        if splits or 2 * are_known >= len(several):
            return separator
    return _SEPARATORS if splits else None


def _written_type(texts: list[str]) -> Scalar | None:
    """Whether the labels in a text file are all integers or all booleans."""
    batch = pa.record_batch({"": pa.array(texts, pa.large_string())})
    return type_columns([batch], [{"name": "", "encoding": {"kind": "category"}}], {})[0][0]


def _scalar_of(classes: Sequence[ClassName]) -> Scalar | None:
    """The type to cast labels to. Numbers become text only if some class starts with a digit."""
    if not len(classes):
        return None
    if not isinstance(classes[0], str):
        return "boolean" if isinstance(classes[0], bool) else "number"
    digits = bisect_left(classes, "0")
    return "text" if digits < len(classes) and str(classes[digits])[:1].isdigit() else None


def _spelled_one_way(texts: list[str]) -> list[str]:
    """Leaves out labels with several spellings, which get their canonical form."""
    forms = canonical(texts)
    counts = Counter(forms)
    return [text for text, form in zip(texts, forms, strict=True) if counts[form] == 1]


def _spellings(names: list[str]) -> dict[str, str]:
    """Maps canonical forms back to the spelling in `y`, as in {"<=50K": " <=50K"}."""
    pairs = list(zip(names, canonical(names), strict=True))
    unusual = {form: name for name, form in pairs if name != form}
    return unusual | {name: name for name, form in pairs if form in unusual}
