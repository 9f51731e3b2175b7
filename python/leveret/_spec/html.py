"""The markup of the views that notebooks show. Every cell is escaped, so text stays text."""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import islice

from leveret._errors import printable

_MOST_ROWS = 20
_LONGEST_CELL = 200


def _text(value: object) -> str:
    if isinstance(value, float):
        value = f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"
    text = printable(str(value))
    # In a span of its own, a dollar sign cannot pair up with another to make a formula.
    return escape(text).replace("$", "<span>$</span>")


def _row(cells: Iterable[object], tag: str) -> str:
    def cell(value: object) -> str:
        is_long = isinstance(value, str) and len(value) > _LONGEST_CELL
        side = "right" if isinstance(value, int | float) else "left"
        text = _text(f"{value!s:.{_LONGEST_CELL}}…" if is_long else value)
        return f'<{tag} style="text-align: {side}; padding: 0.1em 0.6em">{text}</{tag}>'

    return f"<tr>{''.join(map(cell, cells))}</tr>"


def table(header: Sequence[str], rows: Sequence[Iterable[object]]) -> str:
    """It shows the first rows, and counts the others."""
    shown = "".join(_row(each, "td") for each in islice(rows, _MOST_ROWS))
    rest = f"<p>and {len(rows) - _MOST_ROWS:,} more</p>" * (len(rows) > _MOST_ROWS)
    return f"<table><thead>{_row(header, 'th')}</thead><tbody>{shown}</tbody></table>{rest}"


def view(title: str, *tables: str) -> str:
    heading = f'<p><code style="white-space: pre-wrap">{_text(title)}</code></p>'
    return f'<div class="tex2jax_ignore mathjax_ignore">{heading}{"".join(tables)}</div>'
