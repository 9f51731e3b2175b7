"""Matching the column names that a model wants with those of a table, and spotting typos."""

import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple

from leveret._data.lazy_arrow import pa
from leveret._errors import DataError

# pandas' and Dask's names for an unnamed index. Other readers keep the name, but no metadata.
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_SPACING, _DIGITS = re.compile(r"[\s_\ufeff\u200b-]"), re.compile(r"\d+")
_MOST_LISTED, _MOST_COMPARED = 20, 1000  # names in a message, and in the search for a suggestion
# Short names often differ on purpose: in any one letter (min, mid), or in the first (rate, date).
_SHORTEST_WITH_TYPO, _SHORTEST_WITH_TYPO_AT_START = 4, 6
# With more features than this, of which a row has few, the keys are words and not field names.
_MOST_FIELDS = 100
# Matches are cached, since a service gets the same few sets of keys again and again.
_CACHE_SIZE = 256


class Wanted(NamedTuple):
    """The names that a call looks for among the columns."""

    features: tuple[str, ...] = ()
    others: tuple[str, ...] = ()  # labels, weights, groups, and what is left out


def index_columns(names: Iterable[str], schema: "pa.Schema | None") -> set[str]:
    """The columns that were a frame's index."""
    found = set(filter(_UNNAMED_INDEX.fullmatch, names))
    if schema is not None and (notes := (schema.metadata or {}).get(b"pandas")):
        with suppress(ValueError, KeyError, TypeError):
            found.update(name for name in json.loads(notes)["index_columns"] if type(name) is str)
    return found


def listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_LISTED
    return ", ".join(map(repr, names[:_MOST_LISTED])) + (f" and {more} more" if more > 0 else "")


def normalized(name: str) -> str:
    """The form in which names are compared: "Unit Price" and "unit_price" are "unitprice"."""
    return _SPACING.sub("", unicodedata.normalize("NFKC", name).casefold())


@lru_cache(_CACHE_SIZE)
def other_spellings(wanted: Wanted, found: tuple[str, ...]) -> dict[str, list[str]]:
    """The found names that match exactly one wanted name, as in {"amount": ["Amount"]}."""
    names = {*wanted.features, *wanted.others}
    meanings: dict[str, str | None] = {"": None}  # None if ambiguous
    for name in () if names.issuperset(found) else names:
        form = normalized(name)
        meanings[form] = None if form in meanings else name
    spellings: dict[str, list[str]] = {}
    for other in found:
        if other not in names and (meant := meanings.get(normalized(other))):
            spellings.setdefault(meant, []).append(other)
    return spellings


def renamed(wanted: Wanted, found: list[str]) -> list[str]:
    """`found`, with each absent wanted name in place of its only other spelling."""
    present = set(found)
    if present.issuperset(wanted.features) and present.issuperset(wanted.others):
        return found
    spellings = other_spellings(wanted, tuple(found)).items()
    names = {own[0]: name for name, own in spellings if len(own) == 1 and name not in present}
    return [names.get(name, name) for name in found]


def is_vocabulary(wanted: Wanted, keys_in_a_row: int) -> bool:
    """Whether the keys are words, among which `Cat` and `cats` are no typos of `cat`."""
    return len(wanted.features) > max(_MOST_FIELDS, 2 * keys_in_a_row)


@lru_cache(_CACHE_SIZE)
def near_misses(wanted: Wanted, found: tuple[str, ...]) -> list[tuple[str, str]]:
    """The pairs of a feature and an unknown key that looks like a typo of it."""
    known = {*wanted.features, *wanted.others}
    known.update(*other_spellings(wanted, found).values())
    unknown = [(name, normalized(name)) for name in found if name not in known]
    features = [(name, normalized(name)) for name in wanted.features] if unknown else []
    return [(name, key) for key, typed in unknown for name, own in features if _is_typo(own, typed)]


def _is_typo(right: str, typed: str) -> bool:
    """One letter added, dropped or changed, or the letters reordered. `x1` is no typo of `x2`."""
    if abs(len(right) - len(typed)) > 1 or _DIGITS.findall(right) != _DIGITS.findall(typed):
        return False
    if len(right) < _SHORTEST_WITH_TYPO_AT_START and right[:1] != typed[:1]:
        return False
    if len(right) >= _SHORTEST_WITH_TYPO - 1 and sorted(right) == sorted(typed):
        return True
    shorter, longer = sorted((right, typed), key=len)
    at = next((at for at, own in enumerate(shorter) if own != longer[at]), len(shorter))
    rest = shorter[at + (len(shorter) == len(longer)) :]
    return len(longer) >= _SHORTEST_WITH_TYPO and rest == longer[at + 1 :]


def missing_column(name: str, found: Sequence[str], row: int, advice: str = "") -> DataError:
    """The message suggests similar names, or if there are none ends with the `advice`."""
    close = get_close_matches(name := str(name), found[:_MOST_COMPARED])
    close += [own for own in found if normalized(own) == normalized(name) and own not in close]
    hint = f". Did you mean {' or '.join(map(repr, close))}?" if close else advice
    cause = f"the column is missing; found {listed(found) or 'no columns'}{hint}"
    return DataError(cause, column=name, row=row)


def unknown_name(argument: str, name: str, found: Sequence[str]) -> DataError:
    cause = f"it is named in {argument}, but {missing_column(name, found, 0).cause}"
    return DataError(cause, column=name)
