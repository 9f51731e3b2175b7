"""Noticing sentences given as VW text to a model whose own tokeniser made its features."""

import re
from contextlib import suppress

from leveret._core import Model
from leveret._data.sources.recognition import Data, VWData
from leveret._spec.diagnostics import CURVES_ON_TEXT
from leveret._spec.warnings import warn
from leveret._types import Column, Layout, Scanned, TextInput

_PUNCTUATED = re.compile(r"""\w[.,;?!'")]|['"(]\w""")
_SHARE_OF_RAW_WORDS = 0.02
# A column without a spec also has its short cells as they are written.
_WORDS_OF_A_SENTENCE = 3


class _EnoughError(Exception):
    pass


def warn_of_raw_text(model: Model, layout: Layout | None, source: Data) -> None:
    if isinstance(source, VWData) and (curves := layout and model.effects(0)):
        warn(CURVES_ON_TEXT.format(name=curves[0].name))
        return
    columns = [
        each for each in (layout or {}).get("columns", ()) if _kind(each) in ("text", "words")
    ]
    if not columns or not isinstance(source, VWData):
        return
    names, rows = _first_features(model, source) if source.replayable else ([], 0)
    if column := next((each for each in columns if _differs(each, names, rows)), None):
        warn(
            f"the model splits column {column['name']!r} into words and n-grams itself, but VW "
            "text is taken as written, so many features will not match; give the sentences as a "
            "table or a list of strings"
        )


def _kind(column: Column) -> str | None:
    return (column.get("encoding") or {}).get("kind")


def _first_features(model: Model, source: VWData) -> tuple[list[str], int]:
    """The names of the features of the first batch, and its number of rows."""
    batches: list[Scanned] = []

    def keep(batch: Scanned) -> None:
        batches.append(batch)
        raise _EnoughError

    with suppress(_EnoughError):
        model.scan(TextInput(source.path), 1, keep, features=True, names=True)
    return (batches[0].names, len(batches[0].places)) if batches else ([], 0)


def _differs(column: Column, names: list[str], rows: int) -> bool:
    """Whether the column's encoder would have made other features of these words."""
    encoding = column.get("encoding") or {}
    if encoding.get("ngrams", 1) != 1 or encoding.get("char_ngrams"):
        return True
    parts = (name.rpartition("^") for name in names if "*" not in name and name != "Constant")
    words = [word for space, _, word in parts if space.strip() == column["name"]]
    if _kind(column) == "words" and len(words) < _WORDS_OF_A_SENTENCE * rows:
        return False
    folds = encoding.get("lowercase", True)
    raw = sum(bool((folds and word != word.lower()) or _PUNCTUATED.search(word)) for word in words)
    return raw > _SHARE_OF_RAW_WORDS * len(words)
