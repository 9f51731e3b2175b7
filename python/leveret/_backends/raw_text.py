"""Warning when a model that tokenises its text columns is given raw sentences as VW text."""

import re
from typing import cast

from leveret._core import Model
from leveret._data.sources.tables import Data, VWData
from leveret._spec.diagnostics import CURVES_ON_TEXT
from leveret._spec.warnings import warn
from leveret._types import Column, Layout, Scanned, TextInput

_PUNCTUATED = re.compile(r"""\w[.,;?!'")]|['"(]\w""")
# Text is raw if more than this share of its words have capitals or punctuation.
_SHARE_OF_RAW_WORDS = 0.02
# Shorter cells of an undeclared column are also features as written, so they would match.
_WORDS_OF_A_SENTENCE = 3


def warn_of_raw_text(model: Model, layout: Layout | None, source: Data) -> None:
    if not (layout and isinstance(source, VWData)):
        return
    if curves := model.effects(0):
        return warn(CURVES_ON_TEXT.format(name=curves[0].name))
    encoded = (each for each in layout.get("columns", ()) if each.get("encoding"))
    columns = [each for each in encoded if (each["encoding"] or {})["kind"] in ("text", "words")]
    names, rows = _first_features(model, source) if columns and source.replayable else ([], 0)
    if column := next((each for each in columns if _differs(each, names, rows)), None):
        warn(
            f"the model splits column {column['name']!r} into words and n-grams itself, but VW "
            "text is taken as written, so many features will not match; give the sentences as a "
            "table or a list of strings"
        )


def _first_features(model: Model, source: VWData) -> tuple[list[str], int]:
    """The names of the features of the first batch, and its number of rows."""

    def stop(batch: Scanned) -> None:
        raise StopIteration((batch.names, len(batch.places)))

    try:
        model.scan(TextInput(source.path), 1, stop, features=True, names=True)
    except StopIteration as first:
        return cast(tuple[list[str], int], first.value)
    return [], 0


def _differs(column: Column, names: list[str], rows: int) -> bool:
    """Whether tokenising these words, as the model does for this column, would change them."""
    encoding = column.get("encoding") or {}
    if encoding.get("ngrams", 1) != 1 or encoding.get("char_ngrams"):
        return True
    parts = (name.rpartition("^") for name in names if "*" not in name and name != "Constant")
    words = [word for space, _, word in parts if space.strip() == column["name"]]
    if encoding["kind"] == "words" and len(words) < _WORDS_OF_A_SENTENCE * rows:
        return False
    folds = encoding.get("lowercase", True)
    raw = sum(bool((folds and word != word.lower()) or _PUNCTUATED.search(word)) for word in words)
    return raw > _SHARE_OF_RAW_WORDS * len(words)
