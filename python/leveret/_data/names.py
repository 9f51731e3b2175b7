"""What the names of columns tell."""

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

# What pandas and Dask call an index without a name. Other readers keep it, and lose the metadata.
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_SPACING, _DIGITS = re.compile(r"[\s_\ufeff\u200b-]"), re.compile(r"\d+")
_MOST_LISTED, _MOST_COMPARED = 20, 1000
# Shorter names differ by a letter on purpose, as `min` and `mid` do, or by their first, as
# `rate` and `date` do.
_SHORTEST_MISTYPED, _SHORTEST_WITH_ANY_SLIP = 4, 6
# With more features than this, of which a row has few, keys are words and not fields.
_MOST_FIELDS = 100
# A service gets the same few sets of keys again and again.
_REMEMBERED = 256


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


def bare(name: str) -> str:
    """The form in which names are compared: without case, accents' encoding or spacing."""
    return _SPACING.sub("", unicodedata.normalize("NFKC", name).casefold())


@lru_cache(_REMEMBERED)
def other_spellings(wanted: Wanted, found: tuple[str, ...]) -> dict[str, list[str]]:
    """For each wanted name, the found ones that can only mean it, other than itself."""
    names = dict.fromkeys((*wanted.features, *wanted.others))
    if not (strangers := [name for name in found if name not in names]):
        return {}
    meanings: dict[str, list[str]] = {}
    for name in names:
        meanings.setdefault(bare(name), []).append(name)
    spellings: dict[str, list[str]] = {}
    for stranger in strangers:
        if len(meant := meanings.get(bare(stranger), [])) == 1 and bare(stranger):
            spellings.setdefault(meant[0], []).append(stranger)
    return spellings


def renamed(wanted: Wanted, found: list[str]) -> list[str]:
    """The columns, with a wanted name for each that is the only one to stand for it."""
    present = set(found)
    if present.issuperset(wanted.features) and present.issuperset(wanted.others):
        return found
    spellings = other_spellings(wanted, tuple(found)).items()
    names = {own[0]: name for name, own in spellings if len(own) == 1 and name not in present}
    return [names.get(name, name) for name in found]


def is_vocabulary(wanted: Wanted, keys_in_a_row: int) -> bool:
    """Among keys that are words, `Cat` and `cats` are to be expected beside `cat`."""
    return len(wanted.features) > max(_MOST_FIELDS, 2 * keys_in_a_row)


@lru_cache(_REMEMBERED)
def near_misses(wanted: Wanted, found: tuple[str, ...]) -> list[tuple[str, str]]:
    """Each feature with an unknown key that is one slip of the fingers away from it."""
    known = {*wanted.features, *wanted.others}
    known.update(*other_spellings(wanted, found).values())
    strangers = [(name, bare(name)) for name in found if name not in known]
    features = [(name, bare(name)) for name in wanted.features] if strangers else []
    return [(name, key) for key, slip in strangers for name, own in features if _is_slip(own, slip)]


def _is_slip(right: str, typed: str) -> bool:
    """One letter more, less or changed, or the same ones in another order. `x1` is not `x2`."""
    if abs(len(right) - len(typed)) > 1 or _DIGITS.findall(right) != _DIGITS.findall(typed):
        return False
    if len(right) < _SHORTEST_WITH_ANY_SLIP and right[:1] != typed[:1]:
        return False
    if len(right) >= _SHORTEST_MISTYPED - 1 and sorted(right) == sorted(typed):
        return True
    shorter, longer = sorted((right, typed), key=len)
    at = next((at for at, own in enumerate(shorter) if own != longer[at]), len(shorter))
    rest = shorter[at + (len(shorter) == len(longer)) :]
    return len(longer) >= _SHORTEST_MISTYPED and rest == longer[at + 1 :]


def missing_column(name: str, found: Sequence[str], row: int) -> DataError:
    close = get_close_matches(str(name), found[:_MOST_COMPARED])
    close += [own for own in found if bare(own) == bare(str(name)) and own not in close]
    hint = f". Did you mean {' or '.join(map(repr, close))}?" if close else ""
    cause = f"the column is missing; found {listed(found) or 'no columns'}{hint}"
    return DataError(cause, column=name, row=row)


def unknown_name(argument: str, name: str, found: Sequence[str]) -> DataError:
    cause = f"it is named in {argument}, but {missing_column(name, found, 0).cause}"
    return DataError(cause, column=name)
