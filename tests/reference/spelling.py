"""Numbers and dates as people write them, from patterns and the standard library's calendar."""

import datetime
import re

GROUPED = r"[1-9]\d{{0,2}}(?P<mark>[{0} '])(\d{{3}}(?P=mark))*\d{{3}}"
INDIAN = r"[1-9]\d?(?P<lakh>[{0} '])(\d\d(?P=lakh))*\d{{3}}"


def number(text: str, decimal: str) -> float | None:
    """`None` if it is no number where this is the decimal mark and the other is for thousands."""
    other = "," if decimal == "." else "."
    whole = f"(?P<whole>{GROUPED}|{INDIAN}|".format(other) + r"\d*)"
    found = re.fullmatch(rf"(?P<sign>[-+]?){whole}([{decimal}](?P<fraction>\d*))?", text)
    if not found or not re.search(r"\d", text):
        return None
    digits = re.sub(r"\D", "", found["whole"])
    return float(f"{found['sign']}0{digits}.{found['fraction'] or ''}0")


def date(text: str, order: str) -> datetime.date | None:
    """Three numbers with one separator. A year in full at the start overrules the order."""
    found = re.fullmatch(r"(\d+)([-./])(\d+)\2(\d+)", text)
    if not found:
        return None
    parts = found.group(1, 3, 4)
    fields = dict(zip("ymd" if len(parts[0]) == 4 else order, parts, strict=True))
    if len(fields["y"]) not in (2, 4) or max(len(fields["m"]), len(fields["d"])) > 2:
        return None
    year = int(fields["y"])
    if len(fields["y"]) == 2:
        year += 2000 if year < 69 else 1900
    try:
        return datetime.date(year, int(fields["m"]), int(fields["d"]))
    except ValueError:
        return None
