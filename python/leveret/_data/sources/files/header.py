"""Which of a file's first rows is its header, and the names that it gives the columns."""

import re
from collections import Counter
from itertools import dropwhile

from leveret._data.names import Wanted, normalized

Row = list[str]


def header_among(rows: list[Row], wanted: Wanted) -> int:
    """The header's position: the row with the most wanted names, or else the first full one. Titles
    and notes may stand above it."""
    filled = list(map(_filled_cells, rows))
    # The commonest number of cells, and of equally common ones the greatest.
    lengths = Counter(len(row) for row, count in zip(rows, filled, strict=True) if count)
    width = max(lengths, key=lambda length: (lengths[length], length), default=0)
    fullest = max((n for row, n in zip(rows, filled, strict=True) if len(row) == width), default=0)
    names = set(map(normalized, (*wanted.features, *wanted.others)))

    def score(at: int) -> tuple[int, bool]:
        is_full = len(rows[at]) == width and 2 * filled[at] > fullest
        return len(names.intersection(map(normalized, filter(None, rows[at])))), is_full

    last = next(at for at, row in enumerate(rows) if len(row) == width and filled[at] == fullest)
    return max(range(last + 1), key=score)


def _filled_cells(row: Row) -> int:
    """Leading empty cells count as filled, since R and pandas give an index no name."""
    named = list(dropwhile(lambda cell: not cell.strip(), row))
    count = sum(bool(cell.strip()) for cell in named)
    return len(row) if count == len(named) and 2 * count >= len(row) else count


def padded(header: Row, below: list[Row]) -> Row:
    """The header, padded or cut to the width of the rows `below` if the reason is clear."""
    rows = [row for row in below if "".join(row).strip()]
    if len(widths := set(map(len, rows))) != 1:
        return header
    width = widths.pop()
    if not "".join(
        cell for row in (header, *rows) for cell in row[min(width, len(header)) :]
    ).strip():
        return [*header, *[""] * width][:width]  # only some lines end in a separator
    # R's write.table has no header cell for the row names, which are unique.
    has_index = width == len(header) + 1 and len({row[0] for row in rows}) == len(rows) > 2
    return ["", *header] if has_index else header


def header_line(lines: list[str], wanted: Wanted, delimiters: str) -> str | None:
    """The first line with the most wanted names, split at any of the `delimiters`."""
    names = set(map(normalized, (*wanted.features, *wanted.others)))

    def score(line: str) -> tuple[int, bool]:
        cells = re.split(f"[{re.escape(delimiters)}]", line.replace('"', ""))
        return len(names.intersection(map(normalized, cells))), len(cells) > 1

    return line if score(line := max(lines, key=score))[0] else None


def column_names(header: Row, below: list[Row], wanted: Wanted) -> tuple[list[str], list[str]]:
    """A unique name for each column, and the names of those to read.

    A column with no name and no cell in the rows `below` is a stray separator, and is not read.
    """
    known, digits = {*wanted.features, *wanted.others}, len(str(len(header) - 1))
    names, kept, copies = [], [], Counter[str]()
    for at, cell in enumerate(own.strip() for own in header):
        # Unnamed and repeated columns get pandas' names, or DuckDB's if the model knows those.
        spellings = [f"Unnamed: {at}", f"column{at:0{digits}}"]
        if cell:
            while copies[cell] and f"{cell}.{copies[cell]}" in header:
                copies[cell] += 1
            spellings = [f"{cell}{mark}{copies[cell]}" for mark in "._"] if copies[cell] else [cell]
            copies[cell] += 1
        names.append(next((name for name in spellings if name in known), spellings[0]))
        if cell or names[-1] in known or any("".join(row[at : at + 1]).strip() for row in below):
            kept.append(names[-1])
    return names, kept
