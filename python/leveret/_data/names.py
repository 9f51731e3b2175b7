"""What the names of columns tell."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from typing import TYPE_CHECKING

from leveret._errors import DataError

if TYPE_CHECKING:
    import pyarrow as pa

# What pandas and Dask call an index without a name. Other readers keep it, and lose the metadata.
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_MOST_LISTED = 20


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


def near_misses(wanted: Iterable[str], found: Iterable[str]) -> dict[str, str]:
    """For each wanted name that has one, a found name that differs only in case or spacing."""

    def bare(name: str) -> str:
        return re.sub(r"[\s_\ufeff\u200b-]", "", name).casefold()

    by_bare = {bare(name): name for name in found}
    return {name: by_bare[bare(name)] for name in wanted if bare(name) in by_bare}


def missing_column(name: str, found: Sequence[str], row: int) -> DataError:
    near = near_misses([name], found)
    hint = f"{near[name]!r} differs only in case or spacing; " if near else ""
    cause = f"the column is missing; {hint}found {listed(found) or 'no columns'}"
    return DataError(cause, column=name, row=row)


def unknown_name(argument: str, name: str, found: Sequence[str]) -> DataError:
    cause = f"it is named in {argument}, but {missing_column(name, found, 0).cause}"
    close = [] if near_misses([name], found) else get_close_matches(str(name), found)
    hint = f". Did you mean {' or '.join(map(repr, close))}?" if close else ""
    return DataError(cause + hint, column=name)
